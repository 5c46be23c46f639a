#pragma once

#include <compare>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "schema/base/bytes.hpp"
#include "schema/base/digest.hpp"

// Files are known by their SHA-256. These are the further hashes that a source may give.

namespace tfget::inline base {

struct Hash {
  std::string algorithm;  ///< As Python's hashlib names it.
  std::string hex;        ///< As it was given, so perhaps no hash at all.

  /// Nothing if that is not the name of an algorithm.
  static std::optional<Hash> named(std::string_view algorithm, std::string_view hex);
  /// A usage Error unless it has the digits of its algorithm.
  void expect_well_formed() const;
  std::string str() const { return algorithm + ":" + hex; }

  auto operator<=>(const Hash&) const = default;
};

using Hashes = std::set<Hash>;

/// Those among the fields of an address's fragment, such as "egg=six&sha512=...".
Hashes hashes_in_fragment(std::string_view fragment);
/// Takes out one that is a SHA-256.
std::optional<Digest> take_sha256(Hashes& hashes);

/// What `source` hashes to, by each algorithm in `like`.
Hashes hashes_of(const ByteSource& source, const Hashes& like);
/// Throws an integrity Error unless `actual` has all of `expected`.
void expect_all_hashes(std::string_view what, const Hashes& expected, const Hashes& actual);
/// The same, but one will do.
void expect_any_hash(std::string_view what, const Hashes& expected, const Hashes& actual);

}  // namespace tfget::inline base
