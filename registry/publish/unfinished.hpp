#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schema/base/path.hpp"

namespace tfget::inline publish {

/// The mark in the state folder of a registry that is being made or restored. It is the first file
/// there, and goes last, so what lies beside it is known to be that command's own unfinished work.
struct UnfinishedRegistry {
  enum class Work { init, restore };
  Work work = Work::init;
  std::string first_root;  ///< Empty until it is signed.

  /// Nothing unless that work was begun in `state` and not finished.
  static std::optional<UnfinishedRegistry> read(const Path& state, Work work);
  void write(const Path& state) const;
  static void clear(const Path& state);

  /// Whether `folder` holds only what the work puts there, or has this first root.
  bool accounts_for(const Path& folder) const;
};

/// Keeps a second command from taking running work for unfinished.
Path making_lock(const Path& state);
/// Whether `state` is missing, or holds only what comes before the mark.
bool is_blank_state(const Path& state);

/// Takes back the making of a registry that failed: its files by their names, and then the folders
/// that are left empty.
void unmake(const Path& folder, const Path& state);

}  // namespace tfget::inline publish
