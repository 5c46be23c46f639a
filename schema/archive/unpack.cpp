#include "schema/archive/unpack.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "schema/archive/record.hpp"
#include "schema/archive/relay.hpp"
#include "schema/base/encoding.hpp"
#include "schema/base/files.hpp"
#include "schema/base/parallel.hpp"

namespace tfget::inline archive {
namespace {

constexpr std::uint64_t worth_relaying = 48 * limits::mib;

/// The digest of each block of a stream whose length is known.
class BlockHasher {
 public:
  explicit BlockHasher(std::uint64_t size) : m_size(size) {}

  void update(std::string_view bytes) {
    while (!bytes.empty()) {
      const auto piece = bytes.substr(0, Manifest::block_size - m_done % Manifest::block_size);
      m_hash.update(piece);
      m_done += piece.size();
      bytes.remove_prefix(piece.size());
      if (m_done % Manifest::block_size == 0 || m_done == m_size) {
        m_blocks.push_back(m_hash.finish());
      }
    }
  }
  std::vector<Digest> finish() { return std::move(m_blocks); }

 private:
  std::uint64_t m_size;
  std::uint64_t m_done = 0;
  Sha256 m_hash;
  std::vector<Digest> m_blocks;
};

ManifestFile write_in_blocks(const ZipEntry& entry, File* file, Hashing hashing,
                             const std::function<void(const ByteSink&)>& produce) {
  BlockHasher blocks(entry.size);
  Sha256 whole;
  std::vector<ByteSink> sinks;
  if (hashing != Hashing::none) {
    sinks.emplace_back([&](std::string_view piece) { blocks.update(piece); });
  }
  if (hashing == Hashing::all) {
    sinks.emplace_back([&](std::string_view piece) { whole.update(piece); });
  }
  if (file != nullptr) {
    sinks.emplace_back([&](std::string_view piece) { file->write(piece); });
  }
  if (entry.size >= worth_relaying && worker_count() > 1) {
    Relay relay(std::move(sinks));
    produce([&](std::string_view piece) { relay.write(piece); });
    relay.finish();
  } else {
    produce([&](std::string_view piece) {
      for (const ByteSink& sink : sinks) {
        sink(piece);
      }
    });
  }
  return {entry.name, entry.is_executable(), entry.size,
          hashing == Hashing::all ? whole.finish() : Digest(), blocks.finish()};
}

bool confirms(const Zip& zip, const EarlyFile& early) {
  const auto facts = [](const ZipEntry& entry) {
    return std::tie(entry.header_offset, entry.name, entry.compressed_size, entry.size, entry.crc,
                    entry.method);
  };
  const auto listed = std::ranges::lower_bound(zip.entries(), early.entry.header_offset, {},
                                               &ZipEntry::header_offset);
  return listed != zip.entries().end() && facts(*listed) == facts(early.entry);
}

std::vector<std::string_view> file_names_of(const Zip& zip) {
  std::vector<std::string_view> names;
  for (const ZipEntry& entry : zip.entries()) {
    if (!entry.is_folder()) {
      names.emplace_back(entry.name);
    }
  }
  return names;
}

void make_folders(const std::vector<const ZipEntry*>& entries, const Path& folder) {
  std::set<std::string_view> parents;
  for (const ZipEntry* entry : entries) {
    parents.insert(std::string_view(entry->name).substr(0, entry->name.rfind('/') + 1));
  }
  for (const std::string_view parent : parents) {
    make_directories(folder / parent);
  }
}

ManifestFile unpack_entry(const Zip& zip, const ZipEntry& entry, const Path& folder,
                          Hashing hashing) {
  const auto produce = [&](const ByteSink& sink) { zip.extract(entry, sink); };
  if (folder.empty()) {
    return write_described(entry, nullptr, hashing, produce);
  }
  File file = File::create(folder / entry.name,
                           entry.is_executable() ? FileMode::executable : FileMode::plain);
  ManifestFile described = write_described(entry, &file, hashing, produce);
  file.close();
  return described;
}

/// Nothing unless `text` is a SHA-256 digest as RECORD writes them.
std::optional<Digest> recorded_digest(std::string_view text) {
  return consume(text, "sha256=") ? Digest::try_parse(to_hex(from_base64(text).value_or("")))
                                  : std::nullopt;
}

}  // namespace

ManifestFile write_described(const ZipEntry& entry, File* file, Hashing hashing,
                             const std::function<void(const ByteSink&)>& produce) {
  if (entry.size >= worth_relaying || hashing == Hashing::none ||
      (entry.size > Manifest::block_size && hashing == Hashing::once)) {
    return write_in_blocks(entry, file, hashing, produce);
  }
  FileHasher hasher;
  produce([&](std::string_view piece) {
    hasher.update(piece);
    if (file != nullptr) {
      file->write(piece);
    }
  });
  return hasher.finish(entry.name, entry.is_executable());
}

Manifest unpack_zip(const Zip& zip, const Path& folder, Hashing hashing,
                    std::vector<EarlyFile> early) {
  if (!folder.empty()) {
    check_file_names(file_names_of(zip));
  }
  if (!std::ranges::all_of(early, [&](const EarlyFile& file) { return confirms(zip, file); })) {
    early.clear();
    discard(folder);
  }
  std::ranges::sort(early, {}, [](const EarlyFile& file) { return file.entry.header_offset; });
  Manifest manifest;
  manifest.files.reserve(zip.entries().size());
  std::vector<const ZipEntry*> rest;
  auto next = early.begin();
  for (const ZipEntry& entry : zip.entries()) {
    if (next != early.end() && next->entry.header_offset == entry.header_offset) {
      manifest.files.emplace_back(std::move(next++->described)).executable = entry.is_executable();
    } else if (!entry.is_folder()) {
      rest.push_back(&entry);
    }
  }
  const std::size_t written = manifest.files.size();
  parallel_for(written, [&](std::size_t index) {
    if (manifest.files[index].executable) {
      make_executable(folder / manifest.files[index].path);
    }
  });
  if (!folder.empty()) {
    make_folders(rest, folder);
  }
  // One stream cannot be shared between cores, so the largest starts first.
  std::ranges::sort(rest, std::greater(), &ZipEntry::size);
  manifest.files.resize(written + rest.size());
  parallel_for(rest.size(), [&](std::size_t index) {
    manifest.files[written + index] = unpack_entry(zip, *rest[index], folder, hashing);
  });
  std::ranges::sort(manifest.files, {}, &ManifestFile::path);
  return manifest;
}

void complete_manifest(Manifest& manifest, const Wheel& wheel, const Path& folder,
                       const Digest& signed_manifest) {
  std::map<std::string, ManifestFile*> large;
  for (ManifestFile& file : manifest.files) {
    if (!file.blocks.empty()) {
      large[file.path] = &file;
    }
  }
  if (large.empty()) {
    return;
  }
  for (const RecordRow& row : parse_record(wheel.read_info("RECORD"))) {
    if (const auto file = large.find(row.path); file != large.end()) {
      file->second->sha256 = recorded_digest(row.hash).value_or(Digest());
    }
  }
  if (Digest::of(manifest.str()) == signed_manifest) {
    return;
  }
  parallel_for(manifest.files.size(), [&](std::size_t index) {
    if (ManifestFile& file = manifest.files[index]; !file.blocks.empty()) {
      file.sha256 = digest_of(File::open(folder / file.path));
    }
  });
}

}  // namespace tfget::inline archive
