#include "registry/admin/transfer.hpp"

#include <mutex>
#include <ranges>

#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline admin {
namespace {

/// Most of the time goes in waiting for a store or a disk.
constexpr std::size_t copies_at_once = 4;

std::map<std::string, std::uint64_t> sizes_of(const std::vector<StoredFile>& files) {
  std::map<std::string, std::uint64_t> sizes;
  for (const StoredFile& file : files) {
    sizes[file.path] = file.size;
  }
  return sizes;
}

void copy_missing(const BlobInventory& inventory, const PublicTree& from, const PublicTree& to,
                  Copied& copied, Reporter& reporter) {
  if (!inventory.problems().empty()) {
    throw Error(ErrorKind::integrity, "the catalogue is damaged", {}, inventory.problems());
  }
  copied.blobs = inventory.blobs().size();
  const auto held = sizes_of(to.list(PublicTree::blob_folder));
  std::vector<const BlobInventory::Use*> missing;
  std::uint64_t total = copied.new_bytes;
  for (const auto& [path, use] : inventory.blobs()) {
    if (lookup(held, path) != use.blob.size) {
      missing.push_back(&use);
      total += use.blob.size;
    }
  }
  std::mutex counting;
  const auto copy = [&](std::size_t index) {
    const BlobInventory::Use& use = *missing[index];
    in_context(fmt::format("cannot copy {}, of {}", use.blob.path(), use.build),
               [&] { to.put_blob(use.blob, from); });
    const std::scoped_lock lock(counting);
    ++copied.new_blobs;
    reporter.progress("blobs", copied.new_bytes += use.blob.size, total);
  };
  parallel_for(missing.size(), copy, copies_at_once);
  reporter.finished("blobs");
}

}  // namespace

void drop_damaged_blobs(const BlobInventory& inventory, const PublicTree& tree) {
  const std::vector<StoredFile> held = tree.list(PublicTree::blob_folder);
  const auto check = [&](std::size_t index) {
    const auto use = inventory.blobs().find(held[index].path);
    if (use != inventory.blobs().end() && !tree.fault_of(use->first, use->second.blob).empty()) {
      tree.remove(held[index]);
    }
  };
  parallel_for(held.size(), check, copies_at_once);
}

void copy_blobs(Registry& registry, BlobInventory& inventory, const PublicTree& to, Copied& copied,
                Reporter& reporter) {
  for (;;) {
    try {
      return copy_missing(inventory, registry.tree(), to, copied, reporter);
    } catch (const Error&) {
      const Strings before = keys_in(inventory.blobs());
      inventory.update(registry);
      if (std::ranges::includes(std::views::keys(inventory.blobs()), before)) {
        throw;
      }
    }
  }
}

void remove_deleted_blobs(Registry& registry, const BlobInventory& inventory,
                          const PublicTree& tree) {
  for (const auto& [path, filename] : deleted_blobs(registry, inventory, tree)) {
    tree.remove({path});
  }
}

void copy_signed_files(const std::set<std::string>& paths, const PublicTree& from,
                       const PublicTree& to) {
  const auto held = sizes_of(lasting_files(to, Blobs::left_out));
  const Strings missing = filtered(
      paths, [&](const std::string& path) { return never_changes(path) && !held.contains(path); });
  const auto copy = [&](std::size_t index) {
    if (const auto bytes = from.read(missing[index], limits::index_page)) {
      to.put(missing[index], *bytes);
    }
  };
  parallel_for(missing.size(), copy, copies_at_once);
}

}  // namespace tfget::inline admin
