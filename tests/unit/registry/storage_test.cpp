#include <random>

#include "registry/net/bucket.hpp"
#include "registry/store/catalog.hpp"
#include "registry/store/catalog_copy.hpp"
#include "registry/store/postgres_text.hpp"
#include "registry/store/s3_reply.hpp"
#include "schema/base/encoding.hpp"
#include "schema/base/files.hpp"
#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

// The credentials, requests and signatures are the examples in Amazon's S3 API reference.
class AmazonsExamples : public testing::Test {
 protected:
  std::string signature_of(const std::string& address) const {
    HttpHeaders headers;
    signer.sign("GET", Url::parse(address), headers, then);
    return std::string(cut(headers.at("authorization"), "Signature=").second);
  }

  AwsSigner signer{{"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"},
                   "us-east-1"};
  Time then = parse_time("2013-05-24").value();
  std::string bucket = "https://examplebucket.s3.amazonaws.com/";
};

TEST_F(AmazonsExamples, AreSignedAlike) {
  EXPECT_EQ(signature_of(bucket + "?lifecycle"),
            "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543");
  EXPECT_EQ(signature_of(bucket + "?prefix=J&max-keys=2"),
            "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");
  EXPECT_TRUE(mentions(signer.presign(Url::parse(bucket + "test.txt"), one_day, then).query,
                       "aeeed9bbccd4d02ee5c0109b86d86835f995330da4c265957d157751f604d404"));
}

TEST(AwsSigner, CoversASessionToken) {
  const AwsSigner signer({"id", "secret", "to/ken"}, "eu-west-1");
  const Url url = Url::parse("http://store:9000/bucket/key");
  HttpHeaders headers;
  signer.sign("GET", url, headers, 0);
  EXPECT_EQ(headers.at("x-amz-security-token"), "to/ken");
  EXPECT_TRUE(mentions(headers.at("authorization"), "x-amz-date;x-amz-security-token,"));
  EXPECT_TRUE(mentions(signer.presign(url, 1, 0).query, "X-Amz-Security-Token=to%2Fken"));
}

TEST(BucketAddress, GivesTheAddressOfItsFiles) {
  const auto url_of = [](const char* location, const char* region) {
    BucketAddress address = BucketAddress::parse(location, "http://unused", region);
    address.endpoint.clear();
    return address.url().str();
  };
  EXPECT_EQ(url_of("s3://builds", "eu-west-1"), "https://builds.s3.eu-west-1.amazonaws.com/");
  EXPECT_EQ(url_of(" S3://a.b//x/y/ ", "eu-west-1"), "https://s3.eu-west-1.amazonaws.com/a.b/x/y/");
  EXPECT_EQ(BucketAddress::parse("s3://builds/x", "http://store:80/s3", "any").url().str(),
            "http://store/s3/builds/x/");
  for (const char* wrong : {"builds", "s3://", "s3://b/../c", "s3://b/a b", "s3://b?x", "gs://b"}) {
    EXPECT_TRUE(throws(ErrorKind::usage, "s3://BUCKET", [&] { url_of(wrong, "any"); })) << wrong;
  }
}

TEST(S3Reply, ReadsListingsAndErrors) {
  const S3Reply listing = S3Reply::parse(
      "\n  <?xml version=\"1.0\"?><ListBucketResult xmlns=\"x\"><IsTruncated>true</IsTruncated>"
      "<Contents><Key>a&amp;b</Key><ETag>&#34;1&quot;</ETag></Contents>"
      "<Contents><Key>c</Key></Contents></ListBucketResult>");
  EXPECT_EQ(listing.fields.at("IsTruncated"), "true");
  ASSERT_EQ(listing.entries.size(), 2U);
  EXPECT_EQ(listing.entries[0], (S3Reply::Fields{{"Key", "a&b"}, {"ETag", "\"1\""}}));
  EXPECT_EQ(S3Reply::parse("<Error><Code>SlowDown</Code></Error>").kind, "Error");
  EXPECT_EQ(S3Reply::parse("<html><body>502").kind, "");
}

TEST(PostgresText, KeepsAnyBytes) {
  EXPECT_EQ(to_postgres_text("caf\xc3\xa9 \\ '"), "caf\xc3\xa9 \\ '");
  const std::string alphabet("\0\1\2a0f\xc3\xa9\xed\xa0\x80\xff", 12);
  std::mt19937 chance(9);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes;
    while (chance() % 8 != 0) {
      bytes += alphabet[chance() % alphabet.size()];
    }
    const std::string text = to_postgres_text(bytes);
    ASSERT_TRUE(is_utf8(text) && text.find('\0') == std::string::npos) << to_hex(bytes);
    ASSERT_EQ(from_postgres_text(text), bytes);
  }
}

TEST(PostgresText, ShowsNoPassword) {
  for (const char* url :
       {"postgresql://ann:secret@db:5432/x", "postgresql://ann:s@e/c?ret@db:5432/x",
        "postgresql://ann:mypassword=secret@db:5432/x",
        "postgresql://ann@db:5432/x?password=se@cret&sslmode=require"}) {
    EXPECT_EQ(shown_postgres_url(url), "postgresql://ann@db:5432/x");
  }
  EXPECT_EQ(shown_postgres_url("postgresql://db:5432/x?user=ann@corp&password=secret"),
            "postgresql://db:5432/x");
  EXPECT_FALSE(
      mentions(shown_postgres_url("postgres://db/x?options=a@b&password=secret"), "secret"));
  EXPECT_EQ(libpq_message("invalid token: \"se%cret\"\n", "postgres://ann:se%cret@db/x"),
            "invalid token: \"***\"");
}

TEST(SealedKey, OpensOnlyWithItsPassphrase) {
  const PrivateKey key = PrivateKey::generate();
  const std::string sealed = key.sealed_pem("right");
  EXPECT_TRUE(mentions(sealed, "ENCRYPTED PRIVATE KEY"));
  EXPECT_EQ(PrivateKey::unseal(sealed, "right").value().public_key(), key.public_key());
  EXPECT_FALSE(PrivateKey::unseal(sealed, "wrong"));
}

TEST(CatalogCopy, TakesEveryRowOfEveryTable) {
  const TempDir folder;
  Catalog from(open_sqlite(folder.path() / "from"), "");
  Catalog to(open_sqlite(folder.path() / "to"), "");
  const auto reading = from.transaction();
  const auto writing = to.transaction();
  from.database().defer_foreign_keys();
  to.database().defer_foreign_keys();
  to.set_setting("stale", "row");
  const auto tables = from.database().run("SELECT name FROM sqlite_master WHERE type = 'table'");
  for (const SqlRow& table : tables) {
    Strings columns;
    for (const SqlRow& column :
         from.database().run("SELECT name FROM pragma_table_info(?)", {table.text(0)})) {
      // Many rows share these, so that a page could end among them.
      const bool repeats =
          column.text(0) == "spec" || (table.text(0) == "reports" && columns.empty());
      columns.emplace_back(repeats ? "n / 130" : "n");
    }
    from.database().run(
        fmt::format("WITH RECURSIVE up(n) AS (SELECT 1 UNION SELECT n + 1 FROM up WHERE n < 300) "
                    "INSERT INTO {} SELECT {} FROM up",
                    table.text(0), join(columns, ", ")));
  }
  copy_catalog(from.database(), to.database());
  for (const SqlRow& table : tables) {
    EXPECT_EQ(to.database().run("SELECT * FROM " + table.text(0)).size(), 300U) << table.text(0);
  }
}

}  // namespace
}  // namespace tfget
