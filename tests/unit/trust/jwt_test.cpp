#include "schema/trust/jwt.hpp"

#include "schema/base/encoding.hpp"
#include "tests/unit/support/expect.hpp"

// Signatures are tested against a real provider, in tests/system/test_identity.py.

namespace tfget {
namespace {

IdentityToken token_of(std::string_view claims, std::string_view header = R"({"alg":"RS256"})") {
  return IdentityToken(to_base64url(header) + "." + to_base64url(claims) + ".AAAA");
}

TEST(IdentityTokens, LastOnlyForTheirTimeAndAMinute) {
  const IdentityToken token = token_of(R"({"nbf":1000,"exp":2000})");
  EXPECT_EQ(token.expect_live(940), 2060);
  EXPECT_EQ(token.expect_live(2059), 2060);
  EXPECT_TRUE(throws(ErrorKind::usage, "not valid yet", [&] { token.expect_live(939); }));
  EXPECT_TRUE(throws(ErrorKind::usage, "expired", [&] { token.expect_live(2060); }));
  EXPECT_TRUE(throws(ErrorKind::usage, "exp", [] { token_of("{}").expect_live(0); }));
}

TEST(IdentityTokens, NeedASignatureByAPublicKey) {
  for (const char* header : {R"({"alg":"none"})", R"({"alg":"HS256"})"}) {
    EXPECT_TRUE(throws(ErrorKind::usage, "RS256", [&] { token_of("{}", header); }));
  }
  const Json keys =
      Json::parse(R"({"keys":[{"kty":"RSA","n":"AQAB","e":"AQAB"},{"kty":"oct"}]})", "keys");
  EXPECT_FALSE(token_of("{}").is_signed_by(keys.view()));
}

TEST(IdentityTokens, GiveEachClaimAsTexts) {
  const IdentityToken token = token_of(R"({"aud":["a","b"],"id":7,"sub":"x"})");
  EXPECT_EQ(token.claim("aud"), (Strings{"a", "b"}));
  EXPECT_EQ(token.claim("id"), Strings{"7"});
  EXPECT_EQ(token.claim("ref"), Strings());
}

}  // namespace
}  // namespace tfget
