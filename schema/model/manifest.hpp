#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "schema/base/digest.hpp"
#include "schema/base/error.hpp"
#include "schema/base/limits.hpp"

namespace tfget::inline model {

/// Refuses a path that could leave the folder it is unpacked in, on any system: an absolute one,
/// a drive letter, a backslash, a control character, or an empty, `.` or `..` segment.
void check_archive_path(std::string_view path);

struct ManifestFile {
  std::string path;  ///< Inside the artifact.
  bool executable = false;
  std::uint64_t size = 0;
  Digest sha256;
  /// For a file larger than one block, the digest of each, so that many cores can check it.
  std::vector<Digest> blocks;
  /// For a symbolic link in a library archive, its target; otherwise empty.
  std::string link;
};

/// Every file of an artifact, sorted by path. The same artifact always gives the same text.
struct Manifest {
  static constexpr std::uint64_t block_size = 8 * limits::mib;

  std::vector<ManifestFile> files;

  static Manifest parse(std::string_view text, std::string_view what);
  std::string str() const;

 private:
  /// Nothing unless `text` is just as `str` writes it, with no link and no escape.
  static std::optional<Manifest> try_parse_plain(std::string_view text);
};

/// Describes a file from its bytes as they pass.
class FileHasher {
 public:
  void update(std::string_view bytes);
  ManifestFile finish(std::string path, bool executable);

 private:
  Sha256 m_whole;
  Sha256 m_block;
  ManifestFile m_file;
};

}  // namespace tfget::inline model
