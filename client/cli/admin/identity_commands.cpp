#include "client/cli/admin/commands.hpp"
#include "client/cli/admin/place.hpp"
#include "client/cli/option_values.hpp"
#include "registry/admin/identity.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline cli {
namespace {

struct IdentityOptions {
  RegistryPlace place;
  std::string name;
  std::string issuer;
  std::string audience;
  Strings claims;
  Strings projects;
  std::string life;
  std::string client_id;
  Strings groups;
  std::string groups_claim;
  Strings scopes;
};

/// A group's name may hold the sign, and so may a claim's pattern.
std::pair<std::string, std::string> halves_of(std::string_view option, const std::string& text,
                                              std::size_t sign) {
  if (sign == std::string::npos || sign == 0 || sign + 1 == text.size()) {
    fail(ErrorKind::usage, "{} takes a value of the form NAME=VALUE, not {}", option,
         quoted_input(text));
  }
  return {text.substr(0, sign), text.substr(sign + 1)};
}

std::string issuer_in(const IdentityOptions& options) {
  if (!Url::has_scheme(options.issuer) || Url::parse(options.issuer).is_file()) {
    fail(ErrorKind::usage, "--issuer takes a URL that starts with https://, not {}",
         quoted_input(options.issuer));
  }
  return options.issuer;
}

Report describe_rules(Registry& registry) {
  const IdentityRules rules = IdentityRules::of(registry);
  Strings lines;
  for (const JobRule& job : rules.jobs) {
    lines.push_back(fmt::format("{}: a job of {} may publish {} for {}, if", job.name, job.issuer,
                                job.projects.empty() ? "any project" : join(job.projects, ", "),
                                format_duration(job.life)));
    lines.push_back("  aud is " +
                    (job.audience.empty() ? "the registry's host name" : job.audience));
    for (const auto& [claim, pattern] : job.claims) {
      lines.push_back(fmt::format("  {} fits {}", claim, pattern));
    }
  }
  if (const auto& login = rules.login) {
    lines.push_back(
        fmt::format("people sign in at {}, whose client {} must redirect to {}/login/callback",
                    login->issuer, login->client_id,
                    registry.catalog().setting("url").value_or("the registry's address with ")));
    for (const auto& [group, scope] : login->groups) {
      lines.push_back(fmt::format("  {} in their {} gives the scope {}", group, login->groups_claim,
                                  to_string(scope)));
    }
  }
  return {rules.to_json(), lines.empty() ? Strings{"no issuer is trusted"} : lines};
}

Report add_job(const Config& /*config*/, const IdentityOptions& options) {
  JobRule rule{.name = options.name,
               .issuer = issuer_in(options),
               .audience = options.audience,
               .projects = project_names(options.projects)};
  rule.life = duration("--expires", options.life).value_or(rule.life);
  for (const std::string& claim : options.claims) {
    if (!rule.claims.insert(halves_of("--claim", claim, claim.find('='))).second) {
      fail(ErrorKind::usage, "the claim {} is given twice; add a rule for each of its values",
           quoted_input(cut(claim, "=").first));
    }
  }
  Registry registry = options.place.open();
  set_job_rule(registry, rule, current_time());
  return describe_rules(registry);
}

Report set_login(const Config& /*config*/, const IdentityOptions& options) {
  LoginRule rule{
      .issuer = issuer_in(options), .client_id = options.client_id, .scopes = options.scopes};
  rule.groups_claim = options.groups_claim.empty() ? rule.groups_claim : options.groups_claim;
  for (const std::string& text : options.groups) {
    const auto [group, scope] = halves_of("--group", text, text.rfind('='));
    rule.groups[group] = parse_scope(scope);
  }
  Registry registry = options.place.open();
  set_login_rule(registry, rule, current_time());
  return describe_rules(registry);
}

Report remove_rule(const Config& /*config*/, const IdentityOptions& options) {
  Registry registry = options.place.open();
  if (options.name == "login" &&
      !includes(IdentityRules::of(registry).jobs, options.name, &JobRule::name)) {
    set_login_rule(registry, std::nullopt, current_time());
  } else {
    remove_job_rule(registry, options.name, current_time());
  }
  return describe_rules(registry);
}

Report list_rules(const Config& /*config*/, const IdentityOptions& options) {
  Registry registry = options.place.open();
  return describe_rules(registry);
}

}  // namespace

void add_identity_commands(Subcommand& registry) {
  const auto options = std::make_shared<IdentityOptions>();
  Subcommand oidc =
      registry.group("oidc", "Let CI jobs and people sign in through an OpenID Connect provider");
  oidc.command("add", "Add a rule that lets matching CI jobs publish without a stored secret",
               add_job, options)
      .with(options->place)
      .value("NAME", options->name, "", "A name for the rule, which the audit log shows", required)
      .value("--issuer", options->issuer, "URL",
             "The provider's URL, exactly as in the `iss` claim of its identity tokens", required)
      .values("--claim", options->claims, "NAME=PATTERN",
              "A claim that the job's identity token must have, such as repository=acme/builds; "
              "may repeat",
              required)
      .values("--project", options->projects, "NAME",
              "Allow publishing only to this project; may repeat; by default all projects")
      .value(
          "--audience", options->audience, "TEXT",
          "The `aud` claim that the identity token must have; by default the registry's host name")
      .value("--expires", options->life, "TIME",
             "How long the access token that a job receives stays valid; by default 30m");
  oidc.command("login", "Let people sign in to the registry's web pages through a provider",
               set_login, options)
      .with(options->place)
      .value("--issuer", options->issuer, "URL",
             "The provider's URL, exactly as in the `iss` claim of its identity tokens", required)
      .value("--client-id", options->client_id, "ID",
             "The registry's client ID at the provider; the server reads the client secret from "
             "TFGET_OIDC_SECRET",
             required)
      .values("--group", options->groups, "PATTERN=SCOPE",
              "Give read, publish or admin access to the members of matching groups, such as "
              "ml-team=publish; may repeat",
              required)
      .value("--groups-claim", options->groups_claim, "NAME",
             "The claim that lists a person's groups; by default groups")
      .values("--ask-scope", options->scopes, "NAME",
              "An OAuth scope to request besides openid, profile and email; may repeat");
  oidc.command("remove", "Remove a rule, and revoke the access tokens that it issued", remove_rule,
               options)
      .with(options->place)
      .value("NAME", options->name, "",
             "The rule's name, or `login` to turn off signing in to the web pages", required);
  oidc.command("list", "List the rules for CI jobs and for signing in", list_rules, options)
      .with(options->place);
}

}  // namespace tfget::inline cli
