#pragma once

#include "registry/admin/inventory.hpp"
#include "schema/base/reporter.hpp"

// Copying a registry's public files to another tree, for a backup or a move.

namespace tfget::inline admin {

struct Copied {
  std::size_t blobs = 0;
  std::size_t new_blobs = 0;
  std::uint64_t new_bytes = 0;
};

/// Removes the listed blobs that are not what they should be, from a tree that is not in use.
void drop_damaged_blobs(const BlobInventory& inventory, const PublicTree& tree);

/// Copies the listed blobs that `to` lacks, checking each, and adds them to `copied`. If a build is
/// deleted meanwhile, it brings `inventory` up to date and goes on.
void copy_blobs(Registry& registry, BlobInventory& inventory, const PublicTree& to, Copied& copied,
                Reporter& reporter);
void remove_deleted_blobs(Registry& registry, const BlobInventory& inventory,
                          const PublicTree& tree);

/// Copies those of `paths` that never change, that `to` lacks and that `from` still has.
void copy_signed_files(const std::set<std::string>& paths, const PublicTree& from,
                       const PublicTree& to);

}  // namespace tfget::inline admin
