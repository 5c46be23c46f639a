#include "registry/server/web/feedback/api.hpp"

#include "registry/choose/report.hpp"
#include "registry/server/core/limits.hpp"
#include "registry/server/web/feedback/store.hpp"
#include "registry/server/web/fit.hpp"

namespace tfget {
namespace {

/// Each is judged against its project's builds, so a page is kept short.
constexpr std::uint64_t most_requests_listed = 100;

Json tally_json(const RequestTally& tally, const Shelf& shelf) {
  const auto& [requirement, device, host] = tally.request;
  const auto serving = fit_of(shelf, requirement, device, host).chosen;
  return tally.request.to_json()
      .set("count", tally.count)
      .set("first_seen", format_time(tally.first_seen))
      .set("last_seen", format_time(tally.last_seen))
      .set("served_by", serving ? candidate_json(*serving->candidate) : Json());
}

}  // namespace

Reply post_report(Call& call) {
  const Json body = call.read_json(limits::request_body, "the report");
  const SmokeReport report = SmokeReport::from_json(body.view());
  const std::int64_t count = FeedbackStore(call.registry()->catalog()).add(report, current_time());
  if (count == 0) {
    throw HttpError(404, "this registry has no build sha256:" + report.sha256.hex());
  }
  return Reply::json(report.to_json().set("count", count));
}

Reply post_request(Call& call) {
  const Json body = call.read_json(limits::request_body, "the request");
  const BuildRequest request = BuildRequest::from_json(body.view());
  check_judgeable(request.host);
  const std::int64_t count = FeedbackStore(call.registry()->catalog()).add(request, current_time());
  return Reply::json(request.to_json().set("count", count));
}

Reply list_requests(Call& call) {
  const std::size_t offset = call.query_number("offset", 0, 0, INT32_MAX);
  const std::size_t limit = call.query_number("limit", 50, 1, most_requests_listed);
  std::size_t total = 0;
  std::vector<RequestTally> tallies;
  if (call.service().is_writable()) {
    const auto registry = call.registry();
    FeedbackStore store(registry->catalog());
    total = store.count_requests();
    tallies = store.requests(offset, limit);
  }
  const auto shelf = call.service().shelf();
  const auto as_json = [&](const RequestTally& tally) { return tally_json(tally, *shelf); };
  return Reply::json(Json::object({{"total", total}, {"requests", Json::array(tallies, as_json)}}));
}

}  // namespace tfget
