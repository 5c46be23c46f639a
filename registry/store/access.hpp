#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "registry/store/database.hpp"
#include "schema/base/digest.hpp"
#include "schema/base/json.hpp"
#include "schema/base/time.hpp"

namespace tfget::inline store {

/// Each includes those before it.
enum class Scope { read, publish, admin };
std::string_view to_string(Scope scope);
Scope parse_scope(std::string_view text);

/// What a token or an invitation allows.
struct Grant {
  std::string name;
  Scope scope = Scope::read;
  /// The projects that it may write to; empty stands for all.
  std::set<std::string> projects;
  std::optional<Time> expires;

  /// Whether it was given on an issuer's word. No other name has a colon.
  bool is_by_identity() const { return name.find(':') != std::string::npos; }
  bool covers(const std::string& project) const {
    return projects.empty() || projects.contains(project);
  }
  Json to_json() const;
};

struct Token {
  Digest sha256;  ///< Of the secret, which is not kept.
  Grant grant;
  Time created = 0;
  std::optional<Time> revoked;

  bool is_live(Time now) const { return !revoked && (!grant.expires || now < *grant.expires); }
  /// "live", "expired" or "revoked".
  std::string_view status(Time now) const;
  Json to_json(Time now) const;
};

struct Invitation {
  Grant grant;  ///< Its expiry is the invitation's, and not that of the token that it gives.
  /// The digest of the token that was given for it, once it is used.
  std::optional<Digest> token;
};

/// Tokens and invitations, known by the digests of their secrets. A secret has 160 random bits, so
/// a fast hash hides it.
class Access {
 public:
  explicit Access(Database& database) : m_database(&database) {}

  void add_token(const Digest& secret, const Grant& grant, Time now);
  std::optional<Token> find_token(const Digest& secret);
  void set_expiry(const Digest& secret, Time expires);
  /// Oldest first.
  std::vector<Token> tokens();
  /// Revokes the tokens and unused invitations of that name, or else the token with that id, and
  /// returns how many they were.
  std::size_t revoke(const std::string& name_or_id, Time now);

  /// Forgets the tokens whose name starts so and that expired before `time`.
  void forget_expired(const std::string& start, Time time);
  /// Notes that an identity token has been exchanged. False if it already had been.
  bool spend_identity(const Digest& identity, Time expires, Time now);

  void add_invitation(const Digest& code, const Grant& grant);
  std::optional<Invitation> find_invitation(const Digest& code);
  void use_invitation(const Digest& code, const Digest& token, Time now);

 private:
  Database* m_database;
};

}  // namespace tfget::inline store
