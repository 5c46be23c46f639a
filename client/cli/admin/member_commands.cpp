#include <algorithm>
#include <ranges>

#include "client/cli/admin/commands.hpp"
#include "client/cli/admin/place.hpp"
#include "client/cli/option_values.hpp"
#include "client/cli/render.hpp"
#include "client/session/config.hpp"
#include "registry/admin/members.hpp"
#include "registry/read/upstream_listing.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline cli {
namespace {

constexpr Time invitation_life = 7 * one_day;

struct MemberOptions {
  RegistryPlace place;
  std::string name;
  std::string scope;
  Strings projects;
  std::string expires;
  std::string url;
  std::string limit;

  Grant grant(Time now) const {
    Grant grant{name, parse_scope(scope.empty() ? "publish" : scope)};
    grant.projects = project_names(projects);
    grant.expires = expiry(now);
    return grant;
  }

  std::optional<Time> expiry(Time now) const {
    if (expires.empty()) {
      return std::nullopt;
    }
    const auto time =
        contains(expires, "-") ? parse_time(expires) : now + duration("--expires", expires).value();
    if (!time) {
      fail(ErrorKind::usage,
           "--expires takes a time such as 90d or a date such as 2030-01-31, not {}",
           quoted_input(expires));
    }
    return time;
  }
};

void declare_grant(Subcommand& command, MemberOptions& options) {
  command.with(options.place)
      .value("NAME", options.name, "",
             "The person or service that it is for, as the audit log will name them", required)
      .values("--project", options.projects, "NAME",
              "Allow publishing only to this project; may repeat; by default all projects");
}

Report new_token(const Config& /*config*/, const MemberOptions& options) {
  Registry registry = options.place.open();
  const Time now = current_time();
  const Grant grant = options.grant(now);
  const std::string secret = issue_token(registry, grant, now);
  return {Token{Digest::of(secret), grant, now}.to_json(now).set("token", secret), {secret}};
}

Report list_tokens(const Config& /*config*/, const MemberOptions& options) {
  const Time now = current_time();
  Json tokens = Json::array();
  std::vector<Strings> rows{{"ID", "NAME", "SCOPE", "PROJECTS", "EXPIRES", "STATUS"}};
  for (const Token& token : options.place.open().catalog().access().tokens()) {
    const Grant& grant = token.grant;
    tokens.push(token.to_json(now));
    rows.push_back({token.sha256.short_hex(), grant.name, std::string(to_string(grant.scope)),
                    grant.projects.empty() ? "all" : join(grant.projects, ","),
                    grant.expires ? format_time(*grant.expires) : "never",
                    std::string(token.status(now))});
  }
  return {Json::object({{"tokens", tokens}}), table(rows)};
}

Report extend_token(const Config& /*config*/, const MemberOptions& options) {
  Registry registry = options.place.open();
  const Time now = current_time();
  const Time expires = options.expiry(now).value_or(now + member_token_life);
  const Token token = renew_token(registry, options.name, expires, now);
  return {token.to_json(now),
          {fmt::format("the token {} of {} now works until {}", token.sha256.short_hex(),
                       token.grant.name, format_time(expires))}};
}

Report revoke(const Config& /*config*/, const MemberOptions& options) {
  Registry registry = options.place.open();
  const std::size_t count = revoke_tokens(registry, options.name, current_time());
  if (count == 0) {
    throw Error(ErrorKind::usage,
                fmt::format("no unrevoked token has the name or id {}", quoted_input(options.name)),
                "`tfget registry token list` shows them");
  }
  return {Json::object({{"revoked", count}}), {"revoked " + count_of(count, "token")}};
}

Report invite(const Config& config, const MemberOptions& options) {
  Registry registry = options.place.open();
  const std::string url = options.url.empty() ? registry.catalog().setting("url").value_or("")
                                              : server_address(options.url);
  if (url.empty()) {
    throw Error(ErrorKind::usage, "the registry has never been served, so its URL is not known",
                "start `tfget registry serve` first, or add --url");
  }
  if (const std::string host = Url::parse(url).host;
      options.url.empty() &&
      (host == "0.0.0.0" || host == "::" || host == "::1" || host.starts_with("127."))) {
    config.reporter().warn(fmt::format(
        "{} works only on this machine; for another, give --url here or to `registry serve`", url));
  }
  const Time now = current_time();
  Grant grant = options.grant(now);
  grant.expires = grant.expires.value_or(now + invitation_life);
  Strings command{"tfget",  "join",
                  url,      issue_invitation(registry, grant, now),
                  "--root", "sha256:" + registry.fingerprint().hex()};
  if (const Url server = Url::parse(url); !is_safe_route(server)) {
    append(command, {"--trusted-host", server.authority(true)});
    config.reporter().warn(fmt::format(
        "{} is plain HTTP, so this invitation lets their token cross the network unencrypted",
        url));
  }
  const std::string line = shell_command(command);
  config.reporter().note(
      fmt::format("send this command to {}; it works once, until {}, and must be kept secret",
                  grant.name, format_time(*grant.expires)));
  return {Json::object({{"name", grant.name},
                        {"scope", to_string(grant.scope)},
                        {"expires", format_time(*grant.expires)},
                        {"command", line}}),
          {line}};
}

Report show_audit(const Config& /*config*/, const MemberOptions& options) {
  auto entries = options.place.open().catalog().audit().latest(
      whole_number("--limit", options.limit).value_or(100));
  std::ranges::reverse(entries);
  std::vector<Strings> rows{{"TIME", "WHO", "DID", "WHAT", "BUILD", "DETAIL"}};
  for (const AuditEntry& entry : entries) {
    rows.push_back({format_time(entry.time), entry.actor, entry.action, entry.subject,
                    entry.sha256.substr(0, 12), entry.detail});
  }
  return {Json::object({{"entries", Json::array(entries, std::mem_fn(&AuditEntry::to_json))}}),
          table(rows)};
}

}  // namespace

void add_member_commands(Subcommand& registry) {
  const auto options = std::make_shared<MemberOptions>();
  registry
      .command("invite", "Invite a teammate, by printing the `tfget join` command for them to run",
               invite, options)
      .with(declare_grant, *options)
      .value("--scope", options->scope, "SCOPE",
             "What the teammate may do: read, publish or admin; by default publish")
      .value("--expires", options->expires, "TIME",
             "How long the invitation stays valid; by default 7d")
      .value("--url", options->url, "URL",
             "The server's URL to put in the invitation; by default the one at which it was last "
             "served");
  Subcommand token = registry.group("token", "Manage the access tokens for a registry's server");
  token
      .command("new", "Create an access token and print it; it cannot be shown again", new_token,
               options)
      .with(declare_grant, *options)
      .value("--scope", options->scope, "SCOPE", "What the token allows: read, publish or admin",
             required)
      .value("--expires", options->expires, "TIME",
             "When the token expires, such as 90d or 2030-01-31; by default never");
  token.command("list", "List the access tokens, without their secrets", list_tokens, options)
      .with(options->place);
  token.command("renew", "Set a new expiry for an access token", extend_token, options)
      .with(options->place)
      .value("NAME", options->name, "",
             "A token's id, or a holder's name to renew their newest token", required)
      .value("--expires", options->expires, "TIME",
             "When the token expires, such as 30d or 2030-01-31; by default 90d");
  token.command("revoke", "Revoke access tokens, with immediate effect", revoke, options)
      .with(options->place)
      .value("NAME", options->name, "",
             "A token or its id, or a holder's name to revoke all their tokens and invitations",
             required);
  registry
      .command("audit", "Show the audit log of who published, yanked or changed what", show_audit,
               options)
      .with(options->place)
      .value("--limit", options->limit, "N",
             "How many of the newest entries to show; by default 100");
}

}  // namespace tfget::inline cli
