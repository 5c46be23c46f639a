#pragma once

#include <string>
#include <vector>

#include "schema/archive/zip.hpp"
#include "schema/base/path.hpp"
#include "schema/model/manifest.hpp"
#include "schema/model/metadata.hpp"
#include "schema/model/tag.hpp"

namespace tfget::inline archive {

/// The folders of an environment that a wheel can install into.
enum class Scheme { purelib, platlib, scripts, headers, data };

/// Where a wheel's file goes.
struct Placement {
  Scheme scheme;
  std::string path;  ///< Under the scheme's folder.
};

/// `root` is the scheme of files outside the wheel's .data folder.
Placement place_wheel_file(std::string_view path, Scheme root);

/// A console or GUI script: `name` runs `module:attribute`.
struct EntryPoint {
  std::string name;
  std::string module;
  std::string attribute;
  bool is_gui = false;
};

/// Refuses a name that would leave the scripts folder, and a target that is not a dotted name.
std::vector<EntryPoint> parse_entry_points(std::string_view text);

/// The text of a wheel's METADATA, touching as few bytes as can be.
std::string read_wheel_metadata(const Zip& zip);

/// A wheel whose structure has been checked: the zip's layout, every path, its metadata, its entry
/// points, and that RECORD names nothing outside it.
class Wheel {
 public:
  /// Python's own copy of pip has been patched in place, which left unlisted bytes in it.
  enum class Gaps { refused, allowed };

  /// Borrows `source`.
  explicit Wheel(const ByteSource& source, Gaps gaps = Gaps::refused);

  const Zip& zip() const { return m_zip; }
  /// "tensorflow-1.12.0.dist-info".
  const std::string& dist_info() const { return m_dist_info; }
  const Metadata& metadata() const { return m_metadata; }
  /// From its WHEEL file. Installers go by the file name's tag, where there is a valid one.
  const Tag& tag() const { return m_tag; }

  /// A file of its .dist-info folder; empty if there is none.
  std::string read_info(std::string_view name) const;

  /// Writes every file under `folder` at its path in the wheel, on all cores, and describes them.
  Manifest unpack(const Path& folder) const;
  /// The same description, with nothing written.
  Manifest manifest() const;

  /// A warning if RECORD is missing, incomplete or wrong, as it is in some real wheels; otherwise
  /// empty. The wheel's own digest is the authority.
  std::string record_warning(const Manifest& manifest) const;

 private:
  Zip m_zip;
  std::string m_dist_info;
  Metadata m_metadata;
  Tag m_tag;
};

}  // namespace tfget::inline archive
