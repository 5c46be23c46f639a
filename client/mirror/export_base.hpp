#pragma once

#include <set>
#include <string>
#include <vector>

#include "client/sources/trees.hpp"

namespace tfget::inline mirror {

// What an export may leave out, because an earlier one has carried it.

/// The member that marks an export as only what is new.
inline constexpr std::string_view since_name = "since.json";

/// One tree of the mirror, as an earlier export left it.
struct TreeMoment {
  Digest first_root;
  std::int64_t version = 0;

  /// Nothing if the folder has no such tree.
  static std::optional<TreeMoment> of(const Path& tree);
};

/// What an export needs the mirror on the other side to hold already.
struct ExportSince {
  std::vector<TreeMoment> trees;
  /// The paths of the indexes that it leaves out.
  std::set<std::string> indexes;

  static ExportSince parse(std::string_view text);
  std::string str() const;
  /// An Error unless `mirror` is that mirror, at that moment or a later one.
  void expect_base(const Path& mirror) const;
};

/// All that a mirror holds once an export, and those that it follows, have been imported.
struct ExportBase {
  ExportSince held;
  /// For each tree.
  std::vector<std::set<Digest>> builds;

  /// Reads only the metadata at its start, so the first of its parts will do.
  static ExportBase read(const Path& file);
};

/// The refusal of an export that does not follow what the mirror holds.
Error wrong_base(const std::string& cause);

}  // namespace tfget::inline mirror
