#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "client/config/index_options.hpp"
#include "registry/net/pip_settings.hpp"
#include "schema/base/digest.hpp"
#include "schema/base/hashes.hpp"

namespace tfget::inline config {

/// One requirement, file or URL, as it was written.
struct SpecLine {
  std::string text;
  std::string place;  ///< "requirements.txt:3"; empty on the command line.
  std::set<Digest> hashes;
  bool only_limits = false;  ///< From a constraints file.
  /// Its SHA-384s and SHA-512s, if it has no SHA-256. As in pip, a file must match one hash.
  Hashes other_hashes;
  bool is_editable = false;
  /// It names a project of which only the dependencies are wanted.
  bool only_dependencies = false;
  /// It is a conda package, which is taken only if an index has a like project.
  bool is_condas = false;
  /// The pyproject.toml that has it, and may say where it comes from.
  Path project_file;

  /// For what follows -e, which is a place even if it reads as a name.
  static SpecLine editable(const std::string& text, std::string place = {});
};

/// Gives the text of a file that is named by an http or https URL.
using TextFetcher = std::function<std::string(const Url&)>;

/// What requirements files ask for, on top of the settings of pip's that limit an install.
struct RequirementsFile {
  std::vector<SpecLine> specs;
  /// The directories of the projects that they name or come from.
  std::vector<Path> projects;
  IndexOptions indexes;
  FileLimits limits;
  bool prereleases = false;
  bool no_dependencies = false;
  /// By the option, and whether any one hash stands for that option, as it does in pip.
  bool require_hashes = false;
  bool hashes_are_contagious = true;
  /// The lines that were passed over, and why.
  Strings warnings;
  /// The Pythons that an environment.yml allows, and its name.
  std::string requires_python;
  std::string python_limited_by;
  /// Those of pip's settings that limit this install, by where they are set.
  Strings limiting_settings;

  /// Comes before any file.
  void obey(const PipSettings& pip, const TextFetcher& fetch);
  /// Adds what the file at a path or a URL says, following its `-r` and `-c` lines.
  void read(const std::string& location, const TextFetcher& fetch, bool only_limits = false,
            int depth = 0);
  /// As pip's --group: NAME, or FILE:NAME. `project_file` is for the first.
  void read_group(const std::string& text, const Path& project_file);
  bool needs_hashes() const;
};

/// Whether a file given to -r is a project's pyproject.toml, setup.py or setup.cfg.
bool is_project_file(const Path& path);

/// A URL or a path as pip takes it, which may be `file:RELATIVE` or start with `~`.
Url pip_location(std::string_view text);

}  // namespace tfget::inline config
