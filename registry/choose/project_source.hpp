#pragma once

#include "registry/choose/candidate.hpp"

namespace tfget::inline choose {

/// Source that the user named, as PEP 610 describes it.
struct ProjectSource {
  enum class Kind { archive, directory, git };

  Kind kind = Kind::archive;
  /// A checkout's may have any scheme that Git knows, and credentials.
  std::string url;
  std::string subdirectory;
  bool is_editable = false;
  /// The branch, tag or commit that was asked for, and the commit that it stands for.
  std::string revision;
  std::string commit;

  /// Nothing unless `location` starts as git+https:// does. Another system's is a usage Error.
  static std::optional<ProjectSource> of_checkout(std::string_view location);
  /// From the text of a direct_url.json.
  static ProjectSource from_json(const JsonView& json);

  std::string recorded_url() const;
  /// As a requirement names it, without credentials. With `is_exact`, by its commit.
  std::string str(bool is_exact = false) const;
  /// For direct_url.json. `sha256` is an archive's.
  Json to_json(const Digest& sha256) const;
  /// What stands for the digest of a checkout or a directory.
  Digest identity() const;
};

/// The value of `key` in a fragment such as "egg=demo&subdirectory=python".
std::string fragment_value(std::string_view fragment, std::string_view key);

/// Whether it is a checkout or a directory.
bool is_source_tree(const Candidate& candidate);
bool is_source_directory(const Candidate& candidate);

/// Of which only the name is known, and perhaps the version. `file` is an archive's.
Candidate candidate_from(ProjectSource source, const std::string& name,
                         const std::optional<Version>& version, IndexFile file = {});

}  // namespace tfget::inline choose
