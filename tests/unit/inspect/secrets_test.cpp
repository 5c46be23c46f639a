#include "registry/inspect/secrets.hpp"

#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

TEST(Secrets, AKeyIsOneOnlyWithItsBytes) {
  const std::string mark = std::string("-----BEGIN RSA PRIVATE") + " KEY-----";
  const std::string line(64, 'A');
  EXPECT_EQ(secret_in("id_rsa", mark + "\n" + line), "a private key");
  EXPECT_EQ(secret_in("account.json", "{\"key\": \"" + mark + "\\n" + line + "\\n\"}"),
            "a private key");
  EXPECT_EQ(secret_in("pem.py", "START = '" + mark + "'\nif text.startswith(START): pass"), "");
  EXPECT_EQ(secret_in("cacert.pem", "-----BEGIN CERTIFICATE-----\n" + line), "");
}

TEST(Secrets, ATemplateOfSettingsIsNone) {
  EXPECT_NE(secret_in("app/.env", "PASSWORD=x\n"), "");
  EXPECT_NE(secret_in("app/.env.production", "PASSWORD=x\n"), "");
  EXPECT_NE(secret_in("app/prod.env", "URL=postgres://a:b@db/\n"),
            secret_in("app/prod.env", "DEBUG=1\n"));
  EXPECT_EQ(secret_in("app/.env.example", "PASSWORD=x\n"), "");
  EXPECT_EQ(secret_in("app/.env", "# PASSWORD=x\nPASSWORD=\n"), "");
}

}  // namespace
}  // namespace tfget
