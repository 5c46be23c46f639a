#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "client/sources/mirror_layout.hpp"
#include "registry/read/registry_reader.hpp"
#include "schema/trust/pruned.hpp"

// Reading a source that may be a mirror of several trees.

namespace tfget::inline sources {

using Trees = std::vector<std::unique_ptr<RegistryReader>>;

/// Whether it holds an index's files, signed by a mirror's administrator.
bool is_administrators(const RegistryReader& tree);
TreeSummary summary_of(const RegistryReader& tree, std::size_t builds);

/// The source itself, and then each further tree that it pins.
std::vector<RegistryAddress> tree_addresses(const RegistryAddress& source);

/// Opens them in order. Each must be in its place, or a later source could stand in for it.
/// Several `roots` are alternatives, unless there are further trees: then they pin those in order.
Trees open_trees(const RegistryAddress& source, const TrustStore& trust, Fetcher& fetcher,
                 Time now);

/// Warns if `source` has more trees than the `opened` ones, since a later source would stand in.
void warn_of_unpinned_tree(const RegistryAddress& source, std::size_t opened,
                           const TrustStore& trust, Fetcher& fetcher);

/// The address of the whole mirror, given that of any of its trees.
Url top_of(const Url& tree);

/// Nothing for a registry, or a plain copy of one, which is meant to have every build.
std::optional<Inventory> read_inventory(const Url& tree, Fetcher& fetcher);

/// Whether a tree is of a private registry, or of a mirror that holds one.
bool is_private_source(const RegistryReader& tree, Fetcher& fetcher);

/// What an administrator's tree knows of a file that it no longer lists; nothing for any other.
std::optional<IndexEntry> find_pruned(const RegistryReader& tree, const Digest& sha256);

/// The builds that a tree lists.
struct TreeBuilds {
  std::vector<Statement> mirrored;
  std::size_t left_out = 0;
};
TreeBuilds builds_in(const RegistryReader& tree, Fetcher& fetcher);

/// A local folder, pinned by its own root.json files. This shows damage, but not forgery.
RegistryAddress self_pinned(const Path& folder);
/// How many trees a local folder has.
std::size_t count_trees(const Path& folder);

}  // namespace tfget::inline sources
