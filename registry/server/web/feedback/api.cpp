#include "registry/server/web/feedback/api.hpp"

#include "registry/choose/report.hpp"
#include "registry/server/core/limits.hpp"
#include "registry/server/web/feedback/store.hpp"
#include "registry/server/web/fit.hpp"

namespace tfget::inline server {
namespace {

/// Each is judged against its project's builds, so a page is kept short.
constexpr std::uint64_t most_requests_listed = 100;

Json tally_json(const RequestTally& tally, const RegistrySnapshot& snapshot) {
  const auto& [requirement, device, host] = tally.request;
  const auto serving = fit_of(snapshot, requirement, device, host).chosen;
  return tally.request.to_json()
      .set("count", tally.count)
      .set("first_seen", format_time(tally.first_seen))
      .set("last_seen", format_time(tally.last_seen))
      .set("served_by", serving ? candidate_json(*serving->candidate) : Json());
}

}  // namespace

ServerResponse post_report(ServerRequest& request) {
  const Json body = request.read_json(limits::request_body, "the report");
  const SmokeReport report = SmokeReport::from_json(body.view());
  const std::int64_t count =
      FeedbackStore(request.registry()->catalog()).add(report, current_time());
  if (count == 0) {
    throw HttpError(404, "this registry has no build sha256:" + report.sha256.hex());
  }
  return ServerResponse::json(report.to_json().set("count", count));
}

ServerResponse post_request(ServerRequest& request) {
  const Json body = request.read_json(limits::request_body, "the request");
  const BuildRequest wanted = BuildRequest::from_json(body.view());
  check_judgeable(wanted.host);
  const std::int64_t count =
      FeedbackStore(request.registry()->catalog()).add(wanted, current_time());
  return ServerResponse::json(wanted.to_json().set("count", count));
}

ServerResponse list_requests(ServerRequest& request) {
  const std::size_t offset = request.query_number("offset", 0, 0, INT32_MAX);
  const std::size_t limit = request.query_number("limit", 50, 1, most_requests_listed);
  std::size_t total = 0;
  std::vector<RequestTally> tallies;
  if (request.service().is_writable()) {
    const auto registry = request.registry();
    FeedbackStore store(registry->catalog());
    total = store.count_requests();
    tallies = store.requests(offset, limit);
  }
  const auto snapshot = request.service().snapshot();
  const auto as_json = [&](const RequestTally& tally) { return tally_json(tally, *snapshot); };
  return ServerResponse::json(
      Json::object({{"total", total}, {"requests", Json::array(tallies, as_json)}}));
}

}  // namespace tfget::inline server
