#pragma once

#include <memory>
#include <optional>
#include <string>

#include "registry/store/catalog.hpp"
#include "registry/store/public_tree.hpp"
#include "schema/base/reporter.hpp"

// Where a registry keeps its catalogue and its public files. A file in its state folder names a
// PostgreSQL database, and one in its public folder a bucket; without them, the folders hold both.

namespace tfget::inline store {

struct Storage {
  std::string postgres;  ///< Its address, or empty for SQLite.
  std::optional<BucketAddress> bucket;
};

/// Whether `state` holds a catalogue or names one.
bool has_catalog(const Path& state);
/// The address that `state` names; empty for SQLite.
std::string postgres_of(const Path& state);
std::unique_ptr<Database> open_database(const Path& state, const std::string& postgres);

/// Each takes effect at once or not at all.
void name_catalog(const Path& state, const std::string& postgres);
void name_bucket(const Path& folder, const std::optional<BucketAddress>& bucket);

/// Makes a bucket ready, and gives its address as it is to be stored. It must hold nothing where a
/// registry's files go, unless they are those of the registry with that `first_root`.
BucketAddress claim_bucket(BucketAddress address, std::string_view first_root, Reporter& reporter);

/// A bucket holds its id while a catalogue writes to it, so that a restored copy of the registry
/// keeps out. A folder holds no such mark.
constexpr const char* in_use_mark = "in-use";
void mark_in_use(const PublicTree& tree);
void unmark(const PublicTree& tree);

}  // namespace tfget::inline store
