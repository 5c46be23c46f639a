#include "registry/care/members.hpp"
#include "registry/server/api/routes.hpp"
#include "registry/server/core/limits.hpp"

namespace tfget {
namespace {

Reply join_team(const Call& call) {
  const Json request = call.read_json(limits::request_body, "the request");
  const JsonView body = request.view();
  const Joining joining{Digest::of(body["code"].str()), body["root"].as<Digest>(),
                        PublicKey::from_pem(body["key"].str(), "the key"),
                        body["token_sha256"].as<Digest>()};
  try {
    return Reply::json(admit(*call.registry(), joining, current_time()).to_json());
  } catch (const NotInvited& refusal) {
    throw HttpError(403, refusal.what(), refusal.hint());
  } catch (const WrongRegistry& refusal) {
    throw HttpError(422, refusal.what(), refusal.hint());
  }
}

Reply list_tokens(const Call& call) {
  const auto to_json = [now = current_time()](const Token& token) { return token.to_json(now); };
  return Reply::json(
             Json::object(
                 {{"tokens", Json::array(call.registry()->catalog().access().tokens(), to_json)}}))
      .set("Cache-Control", "no-store");
}

Reply revoke(const Call& call) {
  const std::size_t count = revoke_tokens(*call.registry(), call.parameter(0), current_time());
  if (count == 0) {
    throw HttpError(404, fmt::format("no token that is still to be revoked has the name or id {}",
                                     quoted_input(call.parameter(0))));
  }
  return Reply::json(Json::object({{"revoked", count}}));
}

Reply show_audit(const Call& call) {
  const auto limit =
      static_cast<std::int64_t>(call.query_number("limit", 100, 1, limits::page_of_results));
  const auto before =
      static_cast<std::int64_t>(call.query_number("before", INT64_MAX, 1, INT64_MAX));
  return Reply::json(
             Json::object(
                 {{"entries", Json::array(call.registry()->catalog().audit().latest(limit, before),
                                          &AuditEntry::to_json)}}))
      .set("Cache-Control", "no-store");
}

}  // namespace

void add_access_routes(Routes& routes) {
  routes.insert(routes.end(),
                {{"POST", "/api/v1/join", Gate::open, Voice::json, join_team},
                 {"GET", "/api/v1/tokens", Gate::admin, Voice::json, list_tokens},
                 {"DELETE", "/api/v1/tokens/{name}", Gate::admin, Voice::json, revoke},
                 {"GET", "/api/v1/audit", Gate::admin, Voice::json, show_audit}});
}

}  // namespace tfget
