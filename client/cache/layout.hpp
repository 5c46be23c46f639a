#pragma once

#include <string_view>

#include "schema/base/digest.hpp"
#include "schema/base/file.hpp"

// The names in the cache. docs/formats.md describes them for users.

namespace tfget::cache_layout {

inline constexpr std::string_view entries = "unpacked";
inline constexpr std::string_view archives = "archives";
inline constexpr std::string_view bytecode = "bytecode";
inline constexpr std::string_view readings = "readings";
inline constexpr std::string_view pool = "objects";
inline constexpr std::string_view downloads = "downloads";
inline constexpr std::string_view drafts = "staging";
inline constexpr std::string_view locks = "locks";
inline constexpr std::string_view trash = "trash";
inline constexpr std::string_view leases = "leases";

/// Every process that uses the cache shares this lease. It guards all that has none of its own.
inline constexpr Digest general_lease;

/// Whether tfget gives this name to what it makes in `folder` of the cache, or at its top if that
/// is empty. Any of those folders may be a link to one that holds other things too.
bool is_own_name(std::string_view folder, std::string_view name);

/// Takes `path` out of sight at once, into the cache at `root`, and returns where it now waits to
/// be discarded.
Path move_to_trash(const Path& root, const Path& path);

}  // namespace tfget::cache_layout
