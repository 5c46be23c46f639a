#include "client/cache/usage.hpp"

#include <algorithm>
#include <ranges>

#include "client/cache/compressed.hpp"
#include "client/cache/layout.hpp"
#include "schema/base/files.hpp"
#include "schema/base/leases.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline cache {
namespace {

namespace names = cache_layout;
using Kind = CacheItem::Kind;

Kind kind_of(const std::string& folder, bool has_key) {
  if (folder == names::entries || folder == names::archives) {
    return has_key ? Kind::build : Kind::unfinished;
  }
  if (folder == names::downloads || folder == names::drafts || folder == names::locks ||
      folder == names::trash) {
    return Kind::unfinished;
  }
  return folder == names::pool ? Kind::object : Kind::other;
}

/// Links are not followed. Returns the time of the newest file.
Time add_files(const Path& path, CacheItem& item, CacheUsage& usage) {
  throw_if_interrupted();
  const auto stamp = stamp_of(path);
  if (!stamp) {
    return 0;
  }
  Time newest = stamp->mtime_ns / 1'000'000'000;
  if (stamp->directory) {
    for (const Path& inner : list_folder(path)) {
      newest = std::max(newest, add_files(inner, item, usage));
    }
  } else if (stamp->regular) {
    const auto [stored, is_new] = usage.files.try_emplace(stamp->inode);
    if (is_new) {
      stored->second = {stamp->size, stamp->names};
    }
    stored->second.links_outside -= std::min<std::uint64_t>(stored->second.links_outside, 1);
    item.files.push_back(stamp->inode);
  }
  return newest;
}

/// "numpy 2.1.0" for a wheel; for any other artifact, its largest file.
std::string title_of(const Manifest& manifest) {
  for (const ManifestFile& file : manifest.files) {
    if (const auto [top, rest] = cut(file.path, "/");
        top.ends_with(".dist-info") && rest == "METADATA") {
      return replace_all(cut(top, ".dist-info").first, "-", " ");
    }
  }
  const auto largest = std::ranges::max_element(manifest.files, {}, &ManifestFile::size);
  return largest != manifest.files.end() ? "the archive with " + largest->path : "";
}

CacheItem survey_item(const Path& path, const std::string& folder, CacheUsage& usage) {
  constexpr std::size_t digits = 64;
  const auto key = Digest::try_parse(path.filename().string().substr(0, digits));
  CacheItem item{kind_of(folder, key.has_value()), path};
  const bool has_lease = item.kind != Kind::other || folder == names::readings;
  item.lease = has_lease ? key.value_or(names::general_lease) : names::general_lease;
  item.used = add_files(path, item, usage);
  std::ranges::sort(item.files);
  item.files.erase(std::ranges::unique(item.files).begin(), item.files.end());
  for (const std::uint64_t inode : item.files) {
    usage.files[inode].holders += item.kind != Kind::object ? 1 : 0;
  }
  return item;
}

void examine_build(CacheItem& item, const CacheUsage& usage, CheckLevel level) {
  item.used = last_use(item.path);
  if (item.path.parent_path().filename() == names::archives) {
    const auto manifest = compressed_manifest(item.path, item.lease, level);
    item.damaged = !manifest;
    item.title = manifest ? title_of(*manifest) : "";
    return;
  }
  const auto unpacked = open_entry(item.path, item.lease, level);
  item.damaged = !unpacked;
  item.title = unpacked ? title_of(unpacked->manifest) : "";
  // A file that other builds hold too may have been linked for one of them, so it counts only if
  // the build has no file of its own beside the entry's records.
  bool any_linked = false;
  std::size_t own = 0;
  for (const std::uint64_t inode : item.files) {
    const CacheUsage::Stored& stored = usage.files.at(inode);
    any_linked = any_linked || stored.links_outside > 0;
    own += stored.holders == 1 ? 1 : 0;
    item.linked = item.linked || (stored.holders == 1 && stored.links_outside > 0);
  }
  item.linked = item.linked || (any_linked && own <= records_of_entry);
}

}  // namespace

std::uint64_t CacheUsage::size() const {
  return sum_of(std::views::values(files), &Stored::size);
}

std::uint64_t CacheUsage::size_of(const CacheItem& item) const {
  return sum_of(item.files, [&](std::uint64_t inode) { return files.at(inode).size; });
}

std::uint64_t CacheUsage::linked_size() const {
  return sum_of(std::views::values(files),
                [](const Stored& stored) { return stored.links_outside > 0 ? stored.size : 0; });
}

std::uint64_t CacheUsage::saved_size() const {
  return sum_of(std::views::values(files), [](const Stored& stored) {
    return stored.size * (std::max<std::size_t>(stored.holders, 1) - 1);
  });
}

CacheUsage survey_cache(const Path& root, CheckLevel level) {
  CacheUsage usage;
  for (const Path& top : list_folder(root)) {
    const std::string name = top.filename().string();
    // A link that leads nowhere is the user's too, as when a scratch disk is not mounted.
    if (!names::is_own_name("", name) || (is_link(top) && !is_folder(top))) {
      continue;
    }
    for (const Path& path : is_folder(top) ? list_folder(top) : std::vector{top}) {
      if (path == top || names::is_own_name(name, path.filename().string())) {
        usage.items.push_back(survey_item(path, name, usage));
      }
    }
  }
  Leases leases(root / names::leases);
  for (CacheItem& item : usage.items) {
    if (item.kind == Kind::build) {
      examine_build(item, usage, level);
    }
    if (item.kind != Kind::object) {
      item.in_use = !leases.try_seize(item.lease);
      leases.release(item.lease);
    }
  }
  return usage;
}

}  // namespace tfget::inline cache
