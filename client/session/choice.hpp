#pragma once

#include <string>
#include <vector>

#include "client/session/session.hpp"

// The options that say what to choose, shared by several commands.

namespace tfget {

struct ChoiceOptions {
  Strings specs;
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
  /// Of a lock.
  Strings extras;
  Strings groups;

  /// Reads and checks them, and fetches any file or URL that they name for `markers`.
  Request request(Session& session, const MarkerEnvironment& markers) const;
};

std::set<Cause> parse_causes(const Strings& names);

}  // namespace tfget
