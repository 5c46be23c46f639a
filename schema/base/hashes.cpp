#include "schema/base/hashes.hpp"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <map>

#include "schema/base/encoding.hpp"
#include "schema/base/error.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline base {
namespace {

struct HashAlgorithm {
  const char* openssl_name;
  std::size_t bytes;
};

const std::map<std::string, HashAlgorithm>& hash_algorithms() {
  static const std::map<std::string, HashAlgorithm> all{{"md5", {"MD5", 16}},
                                                        {"sha1", {"SHA1", 20}},
                                                        {"sha224", {"SHA224", 28}},
                                                        {"sha256", {"SHA256", 32}},
                                                        {"sha384", {"SHA384", 48}},
                                                        {"sha512", {"SHA512", 64}},
                                                        {"sha3_224", {"SHA3-224", 28}},
                                                        {"sha3_256", {"SHA3-256", 32}},
                                                        {"sha3_384", {"SHA3-384", 48}},
                                                        {"sha3_512", {"SHA3-512", 64}},
                                                        {"blake2b", {"BLAKE2B-512", 64}},
                                                        {"blake2s", {"BLAKE2S-256", 32}}};
  return all;
}

std::string hex_of(const ByteSource& source, const std::string& name) {
  const auto check = [&](bool succeeded) {
    if (!succeeded) {
      fail(ErrorKind::failure, "OpenSSL could not compute a hash of the kind {}", name);
    }
  };
  const HashAlgorithm& wanted = hash_algorithms().at(name);
  const std::unique_ptr<EVP_MD, void (*)(EVP_MD*)> method(
      EVP_MD_fetch(nullptr, wanted.openssl_name, "-fips"), EVP_MD_free);
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free);
  check(method && context && EVP_DigestInit_ex(context.get(), method.get(), nullptr) == 1);
  source.stream_all([&](std::string_view piece) {
    check(EVP_DigestUpdate(context.get(), piece.data(), piece.size()) == 1);
  });
  std::array<unsigned char, EVP_MAX_MD_SIZE> raw{};
  check(EVP_DigestFinal_ex(context.get(), raw.data(), nullptr) == 1);
  return to_hex({reinterpret_cast<const char*>(raw.data()), wanted.bytes});
}

[[noreturn]] void reject_hash(std::string_view what, const Hash& expected, const Hashes& actual) {
  Strings details{"expected " + expected.str()};
  for (const Hash& hash : actual) {
    if (hash.algorithm == expected.algorithm) {
      details.push_back("received " + hash.str());
    }
  }
  throw Error(ErrorKind::integrity,
              fmt::format("{} does not match its {} digest", what, expected.algorithm),
              "the file was damaged or altered; try again, then tell whoever provides it", details);
}

}  // namespace

std::optional<Hash> Hash::named(std::string_view algorithm, std::string_view hex) {
  Hash hash{lower(algorithm), lower(trim(hex))};
  return hash_algorithms().contains(hash.algorithm) ? std::optional(std::move(hash)) : std::nullopt;
}

void Hash::expect_well_formed() const {
  const std::size_t bytes = hash_algorithms().at(algorithm).bytes;
  if (from_hex(hex).value_or("").size() != bytes) {
    fail(ErrorKind::usage, "{} is not a {} digest, which has {} hex digits", quoted_input(hex),
         algorithm, 2 * bytes);
  }
}

Hashes hashes_in_fragment(std::string_view fragment) {
  Hashes hashes;
  for (const std::string& field : words(fragment, "&#")) {
    const auto [name, value] = cut(field, "=");
    if (auto hash = Hash::named(name, value)) {
      hashes.insert(std::move(*hash));
    }
  }
  return hashes;
}

std::optional<Digest> take_sha256(Hashes& hashes) {
  for (auto hash = hashes.begin(); hash != hashes.end(); ++hash) {
    if (const auto digest =
            hash->algorithm == "sha256" ? Digest::try_parse(hash->hex) : std::nullopt) {
      hashes.erase(hash);
      return digest;
    }
  }
  return std::nullopt;
}

Hashes hashes_of(const ByteSource& source, const Hashes& like) {
  Hashes actual;
  for (const Hash& hash : like) {
    if (!includes(actual, hash.algorithm, &Hash::algorithm)) {
      actual.insert({hash.algorithm, hex_of(source, hash.algorithm)});
    }
  }
  return actual;
}

void expect_all_hashes(std::string_view what, const Hashes& expected, const Hashes& actual) {
  for (const Hash& hash : expected) {
    if (!actual.contains(hash)) {
      reject_hash(what, hash, actual);
    }
  }
}

void expect_any_hash(std::string_view what, const Hashes& expected, const Hashes& actual) {
  if (!expected.empty() &&
      std::ranges::none_of(expected, [&](const Hash& hash) { return actual.contains(hash); })) {
    reject_hash(what, *expected.begin(), actual);
  }
}

}  // namespace tfget::inline base
