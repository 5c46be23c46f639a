#include "schema/base/digest.hpp"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include "schema/base/encoding.hpp"
#include "schema/base/error.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline base {
namespace {

void check(int status) {
  if (status != 1) {
    fail(ErrorKind::failure, "OpenSSL could not compute SHA-256 or draw random bytes");
  }
}

// Fetched once: naming the algorithm for each hash costs more than hashing a small file.
const EVP_MD* algorithm() {
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  return sha256;
}

}  // namespace

Digest Digest::of(std::string_view bytes) {
  Sha256 hash;
  hash.update(bytes);
  return hash.finish();
}

std::optional<Digest> Digest::try_parse(std::string_view text) {
  consume(text, "sha256:");
  const auto raw = from_hex(text);
  Digest digest;
  if (!raw || raw->size() != digest.m_bytes.size()) {
    return std::nullopt;
  }
  raw->copy(digest.m_bytes.data(), raw->size());
  return digest;
}

Digest Digest::parse(std::string_view text) {
  if (const auto digest = try_parse(text)) {
    return *digest;
  }
  fail(ErrorKind::usage, "{} is not a SHA-256 digest, which has 64 hex digits", quoted_input(text));
}

std::string Digest::hex() const {
  return to_hex(bytes());
}

Sha256::Sha256() : m_context(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  check(m_context ? EVP_DigestInit_ex(m_context.get(), algorithm(), nullptr) : 0);
}

void Sha256::update(std::string_view bytes) {
  check(EVP_DigestUpdate(m_context.get(), bytes.data(), bytes.size()));
}

Digest Sha256::so_far() const {
  Sha256 copy;
  check(EVP_MD_CTX_copy_ex(copy.m_context.get(), m_context.get()));
  return copy.finish();
}

Digest Sha256::finish() {
  Digest digest;
  check(EVP_DigestFinal_ex(m_context.get(), reinterpret_cast<unsigned char*>(digest.m_bytes.data()),
                           nullptr));
  check(EVP_DigestInit_ex(m_context.get(), algorithm(), nullptr));
  return digest;
}

std::string hmac_sha256(std::string_view key, std::string_view message) {
  std::string code(32, '\0');
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(message.data()), message.size(),
           reinterpret_cast<unsigned char*>(code.data()), nullptr) == nullptr) {
    fail(ErrorKind::failure, "OpenSSL could not compute an HMAC");
  }
  return code;
}

std::string parse_digest_prefix(std::string_view text) {
  consume(text, "sha256:");
  std::string hex = lower(text);
  if (hex.size() < 6 || hex.size() > 64 ||
      hex.find_first_not_of("0123456789abcdef") != std::string::npos) {
    fail(ErrorKind::usage, "{} is not a SHA-256 digest, nor the first 6 or more digits of one",
         quoted_input(text));
  }
  return hex;
}

void expect_digest(std::string_view what, const Digest& expected, const Digest& actual) {
  if (expected != actual) {
    throw Error(ErrorKind::integrity, fmt::format("{} does not match its digest", what),
                "the file was damaged or altered; try again, then tell whoever provides it",
                {"expected sha256:" + expected.hex(), "received sha256:" + actual.hex()});
  }
}

std::string random_hex(std::size_t bytes) {
  std::string raw(bytes, '\0');
  check(RAND_bytes(reinterpret_cast<unsigned char*>(raw.data()), static_cast<int>(bytes)));
  return to_hex(raw);
}

}  // namespace tfget::inline base
