#pragma once

#include <array>
#include <compare>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace tfget::inline base {

/// A SHA-256 value.
class Digest {
 public:
  static Digest of(std::string_view bytes);
  /// 64 hex digits, with or without "sha256:" before them.
  static std::optional<Digest> try_parse(std::string_view text);
  static Digest parse(std::string_view text);

  std::string_view bytes() const { return {m_bytes.data(), m_bytes.size()}; }
  std::string hex() const;
  /// Enough digits to tell builds apart on a screen.
  std::string short_hex() const { return hex().substr(0, 12); }

  auto operator<=>(const Digest&) const = default;

 private:
  friend class Sha256;
  std::array<char, 32> m_bytes{};
};

class Sha256 {
 public:
  Sha256();
  void update(std::string_view bytes);
  Digest so_far() const;
  /// Returns the digest of what was given so far, and starts afresh.
  Digest finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> m_context;
};

/// The 32 bytes of an HMAC-SHA-256.
std::string hmac_sha256(std::string_view key, std::string_view message);

/// The start of a digest as a user typed it, in lower case: 6 to 64 hex digits.
std::string parse_digest_prefix(std::string_view text);

/// Throws an integrity error that shows both values unless they are equal.
void expect_digest(std::string_view what, const Digest& expected, const Digest& actual);

/// `bytes` random bytes from the system, in hex.
std::string random_hex(std::size_t bytes);

}  // namespace tfget::inline base
