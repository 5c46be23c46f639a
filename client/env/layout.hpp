#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/env/journal.hpp"
#include "client/host/python.hpp"
#include "registry/choose/candidate.hpp"
#include "schema/archive/wheel.hpp"

// Where a wheel's files go in an environment, and the files that installing it makes.

namespace tfget::inline env {

/// Both are in a package's .dist-info and its RECORD, so whoever uninstalls it removes them.
inline constexpr std::string_view receipt_name = "tfget-receipt.json";
inline constexpr std::string_view manifest_name = "tfget-manifest.json";

/// The name, in a package's .dist-info, of its spare copy of a file that others may hold too.
std::string spare_name(const Digest& sha256);

class Layout {
 public:
  explicit Layout(const Python& python);

  const Path& root() const { return m_root; }
  const std::string& interpreter() const { return m_interpreter; }
  const Path& folder(Scheme scheme) const { return m_folders.at(scheme); }
  /// The distinct folders that hold packages.
  std::vector<Path> package_folders() const;

  /// `root` is the scheme of the wheel's .dist-info.
  std::string target_of(std::string_view wheel_path, const std::string& project, Scheme root) const;

  /// Where a runtime's files go.
  Path runtime_folder(const std::string& name) const { return m_root / "lib/tfget" / name; }

  /// Whether `path`, which is normal, is inside the environment, with links among its folders
  /// followed. The environment's own folders, such as lib, may be links to anywhere.
  bool contains(std::string_view path) const;
  /// Whether it is the interpreter or its settings, which no package may replace or remove.
  bool is_reserved(std::string_view path) const;

 private:
  enum class Standing { outside, inside, yet_to_be_made };

  Standing standing_of(std::string_view folder) const;
  Path own_folder_holding(const Path& folder) const;

  Path m_root;
  Path m_work;
  std::string m_interpreter;
  std::map<Scheme, Path> m_folders;
  mutable std::map<std::string, Standing, std::less<>> m_standings;
};

/// Whether a file of this name among the scripts starts the interpreter or activates it.
bool is_interpreter_or_activator(std::string_view filename);

/// "tensorflow-1.12.0.dist-info".
std::string dist_info_of(const Manifest& manifest);
/// A file of a cached wheel's .dist-info; empty if it has none.
std::string read_wheel_info(const Unpacked& wheel, std::string_view name);

/// A wheel must be of the project and the version that its source lists.
void expect_identity(const Metadata& metadata, const Build& listed);

std::string launcher_for(const EntryPoint& point, const std::string& interpreter);

/// The text of direct_url.json, for what was named by its address.
std::string direct_url_json(const Candidate& candidate);
/// Whether `target` is a record that the installer writes itself, whatever the wheel holds there.
bool is_installers_own(std::string_view target, const Path& dist_info);

/// The bytecode that Python has written for those of `files` that are source.
std::vector<Path> bytecode_of(const Strings& files);
/// With each __pycache__ that is then empty.
void remove_bytecode_of(const Strings& files);
/// Removes `folder` and those under it, as far as they hold no file.
void remove_empty_folders(const Path& folder);

/// The modules to import to see that a package loads, from its paths under site-packages.
Strings modules_of(const Strings& paths, const std::string& project);

/// Where an environment keeps the Python that was provided for it.
Path interpreter_folder(const Path& environment);

}  // namespace tfget::inline env
