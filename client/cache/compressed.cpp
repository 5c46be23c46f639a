#include "client/cache/compressed.hpp"

#include "client/env/copier.hpp"
#include "schema/archive/pack/reader.hpp"
#include "schema/archive/unpack.hpp"
#include "schema/base/files.hpp"

namespace tfget::inline cache {
namespace {

Path compressed_path(const Path& entry, Compression form) {
  return entry / (form == Compression::pack ? "pack" : "wheel");
}

/// Without a `folder` it only checks. A damaged file is an integrity Error.
void check_and_expand(const Path& entry, const Digest& key, const std::optional<Path>& folder) {
  if (const Path path = compressed_path(entry, Compression::pack); is_file(path)) {
    const File pack = File::open(path);
    read_pack(pack, {pack.size(), key, size_of(entry / manifest_file)}, folder);
    return;
  }
  const File file = File::open(compressed_path(entry, Compression::wheel));
  expect_digest("a cached wheel", key, digest_of(file));
  if (folder) {
    unpack_zip(Wheel(file, Wheel::Gaps::allowed).zip(), *folder, Hashing::none);
  }
}

std::optional<Manifest> sound_manifest(const Path& entry) {
  const bool has_files = is_file(entry / state_file) && is_file(entry / manifest_file) &&
                         (is_file(compressed_path(entry, Compression::wheel)) ||
                          is_file(compressed_path(entry, Compression::pack)));
  const std::string text = has_files ? read_file(entry / manifest_file, limits::manifest) : "";
  return has_files && read_file(entry / state_file, limits::kib) == Digest::of(text).hex()
             ? std::optional(Manifest::parse(text, "a cached manifest"))
             : std::nullopt;
}

std::optional<Manifest> checked_manifest(const Path& entry, const Digest& key,
                                         const std::optional<Path>& folder) {
  try {
    auto manifest = sound_manifest(entry);
    if (manifest) {
      check_and_expand(entry, key, folder);
    }
    return manifest;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::integrity) {
      throw;
    }
    void_entry(entry);
    return std::nullopt;
  }
}

}  // namespace

void keep_compressed(const Path& entry, const CompressedFile& file,
                     std::string_view manifest_text) {
  discard(entry);
  make_directories(entry);
  link_or_copy(file.path, compressed_path(entry, file.form));
  create_file(entry / manifest_file, manifest_text);
  create_file(entry / state_file, Digest::of(manifest_text).hex());
}

std::optional<Manifest> compressed_manifest(const Path& entry, const Digest& key,
                                            CheckLevel level) {
  return unless_error([&] {
           return level == CheckLevel::contents ? checked_manifest(entry, key, std::nullopt)
                                                : sound_manifest(entry);
         })
      .value_or(std::nullopt);
}

std::optional<Manifest> expand_compressed(const Path& entry, const Digest& key,
                                          const Path& folder) {
  return checked_manifest(entry, key, folder);
}

}  // namespace tfget::inline cache
