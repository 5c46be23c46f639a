#include "client/cache/entry.hpp"

#include <algorithm>
#include <mutex>

#include "client/cache/pool.hpp"
#include "client/env/copier.hpp"
#include "client/env/damage.hpp"
#include "schema/base/boot.hpp"
#include "schema/base/files.hpp"
#include "schema/base/parallel.hpp"

namespace tfget::inline cache {
namespace {

/// The boot in which the files were written, or `synced` once they are known to be on disk.
constexpr std::string_view boot_file = "boot";
constexpr std::string_view synced = "synced";

/// Nothing if a file is missing, or is not of its size. Links are only described, and have none.
template <class StampOf>
std::optional<Digest> state_of(const Manifest& manifest, StampOf stamp_of_file) {
  constexpr std::size_t files_for_a_thread = 1000;
  const auto& files = manifest.files;
  std::vector<std::optional<FileStamp>> stamps(files.size());
  parallel_for(
      files.size(),
      [&](std::size_t index) {
        if (files[index].link.empty()) {
          stamps[index] = stamp_of_file(files[index]);
        }
      },
      std::min(worker_count(), 1 + files.size() / files_for_a_thread));
  Sha256 hash;
  for (std::size_t index = 0; index < files.size(); ++index) {
    const auto& stamp = stamps[index];
    if (!files[index].link.empty()) {
      continue;
    }
    if (!stamp || !stamp->regular || stamp->size != files[index].size) {
      return std::nullopt;
    }
    hash.update(fmt::format("{} {} {}\n", files[index].sha256.hex(), stamp->mtime_ns,
                            stamp->executable.value_or(false)));
  }
  return hash.finish();
}

bool may_have_lost_power(const Path& entry) {
  const std::string boot =
      is_file(entry / boot_file) ? read_file(entry / boot_file, limits::kib) : "";
  return boot != synced && boot != boot_id();
}

void settle(const Path& entry) {
  if (is_writable(entry)) {
    // What was just read may have come from memory, as when containers each have a boot id.
    sync_file_system(entry);
    write_file(entry / boot_file, synced, FileMode::plain, Durability::casual);
  }
}

}  // namespace

bool has_its_contents(const Unpacked& unpacked) {
  ExpectedFiles files;
  for (const ManifestFile& file : unpacked.manifest.files) {
    if (file.link.empty()) {
      files.emplace((unpacked.folder / file.path).string(), file);
    }
  }
  return check_files(files).empty();
}

void seal_entry(const Path& entry, const Unpacked& unpacked, const Path& pool) {
  const std::string files = files_of_entry(entry).string() + "/";
  FilePool sharing(pool, entry);
  const auto state = state_of(unpacked.manifest, [&](const ManifestFile& file) {
    return sharing.share(files + file.path, file);
  });
  create_file(entry / manifest_file, unpacked.manifest_text);
  create_file(entry / boot_file, boot_id());
  create_file(entry / state_file, state.value_or(Digest()).hex());
}

void void_entry(const Path& entry) {
  discard(entry / state_file);
}

std::shared_ptr<Unpacked> open_entry(const Path& entry, const Digest& key, CheckLevel level) {
  try {
    const Digest state = Digest::parse(read_file(entry / state_file, limits::kib));
    auto unpacked = std::make_shared<Unpacked>(Unpacked{
        key, files_of_entry(entry), {}, read_file(entry / manifest_file, limits::manifest)});
    unpacked->manifest = Manifest::parse(unpacked->manifest_text, "a cached manifest");
    const std::string folder = unpacked->folder.string() + "/";
    const std::int64_t used = stamp_of(entry / state_file).value_or(FileStamp()).mtime_ns;
    std::mutex mutex;
    ExpectedFiles touched;
    if (state != state_of(unpacked->manifest, [&](const ManifestFile& file) {
          const auto stamp = stamp_of(folder + file.path);
          if (stamp && stamp->changed_ns >= used) {
            const std::scoped_lock lock(mutex);
            touched.emplace(folder + file.path, file);
          }
          return stamp;
        })) {
      return nullptr;
    }
    const bool doubtful = may_have_lost_power(entry);
    if (doubtful || level == CheckLevel::contents ? !has_its_contents(*unpacked)
                                                  : !check_files(touched).empty()) {
      void_entry(entry);
      return nullptr;
    }
    if (doubtful) {
      settle(entry);
    }
    return unpacked;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted) {
      throw;
    }
    return nullptr;
  }
}

void note_use(const Path& entry) {
  touch(entry / state_file);
}

Time last_use(const Path& entry) {
  return stamp_of(entry / state_file).value_or(FileStamp()).mtime_ns / 1'000'000'000;
}

}  // namespace tfget::inline cache
