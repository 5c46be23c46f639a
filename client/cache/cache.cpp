#include "client/cache/cache.hpp"

#include "client/cache/entry.hpp"
#include "registry/inspect/inspect.hpp"
#include "schema/base/files.hpp"
#include "schema/base/trace.hpp"

namespace tfget::inline cache {

namespace names = cache_layout;

Path Cache::leased(std::string_view name, const Digest& key) const {
  m_leases.share(key);
  return m_root / name / key.hex();
}

Path Cache::folder(std::string_view name) const {
  m_leases.share(names::general_lease);
  return m_root / name;
}

FileLock Cache::lock(const Digest& sha256, Reporter& reporter) const {
  return FileLock(lock_path(sha256), [&] {
    reporter.note("waiting for another tfget that is fetching the same file");
  });
}

Path Cache::download_path(const Digest& key) const {
  make_directories(m_root / names::downloads);
  return leased(names::downloads, key) += ".part";
}

Path Cache::draft_path(const Digest& key) const {
  Path path = leased(names::drafts, key);
  discard(path);
  return path;
}

std::shared_ptr<Unpacked> Cache::find(const Digest& sha256) const {
  const Path entry = leased(names::entries, sha256);
  auto unpacked = open_entry(entry, sha256, CheckLevel::usual);
  trace(fmt::format("the cache {} {}", unpacked ? "has" : "lacks", sha256.short_hex()));
  if (unpacked) {
    note_use(entry);
  }
  return unpacked;
}

std::shared_ptr<Unpacked> Cache::store(const Digest& sha256,
                                       const std::function<Manifest(const Path&)>& unpack,
                                       const Path& draft) const {
  const Path entry = leased(names::entries, sha256);
  auto unpacked = std::make_shared<Unpacked>(Unpacked{sha256, files_of_entry(entry)});
  evict(sha256);
  try {
    make_directories(entry);
    if (is_folder(draft)) {
      move_path(draft, unpacked->folder);
    }
    unpacked->manifest = unpack(unpacked->folder);
    std::vector<std::string_view> paths;
    for (const ManifestFile& file : unpacked->manifest.files) {
      paths.emplace_back(file.path);
    }
    check_file_names(paths);
    unpacked->manifest_text = unpacked->manifest.str();
    seal_entry(entry, *unpacked, m_root / names::pool);
  } catch (...) {
    evict(sha256);
    throw;
  }
  return unpacked;
}

void Cache::evict(const Digest& sha256) const {
  const Path entry = leased(names::entries, sha256);
  void_entry(entry);
  discard_in_use(entry, [&](const Path& file) { names::move_to_trash(m_root, file); });
}

std::optional<Build> Cache::reading(const Digest& sha256) const {
  if (!is_file(reading_path(sha256))) {
    return std::nullopt;
  }
  try {
    const Json json = read_json(reading_path(sha256));
    Build build = Build::from_json(json.view());
    return build.inspector == inspector_version ? std::optional(std::move(build)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void Cache::remember(const Digest& sha256, const Build& build) const {
  m_leases.share(sha256);
  write_file(reading_path(sha256), build.to_json().dump(), FileMode::plain, Durability::casual);
}

}  // namespace tfget::inline cache
