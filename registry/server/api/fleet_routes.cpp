#include "registry/admin/hosts.hpp"
#include "registry/server/api/routes.hpp"
#include "registry/server/core/limits.hpp"
#include "registry/server/web/fit.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/hand_written.hpp"

namespace tfget::inline server {
namespace {

/// Each may list thousands of libraries.
constexpr std::uint64_t hosts_on_a_page = 200;

ServerResponse list_hosts(const ServerRequest& request) {
  const auto hosts =
      enrolled_hosts(*request.registry(), request.query("after"),
                     request.query_number("limit", hosts_on_a_page, 1, hosts_on_a_page));
  return ServerResponse::json(Json::object({{"hosts", Json::array(hosts, &EnrolledHost::to_json)}}))
      .set("Cache-Control", "no-store");
}

std::vector<Host> named_hosts(const JsonView& list) {
  return mapped(list.items(), [](const JsonView& entry) {
    Host host = read_written_host(entry["host"]);
    host.name = entry["name"].str();
    check_judgeable(host);
    if (host.to_json().dump().size() > limits::request_body) {
      entry["host"].reject(
          fmt::format("is longer than the limit of {} bytes", limits::request_body));
    }
    return host;
  });
}

ServerResponse show_yank_effect(const ServerRequest& request) {
  const Json body = request.read_json(limits::hosts_body, "the request");
  const Service::Lease registry = request.registry();
  return ServerResponse::json(
      yank_effect(*registry, build_named(request, *registry), named_hosts(body.view()["hosts"])));
}

ServerResponse post_hosts(const ServerRequest& request) {
  const Json body = request.read_json(limits::hosts_body, "the request");
  const std::vector<Host> hosts = named_hosts(body.view()["hosts"]);
  const Strings removed = body.view()["remove"].strings();
  change_hosts(*request.registry(), hosts, removed, request.grant(), current_time());
  return ServerResponse::json(
      Json::object({{"enrolled", mapped(hosts, &Host::name)}, {"removed", removed}}));
}

ServerResponse grant_lifetime(const ServerRequest& request) {
  const Json body = request.read_json(limits::request_body, "the request");
  const Time asked = body.view()["seconds"].integer();
  if (asked < 1) {
    body.view()["seconds"].reject("must be at least 1");
  }
  const Time granted = std::min(asked, request.service().options().mirror_lifetime);
  if (granted == 0) {
    throw HttpError(403, "this registry does not give mirrors longer-lasting metadata",
                    "its administrator can serve it with --mirror-lifetime, such as 60d");
  }
  return ServerResponse::json(
      Json::object({{"seconds", granted},
                    {"metadata", request.registry()->sign_for_mirror(granted, current_time())}}));
}

}  // namespace

void add_fleet_routes(Routes& routes) {
  routes.insert(routes.end(),
                {{"GET", "/api/v1/hosts", AccessLevel::member, ErrorFormat::json, list_hosts},
                 {"POST", "/api/v1/hosts", AccessLevel::member, ErrorFormat::json, post_hosts},
                 {"POST", "/api/v1/builds/{sha256}/yank-effect", AccessLevel::member,
                  ErrorFormat::json, show_yank_effect},
                 {"POST", "/api/v1/mirror-metadata", AccessLevel::member, ErrorFormat::json,
                  grant_lifetime}});
}

}  // namespace tfget::inline server
