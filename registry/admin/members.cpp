#include "registry/admin/members.hpp"

#include "registry/publish/privacy.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/secret.hpp"
#include "schema/model/name.hpp"
#include "schema/trust/tuf.hpp"

namespace tfget::inline admin {
namespace {

void check(const Grant& grant, Time now) {
  constexpr std::size_t longest_name = 100;
  if (grant.name.empty() || grant.name.size() > longest_name || !is_made_of(grant.name, "._-@+")) {
    fail(ErrorKind::usage,
         "{1} is not a valid name: use up to {0} letters, digits and ._-@+ characters",
         longest_name, quoted_input(grant.name));
  }
  if (!grant.projects.empty() && grant.scope != Scope::publish) {
    throw Error(ErrorKind::usage,
                fmt::format("a list of projects can be given only with the scope publish, not {}",
                            to_string(grant.scope)),
                "the list limits which projects a token may publish; every token can read the "
                "whole registry");
  }
  if (grant.expires && *grant.expires <= now) {
    fail(ErrorKind::usage, "the expiry {} has already passed", format_time(*grant.expires));
  }
}

std::string terms_of(const Grant& grant) {
  return fmt::format("scope {}{}{}", to_string(grant.scope),
                     grant.projects.empty() ? "" : " for " + join(grant.projects, ", "),
                     grant.expires ? " until " + format_time(*grant.expires) : "");
}

bool has_root(Registry& registry, const Digest& fingerprint) {
  return includes(registry.catalog().roots(), fingerprint, root_fingerprint);
}

Invitation open_invitation(Access access, const Joining& joining, Time now) {
  auto invitation = access.find_invitation(joining.code);
  if (!invitation) {
    throw NotInvited("the registry knows no such invitation");
  }
  if (invitation->token && invitation->token != joining.token) {
    throw NotInvited("the invitation has been used, and it works only once");
  }
  if (!invitation->token && now >= invitation->grant.expires) {
    throw NotInvited("the invitation expired at " + format_time(*invitation->grant.expires));
  }
  if (!invitation->token && access.find_token(joining.token)) {
    fail(ErrorKind::usage, "that token is in use already");
  }
  const auto given = access.find_token(joining.token);
  invitation->grant.expires = given ? given->grant.expires : now + member_token_life;
  return std::move(*invitation);
}

}  // namespace

void set_private(Registry& registry, bool is_private, Time now) {
  mark_private(registry.folder(), is_private);
  Catalog& catalog = registry.catalog();
  auto change = catalog.transaction();
  if (tfget::is_private(registry) != is_private) {
    catalog.set_number("private", is_private ? 1 : 0);
    registry.record(now, "access", is_private ? "private" : "public");
  }
  change.commit();
}

bool is_private(Registry& registry) {
  return registry.catalog().number("private").value_or(0) != 0;
}

std::string issue_token(Registry& registry, const Grant& grant, Time now) {
  check(grant, now);
  std::string secret = new_secret();
  auto change = registry.catalog().transaction();
  registry.catalog().access().add_token(Digest::of(secret), grant, now);
  registry.record(now, "token-new", grant.name, terms_of(grant));
  change.commit();
  return secret;
}

std::string issue_invitation(Registry& registry, const Grant& grant, Time now) {
  // It will name a publisher, for whom the rule is stricter than for a token.
  if (grant.scope != Scope::read && parse_project_name(grant.name) == registry_publisher) {
    fail(ErrorKind::usage, "the name {} is reserved for the registry's own key", grant.name);
  }
  check(grant, now);
  std::string code = new_secret();
  auto change = registry.catalog().transaction();
  registry.catalog().access().add_invitation(Digest::of(code), grant);
  registry.record(now, "invite", grant.name, terms_of(grant));
  change.commit();
  return code;
}

Token renew_token(Registry& registry, const std::string& name_or_id, Time expires, Time now) {
  auto change = registry.catalog().transaction();
  Access access = registry.catalog().access();
  // Only the newest of a name, since an earlier one may have been replaced for being lost.
  std::optional<Token> token;
  for (Token& each : access.tokens()) {
    if (each.grant.name == name_or_id || each.sha256.short_hex() == name_or_id) {
      token = std::move(each);
    }
  }
  if (!token || token->revoked) {
    throw Error(
        ErrorKind::usage,
        token ? fmt::format("the token {} of {} was revoked, so it cannot be renewed",
                            token->sha256.short_hex(), token->grant.name)
              : fmt::format("no token has the name or id {}", quoted_input(name_or_id)),
        "`tfget registry token list` shows them, and `tfget registry invite` gives a new one");
  }
  token->grant.expires = expires;
  check(token->grant, now);
  access.set_expiry(token->sha256, expires);
  registry.record(now, "token-renew", token->grant.name, terms_of(token->grant));
  change.commit();
  return std::move(*token);
}

std::size_t revoke_tokens(Registry& registry, const std::string& which, Time now) {
  // Whoever finds a leaked token has only the token.
  const Digest leaked = Digest::of(which);
  const std::string name_or_id =
      registry.catalog().access().find_token(leaked) ? leaked.short_hex() : which;
  auto change = registry.catalog().transaction();
  const std::size_t count = registry.catalog().access().revoke(name_or_id, now);
  if (count > 0) {
    registry.record(now, "token-revoke", name_or_id);
  }
  change.commit();
  return count;
}

Grant admit(Registry& registry, const Joining& joining, Time now) {
  Access access = registry.catalog().access();
  const Invitation invitation = open_invitation(access, joining, now);
  const Grant& grant = invitation.grant;
  if (!has_root(registry, joining.root)) {
    throw WrongRegistry();
  }
  if (invitation.token) {
    return grant;
  }
  registry.set_actor(grant.name);
  // A name has one key, so of two who race with one invitation, the second fails here or below.
  if (grant.scope != Scope::read) {
    registry.add_publisher(grant.name, joining.key, now);
  }
  auto change = registry.catalog().transaction();
  if (!open_invitation(access, joining, now).token) {
    access.add_token(joining.token, grant, now);
    access.use_invitation(joining.code, joining.token, now);
    registry.record(now, "join", grant.name, terms_of(grant));
  }
  change.commit();
  return grant;
}

}  // namespace tfget::inline admin
