#include <algorithm>

#include "registry/admin/identity.hpp"
#include "registry/server/api/routes.hpp"
#include "registry/server/core/limits.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline server {
namespace {

/// The host in the address that it is served at. A request's own could name another registry's.
std::string own_audience(Registry& registry) {
  return Url::parse(registry.catalog().setting("url").value_or("http://localhost")).authority();
}

ServerResponse show_audience(const ServerRequest& request) {
  return ServerResponse::json(Json::object({{"audience", own_audience(*request.registry())}}));
}

ServerResponse mint_token(const ServerRequest& request) {
  const Json body = request.read_json(limits::request_body, "the request");
  const IdentityToken identity(body.view()["token"].str());
  const std::vector<JobRule> rules = IdentityRules::of(*request.registry()).jobs;
  const std::string add = "its administrator adds one with `tfget registry oidc add`";
  if (!includes(rules, identity.issuer(), &JobRule::issuer)) {
    throw HttpError(
        403,
        fmt::format("this registry has no rule for the issuer {}", quoted_input(identity.issuer())),
        add);
  }
  const Time now = current_time();
  const Time expires = request.service().issuers().check(identity, identity.issuer(), now);
  const Service::Lease registry = request.registry();
  const std::string audience = own_audience(*registry);
  const auto rule = std::ranges::find_if(
      rules, [&](const JobRule& each) { return each.admits(identity, audience); });
  if (rule == rules.end()) {
    // Only what the token itself says, since the rules may name private repositories.
    Strings facts{"this registry's default audience is " + audience};
    std::set<std::string> names{"aud", "sub"};
    for (const JobRule& each : rules) {
      names.merge(to_set(keys_in(each.claims)));
    }
    for (const std::string& name : names) {
      facts.push_back(
          fmt::format("its {} is {}", name, quoted_input(join(identity.claim(name), ", "))));
    }
    throw HttpError(403, "no rule of this registry admits this identity token", add, facts);
  }
  const Grant grant{std::string(job_prefix) + rule->name, Scope::publish, rule->projects,
                    now + rule->life};
  const auto secret = exchange_identity(*registry, identity, expires, grant, now);
  if (!secret) {
    throw HttpError(403, "this identity token has been exchanged before, and it works only once");
  }
  return ServerResponse::json(Json::object({{"token", *secret}, {"expires", *grant.expires}}))
      .set("Cache-Control", "no-store");
}

/// A job gives up its token once it has published.
ServerResponse burn_token(const ServerRequest& request) {
  const Json body = request.read_json(limits::request_body, "the request");
  const Service::Lease registry = request.registry();
  const auto token =
      registry->catalog().access().find_token(Digest::of(body.view()["token"].str()));
  if (token && token->grant.name.starts_with(job_prefix)) {
    registry->catalog().access().revoke(token->sha256.short_hex(), current_time());
  }
  return ServerResponse::json(Json::object());
}

}  // namespace

void add_identity_routes(Routes& routes) {
  // uv and others know the paths that start with an underscore.
  routes.insert(
      routes.end(),
      {{"POST", "/api/v1/identity", AccessLevel::open, ErrorFormat::json, mint_token},
       {"POST", "/api/v1/identity/burn", AccessLevel::open, ErrorFormat::json, burn_token},
       {"GET", "/_/oidc/audience", AccessLevel::open, ErrorFormat::json, show_audience},
       {"POST", "/_/oidc/mint-token", AccessLevel::open, ErrorFormat::json, mint_token},
       {"POST", "/_/oidc/burn-token", AccessLevel::open, ErrorFormat::json, burn_token}});
}

}  // namespace tfget::inline server
