#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "schema/base/json.hpp"

struct evp_pkey_st;

namespace tfget::inline trust {

/// A key that TUF metadata lists: Ed25519, ECDSA on P-256, or RSA-PSS of 2048 bits or more.
class RoleKey {
 public:
  /// Nothing if the key is of another kind, or is not what its `keytype` and `scheme` say.
  static std::optional<RoleKey> from_json(const JsonView& json);

  bool verifies(std::string_view message, std::string_view signature) const;
  /// Compares the keys themselves, however each was written.
  bool operator==(const RoleKey& other) const;

 private:
  explicit RoleKey(std::shared_ptr<evp_pkey_st> key) : m_key(std::move(key)) {}
  std::shared_ptr<evp_pkey_st> m_key;
};

}  // namespace tfget::inline trust
