#include "registry/admin/identity.hpp"

#include <algorithm>

#include "schema/base/ranges.hpp"
#include "schema/base/secret.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline admin {
namespace {

/// For so long an expired token of this kind is still listed.
constexpr Time identity_token_memory = 7 * one_day;

JobRule read_job_rule(const JsonView& json) {
  return {json["name"].str(),
          json["issuer"].str(),
          json["audience"].str_or(),
          json["claims"].table(&JsonView::str),
          to_set(json["projects"].strings()),
          json["life_seconds"].integer()};
}

LoginRule read_login_rule(const JsonView& json) {
  return {json["issuer"].str(), json["client_id"].str(), json["groups_claim"].str(),
          json["scopes"].strings(),
          json["groups"].table([](const JsonView& scope) { return parse_scope(scope.str()); })};
}

/// `whose` is the name of the tokens that lose their ground, or the start of their names.
void change_rules(Registry& registry, const std::string& whose,
                  const std::function<std::string(IdentityRules&)>& change, Time now) {
  auto transaction = registry.catalog().transaction();
  IdentityRules rules = IdentityRules::of(registry);
  const std::string detail = change(rules);
  registry.catalog().set_setting("identity", rules.to_json().dump());
  Access access = registry.catalog().access();
  for (const Token& token : access.tokens()) {
    if (token.is_live(now) && fits_pattern(token.grant.name, whose)) {
      access.revoke(token.grant.name, now);
    }
  }
  registry.record(now, "oidc", whose, detail);
  transaction.commit();
}

std::string claims_text(const std::map<std::string, std::string>& claims) {
  return join(mapped(claims, [](const auto& claim) { return claim.first + "=" + claim.second; }),
              ", ");
}

bool any_fits(const Strings& values, const std::string& pattern) {
  return std::ranges::any_of(
      values, [&](const std::string& value) { return fits_pattern(value, pattern); });
}

}  // namespace

bool JobRule::admits(const IdentityToken& token, const std::string& own_audience) const {
  return token.issuer() == issuer &&
         includes(token.claim("aud"), audience.empty() ? own_audience : audience) &&
         std::ranges::all_of(claims, [&](const auto& claim) {
           return any_fits(token.claim(claim.first), claim.second);
         });
}

Json JobRule::to_json() const {
  return Json::object({{"name", name},
                       {"issuer", issuer},
                       {"audience", Json::or_null(audience)},
                       {"claims", claims},
                       {"projects", projects},
                       {"life_seconds", life}});
}

std::optional<Scope> LoginRule::scope_of(const IdentityToken& token) const {
  std::optional<Scope> widest;
  for (const auto& [pattern, scope] : groups) {
    if (pattern == "*" || any_fits(token.claim(groups_claim), pattern)) {
      widest = std::max(widest.value_or(scope), scope);
    }
  }
  return widest;
}

Json LoginRule::to_json() const {
  Json mapping = Json::object();
  for (const auto& [pattern, scope] : groups) {
    mapping.set(pattern, to_string(scope));
  }
  return Json::object({{"issuer", issuer},
                       {"client_id", client_id},
                       {"groups_claim", groups_claim},
                       {"scopes", scopes},
                       {"groups", mapping}});
}

IdentityRules IdentityRules::of(Registry& registry) {
  const Json stored = Json::parse(registry.catalog().setting("identity").value_or("{}"),
                                  "the rules for identities", ErrorKind::failure);
  const JsonView json = stored.view();
  return {mapped(json["jobs"].items(), read_job_rule),
          json["login"].is_null() ? std::nullopt : std::optional(read_login_rule(json["login"]))};
}

Json IdentityRules::to_json() const {
  return Json::object({{"jobs", Json::array(jobs, &JobRule::to_json)},
                       {"login", login ? login->to_json() : Json()}});
}

void set_job_rule(Registry& registry, const JobRule& rule, Time now) {
  if (!is_project_name(rule.name)) {
    fail(ErrorKind::usage,
         "{} is not a valid name for a rule: use letters, digits and ._- characters",
         quoted_input(rule.name));
  }
  // An issuer such as GitHub's signs for everybody's jobs.
  if (std::ranges::none_of(rule.claims, [](const auto& claim) {
        return std::ranges::any_of(claim.second, is_alnum);
      })) {
    throw Error(ErrorKind::usage, "this rule would admit every job that the issuer knows",
                "add a claim that only your jobs have, such as --claim repository=acme/wheels");
  }
  change_rules(
      registry, std::string(job_prefix) + rule.name,
      [&](IdentityRules& rules) {
        JobRule* earlier = find_by(rules.jobs, rule.name, &JobRule::name);
        (earlier != nullptr ? *earlier : rules.jobs.emplace_back()) = rule;
        return fmt::format("jobs of {} with {}", rule.issuer, claims_text(rule.claims));
      },
      now);
}

void remove_job_rule(Registry& registry, const std::string& name, Time now) {
  change_rules(
      registry, std::string(job_prefix) + name,
      [&](IdentityRules& rules) {
        if (std::erase_if(rules.jobs, [&](const JobRule& rule) { return rule.name == name; }) ==
            0) {
          throw Error(ErrorKind::usage,
                      fmt::format("there is no rule named {}", quoted_input(name)),
                      "`tfget registry oidc list` shows them");
        }
        return std::string("removed");
      },
      now);
}

void set_login_rule(Registry& registry, const std::optional<LoginRule>& rule, Time now) {
  change_rules(
      registry, std::string(login_prefix) + "*",
      [&](IdentityRules& rules) {
        rules.login = rule;
        const auto group = [](const auto& each) {
          return fmt::format("{}={}", each.first, to_string(each.second));
        };
        return rule ? fmt::format("people of {} in {}", rule->issuer,
                                  join(mapped(rule->groups, group), ", "))
                    : "removed";
      },
      now);
}

std::optional<std::string> exchange_identity(Registry& registry, const IdentityToken& identity,
                                             Time expires, const Grant& grant, Time now) {
  auto change = registry.catalog().transaction();
  Access access = registry.catalog().access();
  if (!access.spend_identity(Digest::of(identity.signed_text()), expires, now)) {
    return std::nullopt;
  }
  for (const std::string_view prefix : {job_prefix, login_prefix}) {
    access.forget_expired(std::string(prefix), now - identity_token_memory);
  }
  std::string secret = new_secret();
  access.add_token(Digest::of(secret), grant, now);
  std::map<std::string, std::string> claims;
  for (const JobRule& rule : IdentityRules::of(registry).jobs) {
    for (const auto& [name, pattern] : rule.claims) {
      if (grant.name == std::string(job_prefix) + rule.name) {
        claims[name] = join(identity.claim(name), " ");
      }
    }
  }
  registry.set_actor(grant.name);
  registry.record(
      now, "sign-in", claims.empty() ? join(identity.claim("sub"), " ") : claims_text(claims),
      fmt::format("scope {}, identified by {}", to_string(grant.scope), identity.issuer()));
  change.commit();
  return secret;
}

}  // namespace tfget::inline admin
