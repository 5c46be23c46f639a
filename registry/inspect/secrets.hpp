#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "registry/inspect/artifact.hpp"

namespace tfget::inline inspect {

/// A file inside a wheel or a source archive that should not leave its maker's machine.
struct PackedSecret {
  std::string file;
  std::string what;  ///< "a private key" and so on.
  /// Whether it may be harmless: settings with no telling name, or a file among tests or examples.
  bool is_doubtful = false;

  /// It never quotes the secret.
  std::string text() const { return fmt::format("{} holds {}", file, what); }
};

/// What `content` holds; empty if nothing.
std::string secret_in(std::string_view path, std::string_view content);

/// Looks at the files of up to 1 MiB in a wheel or a source archive.
std::vector<PackedSecret> secrets_in(const Artifact& artifact);

}  // namespace tfget::inline inspect
