#include "schema/trust/key.hpp"

#include "schema/base/digest.hpp"
#include "schema/base/encoding.hpp"
#include "schema/base/text.hpp"
#include "schema/trust/openssl.hpp"

namespace tfget::inline trust {
namespace {

constexpr std::size_t key_size = 32;
constexpr std::size_t signature_size = 64;

using openssl::Bio;
using openssl::Context;
using openssl::Key;
using openssl::unsigned_bytes;

void check(bool succeeded) {
  if (!succeeded) {
    fail(ErrorKind::failure, "OpenSSL could not work with an Ed25519 key");
  }
}

std::string raw_public_key(const Key& key) {
  std::string raw(key_size, '\0');
  std::size_t size = raw.size();
  check(EVP_PKEY_get_raw_public_key(key.get(), reinterpret_cast<unsigned char*>(raw.data()),
                                    &size) == 1);
  return raw;
}

template <class Read>
Key read_ed25519(std::string_view text, std::string_view what, Read read) {
  Key key = openssl::read_pem(text, read);
  if (!key || EVP_PKEY_id(key.get()) != EVP_PKEY_ED25519) {
    throw Error(ErrorKind::usage,
                fmt::format("{} is not an unencrypted Ed25519 key in PEM form", what),
                "make a key with `tfget key new FILE`");
  }
  return key;
}

template <class Write>
std::string write_pem(Write write) {
  const Bio output(BIO_new(BIO_s_mem()), BIO_free);
  check(write(output.get()) == 1);
  char* data = nullptr;
  const auto size = BIO_get_mem_data(output.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

}  // namespace

PublicKey PublicKey::from_pem(std::string_view text, std::string_view what) {
  if (contains(text, "PRIVATE KEY")) {
    throw Error(ErrorKind::usage, fmt::format("{} is a private key", what),
                "give the .pub file beside it, and keep the private one to yourself");
  }
  return PublicKey(raw_public_key(read_ed25519(text, what, PEM_read_bio_PUBKEY)));
}

PublicKey PublicKey::from_json(const JsonView& json) {
  const auto raw = from_hex(json["keyval"]["public"].str());
  if (json["keytype"].str() != "ed25519" || json["scheme"].str() != "ed25519" || !raw ||
      raw->size() != key_size) {
    json.reject("is not an Ed25519 key");
  }
  return PublicKey(*raw);
}

std::string PublicKey::pem() const {
  return write_pem(
      [&](BIO* output) { return PEM_write_bio_PUBKEY(output, openssl::ed25519_key(m_raw).get()); });
}

Json PublicKey::to_json() const {
  return Json::object({{"keytype", "ed25519"},
                       {"scheme", "ed25519"},
                       {"keyval", Json::object({{"public", to_hex(m_raw)}})}});
}

std::string PublicKey::id() const {
  return Digest::of(to_json().canonical()).hex();
}

bool PublicKey::verifies(std::string_view message, std::string_view signature) const {
  const Key key = openssl::ed25519_key(m_raw);
  check(key != nullptr);
  return openssl::verifies(key, message, signature);
}

PrivateKey PrivateKey::generate() {
  Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
  check(key != nullptr);
  return PrivateKey(std::move(key));
}

PrivateKey PrivateKey::from_pem(std::string_view text, std::string_view what) {
  if (contains(text, "PUBLIC KEY")) {
    throw Error(ErrorKind::usage, fmt::format("{} is a public key, which cannot sign", what),
                "give the file without .pub");
  }
  return PrivateKey(read_ed25519(text, what, PEM_read_bio_PrivateKey));
}

std::string PrivateKey::pem() const {
  return write_pem([&](BIO* output) {
    return PEM_write_bio_PrivateKey(output, m_key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

std::string PrivateKey::sealed_pem(const std::string& passphrase) const {
  return write_pem([&](BIO* output) {
    return PEM_write_bio_PKCS8PrivateKey(output, m_key.get(), EVP_aes_256_cbc(), passphrase.data(),
                                         static_cast<int>(passphrase.size()), nullptr, nullptr);
  });
}

std::optional<PrivateKey> PrivateKey::unseal(std::string_view text, const std::string& passphrase) {
  std::string given = passphrase;
  Key key = openssl::read_pem(text, [&](BIO* input, auto&&... /*ignored*/) {
    return PEM_read_bio_PrivateKey(input, nullptr, nullptr, given.data());
  });
  return key ? std::optional(PrivateKey(std::move(key))) : std::nullopt;
}

PublicKey PrivateKey::public_key() const {
  return PublicKey(raw_public_key(m_key));
}

std::string PrivateKey::sign(std::string_view message) const {
  const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string signature(signature_size, '\0');
  std::size_t size = signature.size();
  check(context && EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, m_key.get()) == 1 &&
        EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                       unsigned_bytes(message), message.size()) == 1);
  return signature;
}

}  // namespace tfget::inline trust
