#include "schema/base/secret.hpp"

#include <gtest/gtest.h>

#include <map>

#include "schema/base/hashes.hpp"

namespace tfget {
namespace {

TEST(Secrets, LeaveTheAddressesInAText) {
  for (const auto& [text, clean] : std::map<std::string, std::string>{
           {"see https://me:p@ss@h.test/a, then", "see https://h.test/a, then"},
           {"`http://h.test:1/t/abc/x.whl`", "`http://h.test:1/t/*****/x.whl`"},
           {R"({"a": "https://h.test/t/abc", "b": "c@d"})",
            R"({"a": "https://h.test/t/*****", "b": "c@d"})"},
           {"https://h.test/a?X-Amz-Signature=1#sha256=2", "https://h.test/a?*****#sha256=2"},
           {"`https://me:cut-sho...`", "`https://me:*****...`"},
           {"postgresql://h.test/db?password=1", "postgresql://h.test/db?*****"}}) {
    EXPECT_EQ(without_secrets(text), clean);
  }
}

TEST(Secrets, AreNotSeenInOrdinaryAddresses) {
  for (const char* text :
       {"https://h.test/source/t/typing_extensions/typing-extensions-4.tar.gz", "file:///t/a/b",
        "https://h.test/simple/t/", "https://h.test/t/t-1.0.zip", "http://[::1]:80/a?raw=true",
        "/srv/t/abc/x.whl", "an address must start with https://, http:// or file://"}) {
    EXPECT_EQ(without_secrets(text), text);
  }
}

TEST(Secrets, LeaveArgumentsAndVariables) {
  EXPECT_EQ(arguments_without_secrets({"--token", "a", "b", "--token=c", new_secret()}),
            (Strings{"--token", "TOKEN", "b", "--token=TOKEN", "TOKEN"}));
  EXPECT_EQ(variable_without_secrets("ANY", new_secret()), std::nullopt);
  EXPECT_EQ(variable_without_secrets("PGPASSWORD", "a"), std::nullopt);
  EXPECT_EQ(variable_without_secrets("A", "https://b:c@d/ https://e:f@g/"),
            "https://d/ https://g/");
  EXPECT_EQ(variable_without_secrets("PATH", "/tfget_0123456789abcdef"), "/tfget_0123456789abcdef");
}

TEST(Hashes, ComeFromAFragmentAndAreComputed) {
  Hashes hashes = hashes_in_fragment("egg=a&MD5=900150983CD24FB0D6963F7D28E17F72&sha256=" +
                                     Digest::of("abc").hex());
  EXPECT_EQ(hashes_of(MemorySource("abc"), hashes), hashes);
  EXPECT_NE(hashes_of(MemorySource("abd"), hashes), hashes);
  EXPECT_EQ(take_sha256(hashes), Digest::of("abc"));
  EXPECT_EQ(hashes, (Hashes{{"md5", "900150983cd24fb0d6963f7d28e17f72"}}));
}

}  // namespace
}  // namespace tfget
