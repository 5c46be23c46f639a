#pragma once

#include <string>

#include "registry/publish/privacy.hpp"
#include "registry/publish/registry.hpp"

// Who may use a registry's server. Each change is written to the audit log.

namespace tfget::inline admin {

/// Says whether reading takes a token. A private registry's folder is also marked, so that it is
/// not taken for a public copy when its state folder is out of reach.
void set_private(Registry& registry, bool is_private, Time now);
bool is_private(Registry& registry);

/// Each returns the secret, which is stored nowhere.
std::string issue_token(Registry& registry, const Grant& grant, Time now);
std::string issue_invitation(Registry& registry, const Grant& grant, Time now);

/// How long the token that an invitation gives lasts, and by default one that is renewed.
inline constexpr Time member_token_life = 90 * one_day;
/// Sets when a name's newest token expires, or the one with that id, even if it already has.
Token renew_token(Registry& registry, const std::string& name_or_id, Time expires, Time now);

/// `which` is a token, or what Access::revoke takes.
std::size_t revoke_tokens(Registry& registry, const std::string& which, Time now);

/// What an invited teammate sends. They make their own token, and send only its digest.
struct Joining {
  Digest code;
  Digest root;  ///< The fingerprint that they pin.
  PublicKey key;
  Digest token;
};

class NotInvited : public Error {
 public:
  explicit NotInvited(const std::string& message)
      : Error(ErrorKind::usage, message,
              "ask the registry's administrator for a new `tfget join` line") {}
};

class WrongRegistry : public Error {
 public:
  WrongRegistry()
      : Error(ErrorKind::integrity,
              "none of this registry's roots has the fingerprint in the invitation",
              "copy the whole `tfget join` line again; it has not been used up") {}
};

/// Uses an invitation up: enrols the key, unless it is only for reading, and gives the token life.
/// A refusal changes nothing, and the same request again is harmless.
Grant admit(Registry& registry, const Joining& joining, Time now);

}  // namespace tfget::inline admin
