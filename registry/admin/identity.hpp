#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "registry/publish/registry.hpp"
#include "schema/trust/jwt.hpp"

namespace tfget::inline admin {

// Whom a registry lets in on the word of an OpenID Connect issuer. Tokens that are given so have
// names with a colon, which no other token's name can have.

inline constexpr std::string_view job_prefix = "ci:";
inline constexpr std::string_view login_prefix = "login:";

/// The CI jobs whose identity tokens are exchanged for a token that publishes.
struct JobRule {
  std::string name;
  std::string issuer;
  /// Empty for the registry's own host name.
  std::string audience;
  /// Each must fit its pattern.
  std::map<std::string, std::string> claims;
  std::set<std::string> projects;
  Time life = 1800;

  bool admits(const IdentityToken& token, const std::string& own_audience) const;
  Json to_json() const;
};

/// Where people sign in to the pages.
struct LoginRule {
  std::string issuer;
  std::string client_id;
  std::string groups_claim = "groups";
  /// To ask for beside openid, profile and email, for an issuer that tells groups only then.
  Strings scopes;
  /// By pattern. `*` alone also admits someone who is in no group.
  std::map<std::string, Scope> groups;

  /// The widest that any of their groups has; nothing if none is let in.
  std::optional<Scope> scope_of(const IdentityToken& token) const;
  Json to_json() const;
};

struct IdentityRules {
  std::vector<JobRule> jobs;
  std::optional<LoginRule> login;

  static IdentityRules of(Registry& registry);
  Json to_json() const;
};

/// Each replaces any earlier rule in its place, and revokes the tokens that that one gave.
void set_job_rule(Registry& registry, const JobRule& rule, Time now);
void set_login_rule(Registry& registry, const std::optional<LoginRule>& rule, Time now);
void remove_job_rule(Registry& registry, const std::string& name, Time now);

/// Makes a token for an identity that has been checked, and returns its secret. Nothing if that
/// identity has been exchanged before. `expires` is the identity's.
std::optional<std::string> exchange_identity(Registry& registry, const IdentityToken& identity,
                                             Time expires, const Grant& grant, Time now);

}  // namespace tfget::inline admin
