#pragma once

#include <string>
#include <string_view>

#include "schema/base/json.hpp"
#include "schema/base/text.hpp"
#include "schema/base/time.hpp"

namespace tfget::inline trust {

/// An OpenID Connect identity token: a JWT with a signature (RFC 7519 and 7515). Each refusal is a
/// usage Error that does not quote the token.
class IdentityToken {
 public:
  explicit IdentityToken(std::string_view text);

  /// Whom it says that it is from. That only tells whose keys to check it with.
  std::string issuer() const { return m_claims.view()["iss"].str(); }
  /// Whether a key of that JSON Web Key Set made its signature.
  bool is_signed_by(const JsonView& key_set) const;
  /// Throws unless it is in force `now`. Returns when it expires.
  Time expect_live(Time now) const;
  /// The values of a claim as text: none, one, or those of a list.
  Strings claim(std::string_view name) const;
  /// What its signature covers, which tells it from any other token.
  const std::string& signed_text() const { return m_signed; }

 private:
  std::string m_signed;
  std::string m_signature;
  Json m_header;
  Json m_claims;
};

}  // namespace tfget::inline trust
