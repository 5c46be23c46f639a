#include "registry/admin/members.hpp"
#include "registry/server/api/routes.hpp"
#include "registry/server/core/limits.hpp"

namespace tfget::inline server {
namespace {

ServerResponse join_team(const ServerRequest& request) {
  const Json sent = request.read_json(limits::request_body, "the request");
  const JsonView body = sent.view();
  const Joining joining{Digest::of(body["code"].str()), body["root"].as<Digest>(),
                        PublicKey::from_pem(body["key"].str(), "the key"),
                        body["token_sha256"].as<Digest>()};
  try {
    return ServerResponse::json(admit(*request.registry(), joining, current_time()).to_json());
  } catch (const NotInvited& refusal) {
    throw HttpError(403, refusal.what(), refusal.hint());
  } catch (const WrongRegistry& refusal) {
    throw HttpError(422, refusal.what(), refusal.hint());
  }
}

ServerResponse list_tokens(const ServerRequest& request) {
  const auto to_json = [now = current_time()](const Token& token) { return token.to_json(now); };
  return ServerResponse::json(
             Json::object({{"tokens", Json::array(request.registry()->catalog().access().tokens(),
                                                  to_json)}}))
      .set("Cache-Control", "no-store");
}

ServerResponse revoke(const ServerRequest& request) {
  const std::size_t count =
      revoke_tokens(*request.registry(), request.parameter(0), current_time());
  if (count == 0) {
    throw HttpError(404, fmt::format("no unrevoked token has the name or id {}",
                                     quoted_input(request.parameter(0))));
  }
  return ServerResponse::json(Json::object({{"revoked", count}}));
}

ServerResponse show_audit(const ServerRequest& request) {
  const auto limit =
      static_cast<std::int64_t>(request.query_number("limit", 100, 1, limits::page_of_results));
  const auto before =
      static_cast<std::int64_t>(request.query_number("before", INT64_MAX, 1, INT64_MAX));
  return ServerResponse::json(
             Json::object({{"entries",
                            Json::array(request.registry()->catalog().audit().latest(limit, before),
                                        &AuditEntry::to_json)}}))
      .set("Cache-Control", "no-store");
}

}  // namespace

void add_access_routes(Routes& routes) {
  routes.insert(routes.end(),
                {{"POST", "/api/v1/join", AccessLevel::open, ErrorFormat::json, join_team},
                 {"GET", "/api/v1/tokens", AccessLevel::admin, ErrorFormat::json, list_tokens},
                 {"DELETE", "/api/v1/tokens/{name}", AccessLevel::admin, ErrorFormat::json, revoke},
                 {"GET", "/api/v1/audit", AccessLevel::admin, ErrorFormat::json, show_audit}});
}

}  // namespace tfget::inline server
