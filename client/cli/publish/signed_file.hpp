#pragma once

#include "client/cli/admin/place.hpp"
#include "registry/inspect/artifact.hpp"
#include "schema/base/files.hpp"

namespace tfget::inline cli {

// What `publish` does with a file before any registry sees it.

struct PublishOptions {
  Strings files;
  std::string key;
  std::string state;
  ArtifactHints hints;
  std::string smoke;
  Strings needs;
  Strings waived;
  std::string reason;
  bool test = false;
  Overrides overrides;
  HidingOptions hiding;
  bool no_pack = false;
  bool allow_secrets = false;
};

/// The files and URLs that were named, with each directory replaced by the builds in it.
std::vector<Url> files_to_publish(const PublishOptions& options);

/// A file, and all that its publisher says of it.
struct SignedFile {
  /// It holds a download, and the pack.
  TempDir scratch;
  Artifact artifact;
  File file;
  std::string manifest;
  SignedStatement signed_statement;
  Overrides overrides;
  Strings lines_so_far;

  const Statement& statement() const { return signed_statement.statement(); }
  Path pack() const { return scratch.path() / "pack"; }
};

/// Fetches it if need be, inspects it and signs it. A secret in it is a usage Error.
SignedFile sign_file(const Config& config, const PublishOptions& options, const Url& url,
                     const PrivateKey& key);

}  // namespace tfget::inline cli
