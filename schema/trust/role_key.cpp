#include "schema/trust/role_key.hpp"

#include <array>

#include "schema/base/encoding.hpp"
#include "schema/trust/openssl.hpp"

namespace tfget::inline trust {
namespace {

constexpr int fewest_rsa_bits = 2048;

bool is_p256(const openssl::Key& key) {
  std::array<char, 64> curve{};
  return EVP_PKEY_id(key.get()) == EVP_PKEY_EC &&
         EVP_PKEY_get_group_name(key.get(), curve.data(), curve.size(), nullptr) == 1 &&
         std::string_view(curve.data()) == "prime256v1";
}

openssl::Key read_key(const JsonView& json) {
  const std::string& type = json["keytype"].str();
  const std::string& scheme = json["scheme"].str();
  const JsonView value = json["keyval"]["public"];
  if (type == "ed25519" && scheme == type) {
    return openssl::ed25519_key(from_hex(value.str()).value_or(""));
  }
  // Older repositories give the scheme as the type too.
  if (scheme == "ecdsa-sha2-nistp256" && (type == "ecdsa" || type == scheme)) {
    const openssl::Key key = openssl::read_pem(value.str(), PEM_read_bio_PUBKEY);
    return key && is_p256(key) ? key : nullptr;
  }
  if (type == "rsa" && scheme == "rsassa-pss-sha256") {
    const openssl::Key key = openssl::read_pem(value.str(), PEM_read_bio_PUBKEY);
    return key && EVP_PKEY_id(key.get()) == EVP_PKEY_RSA &&
                   EVP_PKEY_get_bits(key.get()) >= fewest_rsa_bits
               ? key
               : nullptr;
  }
  return nullptr;
}

}  // namespace

std::optional<RoleKey> RoleKey::from_json(const JsonView& json) {
  openssl::Key key = json.is_null() ? nullptr : read_key(json);
  ERR_clear_error();
  return key ? std::optional(RoleKey(std::move(key))) : std::nullopt;
}

bool RoleKey::verifies(std::string_view message, std::string_view signature) const {
  return openssl::verifies(m_key, message, signature);
}

bool RoleKey::operator==(const RoleKey& other) const {
  const bool same = EVP_PKEY_eq(m_key.get(), other.m_key.get()) == 1;
  ERR_clear_error();
  return same;
}

}  // namespace tfget::inline trust
