#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/env/hook.hpp"
#include "registry/choose/candidate.hpp"
#include "schema/compat/judge.hpp"

namespace tfget::inline env {

/// What tfget knew when it installed a package: enough to verify it with no network.
struct Receipt {
  Build build;
  std::string filename;
  Digest sha256;
  std::string trust;  ///< As Candidate::trust gives it.
  Origin origin = Origin::index;
  /// The registry or the file. It never holds credentials.
  std::string location;
  /// Whether only a lock named that registry, which then is not one that the user's token is for.
  bool from_lock = false;
  /// For source that the user named, the text of its direct_url.json.
  std::string direct_url;

  struct Signature {
    std::string publisher;
    PublicKey key;
    Json envelope;
    Digest root;  ///< The registry's pinned root.
  };
  std::optional<Signature> signature;
  /// It was installed from metadata that had expired, under a grace of so many days.
  struct Grace {
    Time expired = 0;
    int days = 0;

    Json to_json() const;
  };
  std::optional<Grace> grace;
  /// What its registry last said of its deletion or its signer's revocation; empty if nothing.
  std::string revoked;

  Digest manifest_sha256;
  /// The files that installing made or rewrote, by their path from the environment's root.
  std::vector<ManifestFile> generated;

  /// As in Step.
  std::map<std::string, std::string> borrowed;
  Preload preload;
  bool requested = false;
  std::set<std::string> extras;
  Device device = Device::cpu;
  std::set<Cause> ignored;
  Time installed = 0;
  /// The boot in which its files were written; empty once they are known to be on disk.
  std::string boot;
  /// When its source last showed whether it is yanked, and the reason if it was.
  std::optional<Time> yanks_checked;
  std::optional<std::string> yanked;
  /// It was yanked before it was installed, so the user knows.
  bool yank_accepted = false;

  /// "passed", "failed" or "not run", and what ran where.
  std::string smoke = "not run";
  std::string smoke_summary;
  bool gpu_untested = false;

  static Receipt read(const Path& path);
  static Receipt from_json(const JsonView& json);
  Json to_json() const;
};

inline bool is_conda_project(const Receipt& receipt) {
  return receipt.origin == Origin::conda && receipt.build.kind == ArtifactKind::wheel;
}

}  // namespace tfget::inline env
