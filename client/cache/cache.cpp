#include "client/cache/cache.hpp"

#include "client/cache/entry.hpp"
#include "client/env/copier.hpp"
#include "registry/inspect/inspect.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/trace.hpp"

namespace tfget::inline cache {

namespace names = cache_layout;

namespace {

void check_names_of(const Manifest& manifest) {
  check_file_names(
      mapped(manifest.files, [](const ManifestFile& file) { return std::string_view(file.path); }));
}

}  // namespace

Cache::~Cache() {
  if (has_workspace()) {
    discard(m_workspace);
  }
}

bool Cache::clones_into(const Path& folder) const {
  const std::string name = ".tmp-" + random_hex(8);
  const Path probe = this->folder(names::drafts) / name;
  const bool clones = unless_error([&] {
                        make_directories(probe.parent_path());
                        create_file(probe, name);
                        return try_reflink(probe, folder / name, false);
                      }).value_or(false);
  discard(probe);
  discard(folder / name);
  return clones;
}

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
  Path path = has_workspace() ? m_workspace / (key.hex() + ".draft") : leased(names::drafts, key);
  discard(path);
  return path;
}

std::shared_ptr<Unpacked> Cache::find(const Digest& sha256) const {
  if (const std::scoped_lock lock(m_mutex); m_in_workspace.contains(sha256)) {
    return m_in_workspace.at(sha256);
  }
  const Path entry = leased(names::entries, sha256);
  auto unpacked = open_entry(entry, sha256, CheckLevel::usual);
  if (unpacked) {
    note_use(entry);
  } else {
    unpacked = expand(sha256);
  }
  trace(fmt::format("the cache {} {}", unpacked ? "has" : "lacks", sha256.short_hex()));
  return unpacked;
}

std::shared_ptr<Unpacked> Cache::expand(const Digest& sha256) const {
  const Path entry = leased(names::archives, sha256);
  if (!stamp_of(entry)) {
    return nullptr;
  }
  const Path draft = draft_path(sha256);
  auto manifest = expand_compressed(entry, sha256, draft);
  if (!manifest) {
    discard(draft);
    return nullptr;
  }
  note_use(entry);
  if (!has_workspace()) {
    return store(sha256, [&](const Path&) { return std::move(*manifest); }, draft);
  }
  move_path(draft, m_workspace / sha256.hex());
  return hold(sha256, std::move(*manifest));
}

std::shared_ptr<Unpacked> Cache::hold(const Digest& sha256, Manifest manifest) const {
  auto unpacked = std::make_shared<Unpacked>(Unpacked{
      .sha256 = sha256, .folder = m_workspace / sha256.hex(), .manifest = std::move(manifest)});
  unpacked->manifest_text = unpacked->manifest.str();
  unpacked->is_disposable = true;
  const std::scoped_lock lock(m_mutex);
  return m_in_workspace[sha256] = std::move(unpacked);
}

std::shared_ptr<Unpacked> Cache::store(const Digest& sha256,
                                       const std::function<Manifest(const Path&)>& unpack,
                                       const Path& draft, const CompressedFile& origin) const {
  if (!has_workspace()) {
    return store(sha256, unpack, draft);
  }
  const Path files = m_workspace / sha256.hex();
  discard(files);
  make_directories(m_workspace);
  if (is_folder(draft)) {
    move_path(draft, files);
  }
  Manifest manifest = unpack(files);
  check_names_of(manifest);
  auto unpacked = hold(sha256, std::move(manifest));
  keep_compressed(leased(names::archives, sha256), origin, unpacked->manifest_text);
  return unpacked;
}

void Cache::refill(const Unpacked& unpacked) const {
  discard(unpacked.folder);
  if (!expand_compressed(leased(names::archives, unpacked.sha256), unpacked.sha256,
                         unpacked.folder)) {
    fail(ErrorKind::failure, "{} left the cache during the install", unpacked.sha256.short_hex());
  }
}

std::optional<Manifest> Cache::manifest_of(const Digest& sha256) const {
  for (const std::string_view form : {names::entries, names::archives}) {
    if (const Path path = m_root / form / sha256.hex() / manifest_file; is_file(path)) {
      return unless_error(
          [&] { return Manifest::parse(read_file(path, limits::manifest), path.string()); });
    }
  }
  return std::nullopt;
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
    check_names_of(unpacked->manifest);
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
