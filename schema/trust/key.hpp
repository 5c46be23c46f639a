#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "schema/base/json.hpp"

struct evp_pkey_st;

namespace tfget::inline trust {

/// An Ed25519 public key.
class PublicKey {
 public:
  /// `what` names the text in errors.
  static PublicKey from_pem(std::string_view text, std::string_view what);
  /// A TUF key object.
  static PublicKey from_json(const JsonView& json);

  std::string pem() const;
  Json to_json() const;
  /// The SHA-256 of the canonical TUF key object, in hex.
  std::string id() const;
  bool verifies(std::string_view message, std::string_view signature) const;

  auto operator<=>(const PublicKey&) const = default;

 private:
  friend class PrivateKey;
  explicit PublicKey(std::string raw) : m_raw(std::move(raw)) {}
  std::string m_raw;
};

/// An Ed25519 signing key, stored as unencrypted PKCS#8 PEM.
class PrivateKey {
 public:
  static PrivateKey generate();
  static PrivateKey from_pem(std::string_view text, std::string_view what);
  /// Nothing unless `text` is what `sealed_pem` made with that passphrase.
  static std::optional<PrivateKey> unseal(std::string_view text, const std::string& passphrase);

  std::string pem() const;
  /// Encrypted PKCS#8. The passphrase must be random, since little is done to slow a search.
  std::string sealed_pem(const std::string& passphrase) const;
  PublicKey public_key() const;
  std::string sign(std::string_view message) const;

 private:
  explicit PrivateKey(std::shared_ptr<evp_pkey_st> key) : m_key(std::move(key)) {}
  std::shared_ptr<evp_pkey_st> m_key;
};

}  // namespace tfget::inline trust
