#pragma once

#include <memory>

#include "registry/choose/candidate.hpp"
#include "schema/base/time.hpp"

// The folder of one unpacked artifact: its files, their manifest, and what shows that they are
// still as they were written.

namespace tfget::inline cache {

inline constexpr std::string_view manifest_file = "manifest.json";
/// A digest that shows the entry to be whole. Its own time is that of the entry's last use.
inline constexpr std::string_view state_file = "state";

/// How many files an entry has beside those of its artifact.
inline constexpr std::size_t records_of_entry = 3;

inline Path files_of_entry(const Path& entry) {
  return entry / "files";
}

/// Makes an entry of a folder that has only its files, sharing them with the pool at `pool`.
void seal_entry(const Path& entry, const Unpacked& unpacked, const Path& pool);
/// Makes it count as damaged.
void void_entry(const Path& entry);

enum class CheckLevel {
  /// Sizes, times and modes. Contents too, for a file that was touched in any way since the entry's
  /// last use, and once for all if it may have been through a power cut.
  usual,
  contents,
};
/// Null if it is absent, unfinished or damaged.
std::shared_ptr<Unpacked> open_entry(const Path& entry, const Digest& key, CheckLevel level);

void note_use(const Path& entry);
/// 0 if it was never finished.
Time last_use(const Path& entry);

/// Reads every file. One may have been edited under another name, and its time put back.
bool has_its_contents(const Unpacked& unpacked);

}  // namespace tfget::inline cache
