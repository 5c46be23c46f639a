#pragma once

#include <string>
#include <vector>

#include "client/env/environment.hpp"
#include "client/prefix/placement.hpp"

namespace tfget::inline prefix {

/// Holds a folder for each library and runtime, with its receipt, its manifest and its
/// PrefixPlacement.
inline constexpr std::string_view records_folder = ".tfget-receipts";
inline constexpr std::string_view placement_name = "tfget-files.json";

/// A library or a runtime that tfget put in a prefix.
struct PrefixPackage : Installed {
  PrefixPlacement placement;

  /// The name of its records' folder. A library's is its short name.
  std::string key() const { return info.filename().string(); }
  bool is_library() const { return !contains(key(), "@"); }
};

/// What each of `files` should be, under `root`. One that `manifest` does not list is left out.
ExpectedFiles describe_files(const Path& root, const PlacedFiles& files, const Manifest& manifest);

/// A folder that holds C libraries, and perhaps much else, as it was when this was made.
class Prefix {
 public:
  /// It need not exist.
  explicit Prefix(Path root);

  const Path& root() const { return m_root; }
  const std::vector<PrefixPackage>& packages() const { return m_packages; }
  /// Null if there is none.
  const PrefixPackage* find(const std::string& key) const;
  /// The library that `project` would replace; null if there is none.
  const PrefixPackage* library_for(const std::string& project) const;
  /// Whether a package here has the file at `path`, from the root.
  bool has_placed(const std::string& path) const;
  /// `library`, and then its runtimes.
  std::vector<const PrefixPackage*> with_runtimes(const PrefixPackage& library) const;

  /// Its manifest among them. If that is not the receipt's, the artifact's files are left out.
  ExpectedFiles expected_files(const PrefixPackage& package) const;

  /// What a library in `folder` has beside it: the packages there and the files that are not
  /// tfget's, but not `leaving` nor the runtimes that only it uses.
  Provides provides(const std::string& folder, const PrefixPackage* leaving = nullptr) const;
  /// What all of its libraries have.
  Provides provides() const;

 private:
  void add_provides(const std::string& folder, const PrefixPackage* leaving,
                    Provides& provides) const;

  Path m_root;
  std::vector<PrefixPackage> m_packages;
};

/// The folder of a library's entry, as in LibraryPlace.
std::string library_folder(const PrefixPackage& library);

}  // namespace tfget::inline prefix
