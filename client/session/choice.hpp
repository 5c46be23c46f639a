#pragma once

#include <string>
#include <vector>

#include "client/plan/plan.hpp"
#include "client/session/session.hpp"

// The options that say what to choose, shared by several commands.

namespace tfget::inline session {

struct ChoiceOptions {
  Strings specs;
  Strings editables;
  Strings requirement_files;
  Strings constraint_files;
  std::string device;
  std::string build;
  std::string sha256;
  std::string exclude_newer;
  Strings ignored;
  bool require_signed = false;
  bool prereleases = false;
  bool no_dependencies = false;
  Strings runtime_files;
  bool no_runtime = false;
  /// What a C library must export.
  Strings symbols;
  std::string layout;
  /// Whether the projects that are named by their directories are left out, but not what they need.
  bool only_dependencies = false;
  /// Where an editable checkout is kept. Without it, such a checkout is not editable.
  Path checkouts;
  /// Of a lock or a pyproject.toml.
  Strings extras;
  Strings groups;
  bool without_dev = false;
  bool without_default_groups = false;
  /// Whether a checkout or a source directory is left out with a warning, and not refused.
  bool leaves_out_sources = false;
};

/// Those options, with the files that they and pip's settings name.
struct UserRequirements {
  ChoiceOptions options;
  /// With a lock, only what pip's settings say.
  RequirementsFile file;

  static UserRequirements read(ChoiceOptions options, const Config& config);
  /// Says which settings change what the user asked for.
  void note_settings(const Config& config) const;
  /// Checks them, and fetches any file or URL that they name for `markers`. The backend of a
  /// project that does not state its metadata is run in `context`.
  Request request(Session& session, const MarkerEnvironment& markers,
                  const BuildContext& context) const;
};

std::set<Cause> parse_causes(const Strings& names);

}  // namespace tfget::inline session
