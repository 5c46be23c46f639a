#include "schema/trust/jwt.hpp"

#include <openssl/x509.h>
#include <algorithm>

#include "schema/base/encoding.hpp"
#include "schema/base/ranges.hpp"
#include "schema/trust/openssl.hpp"

namespace tfget::inline trust {
namespace {

constexpr std::size_t longest_token = std::size_t{32} * 1024;
constexpr Time clock_skew = 60;
constexpr int least_rsa_bits = 2048;

struct JwtAlgorithm {
  std::string_view name;
  std::string_view key_type;
  std::string_view curve;
  const EVP_MD* (*hash)();
  /// The key's AlgorithmIdentifier, in DER.
  std::string_view identifier;
};

constexpr std::string_view rsa_identifier = "300d06092a864886f70d0101010500";
constexpr auto jwt_algorithms = std::to_array<JwtAlgorithm>({
    {"RS256", "RSA", "", EVP_sha256, rsa_identifier},
    {"RS384", "RSA", "", EVP_sha384, rsa_identifier},
    {"RS512", "RSA", "", EVP_sha512, rsa_identifier},
    {"ES256", "EC", "P-256", EVP_sha256, "301306072a8648ce3d020106082a8648ce3d030107"},
    {"ES384", "EC", "P-384", EVP_sha384, "301006072a8648ce3d020106052b81040022"},
});

std::string der(char tag, const std::string& content) {
  std::string length;
  for (std::size_t rest = content.size(); rest > 0; rest >>= 8U) {
    length.insert(length.begin(), static_cast<char>(rest & 0xffU));
  }
  return tag +
         (content.size() < 0x80 ? std::string(1, static_cast<char>(content.size()))
                                : static_cast<char>(0x80U | length.size()) + length) +
         content;
}

/// A SEQUENCE of two unsigned INTEGERs.
std::string der_pair(std::string_view first, std::string_view second) {
  const auto integer = [](std::string_view bytes) {
    bytes.remove_prefix(std::min(bytes.find_first_not_of('\0'), bytes.size()));
    const bool needs_zero = bytes.empty() || static_cast<unsigned char>(bytes.front()) >= 0x80;
    return der(0x02, std::string(needs_zero ? 1 : 0, '\0').append(bytes));
  };
  return der(0x30, integer(first) + integer(second));
}

/// Null if it is no key for `algorithm`. Every release of OpenSSL reads a key from DER.
openssl::Key key_from_jwk(const JsonView& jwk, const JwtAlgorithm& algorithm) {
  if (jwk["kty"].str_or() != algorithm.key_type || jwk["crv"].str_or() != algorithm.curve ||
      jwk["use"].str_or("sig") != "sig" || jwk["alg"].str_or(algorithm.name) != algorithm.name) {
    return nullptr;
  }
  const auto number = [&](const char* name) {
    return from_base64(jwk[name].str_or()).value_or("");
  };
  const std::string raw = algorithm.curve.empty() ? der_pair(number("n"), number("e"))
                                                  : '\x04' + number("x") + number("y");
  const std::string bytes =
      der(0x30, from_hex(algorithm.identifier).value_or("") + der(0x03, '\0' + raw));
  const unsigned char* start = openssl::unsigned_bytes(bytes);
  const openssl::Key key(d2i_PUBKEY(nullptr, &start, static_cast<long>(bytes.size())),
                         EVP_PKEY_free);
  ERR_clear_error();
  return key && (!algorithm.curve.empty() || EVP_PKEY_bits(key.get()) >= least_rsa_bits) ? key
                                                                                         : nullptr;
}

Json decoded_part(const std::string& part, std::string_view what) {
  Json json = Json::parse(from_base64(part).value_or(""), what);
  if (!json.view().is_object()) {
    fail(ErrorKind::usage, "{} is not a JSON object", what);
  }
  return json;
}

}  // namespace

IdentityToken::IdentityToken(std::string_view text) {
  const Strings parts = text.size() <= longest_token ? split(trim(text), '.') : Strings();
  if (parts.size() != 3) {
    fail(ErrorKind::usage, "the identity token is not a JWT of three parts and up to {} bytes",
         longest_token);
  }
  m_signed = parts[0] + "." + parts[1];
  m_signature = from_base64(parts[2]).value_or("");
  m_header = decoded_part(parts[0], "the identity token's header");
  m_claims = decoded_part(parts[1], "the identity token's payload");
  if (!includes(jwt_algorithms, m_header.view()["alg"].str(), &JwtAlgorithm::name)) {
    m_header.view()["alg"].reject("is none of " +
                                  join(mapped(jwt_algorithms, &JwtAlgorithm::name), ", "));
  }
  if (!m_header.view()["crit"].is_null()) {
    m_header.view()["crit"].reject("names extensions, of which none is understood");
  }
}

bool IdentityToken::is_signed_by(const JsonView& key_set) const {
  const JwtAlgorithm& algorithm =
      *find_by(jwt_algorithms, m_header.view()["alg"].str(), &JwtAlgorithm::name);
  const std::size_t half = m_signature.size() / 2;
  const std::string signature =
      algorithm.curve.empty() ? m_signature
                              : der_pair(m_signature.substr(0, half), m_signature.substr(half));
  const std::string id = m_header.view()["kid"].str_or();
  return std::ranges::any_of(key_set["keys"].items(), [&](const JsonView& jwk) {
    const openssl::Key key =
        id.empty() || jwk["kid"].str_or() == id ? key_from_jwk(jwk, algorithm) : nullptr;
    const openssl::Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    const bool is_valid =
        key && context &&
        EVP_DigestVerifyInit(context.get(), nullptr, algorithm.hash(), nullptr, key.get()) == 1 &&
        EVP_DigestVerify(context.get(), openssl::unsigned_bytes(signature), signature.size(),
                         openssl::unsigned_bytes(m_signed), m_signed.size()) == 1;
    ERR_clear_error();
    return is_valid;
  });
}

Time IdentityToken::expect_live(Time now) const {
  const JsonView claims = m_claims.view();
  const Time expires = claims["exp"].integer();
  if (expires <= now - clock_skew) {
    fail(ErrorKind::usage, "the identity token has expired, by the server's clock of {}",
         format_time(now));
  }
  if (!claims["nbf"].is_null() && claims["nbf"].integer() > now + clock_skew) {
    fail(ErrorKind::usage, "the identity token is not valid yet, by the server's clock of {}",
         format_time(now));
  }
  return std::min(expires, INT64_MAX - clock_skew) + clock_skew;
}

Strings IdentityToken::claim(std::string_view name) const {
  const JsonView value = m_claims.view()[name];
  if (value.is_null()) {
    return {};
  }
  return mapped(value.is_array() ? value.items() : std::vector{value}, [](const JsonView& item) {
    return item.is_string() ? item.str() : item.copy().dump();
  });
}

}  // namespace tfget::inline trust
