#pragma once

#include <string>
#include <vector>

#include "registry/net/fetcher.hpp"
#include "registry/publish/registry.hpp"
#include "schema/model/requirement.hpp"

namespace tfget::inline server {

struct ImportOptions {
  Url source;
  /// With none, every project.
  std::vector<Requirement> specs;
  UpstreamUse upstream = UpstreamUse::unasked;
  bool makes_packs = true;
  bool allows_secrets = false;
  /// Lists what would be fetched, and fetches nothing.
  bool dry_run = false;
};

struct ImportedFile {
  enum class Status { imported, present, refused, wanted };

  std::string filename;
  std::string origin;
  std::optional<Digest> sha256;
  std::optional<std::uint64_t> size;
  Status status = Status::wanted;
  /// Why it was refused, or what to know of it.
  std::string note;
};

/// "imported", "already there" and so on.
std::string_view to_string(ImportedFile::Status status);

/// Brings in the files of an index, a page of links, a release listing or a directory, each
/// inspected and then signed by the registry. Readers see all of them at one moment. A file that is
/// missing or wrong is refused alone. Any other failure lists nothing, and the same call then goes
/// on with what was fetched.
std::vector<ImportedFile> import_files(Registry& registry, const ImportOptions& options,
                                       Fetcher& fetcher);

}  // namespace tfget::inline server
