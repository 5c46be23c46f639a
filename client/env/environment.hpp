#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/env/history.hpp"
#include "client/env/layout.hpp"
#include "client/env/receipt.hpp"
#include "client/plan/plan.hpp"
#include "registry/choose/project_source.hpp"

namespace tfget::inline env {

/// By absolute path.
using ExpectedFiles = std::map<std::string, ManifestFile>;

/// A file in a package's RECORD or the like. Its path is absolute, and has not been checked.
struct ListedFile {
  std::string path;
  std::optional<Digest> sha256;
};

/// A package in an environment, whoever put it there.
struct Installed {
  Metadata metadata;
  Path info;  ///< Its .dist-info or .egg-info.
  std::optional<Receipt> receipt;
  /// Why its receipt cannot be read; empty if it can, or if it has none.
  std::string receipt_problem;
  /// One of its files that is gone, once `Environment::look_for_files` has found that.
  std::string missing_file;

  std::string title() const { return metadata.title(); }
  /// Whether tfget installed it, even if its receipt can no longer be read.
  bool is_tfgets() const { return receipt || !receipt_problem.empty(); }
  bool is_runtime() const { return receipt && receipt->build.kind == ArtifactKind::runtime; }
  /// Whether tfget brought it in a conda package. Its files are checked as that package's.
  bool is_from_conda() const { return receipt && is_conda_project(*receipt); }
  /// Its Build or, without a receipt, one that has its name, its version and its libraries.
  Build as_supplier() const;
  /// Its RECORD, or what stands for that in an .egg-info. It may be missing.
  Path list_file() const;
  /// Nothing if it has no list.
  std::optional<std::vector<ListedFile>> listed() const;
  /// The paths alone.
  Strings files() const;
  /// Those of them under site-packages, relative to it.
  Strings paths_in_site() const;
  /// What its direct_url.json says; nothing if it has none that can be read.
  std::optional<ProjectSource> source() const;
  /// What its receipt and manifest say each file should be. If the manifest is not the one in the
  /// receipt, then only the files that installing made, the manifest among them.
  ExpectedFiles expected_files(const Layout& layout) const;
  /// The manifest that is stored with it; nothing unless that is the one in its receipt.
  std::optional<Manifest> manifest() const;
  /// Sets its receipt, and its name and version from that, or else `receipt_problem`.
  void read_receipt();
  void save_receipt() const;
};

/// An installed package, as planning sees it.
CandidatePtr as_candidate(const Installed& package);

bool is_condas(const Candidate& installed);
/// Whether it was installed from a file, a checkout or conda, so that an index's build of its
/// project would not be the same thing.
bool is_irreplaceable(const Candidate& installed);

/// The packages whose records are directly in `folder`.
std::vector<Installed> packages_in(const Path& folder);

/// A Python environment as it was when this was made.
class Environment {
 public:
  explicit Environment(Python python, const CheckHistory& history = {});

  /// Sets each package's `missing_file`, and `last_written`.
  void look_for_files();
  /// The time of the newest file that a package lists, in nanoseconds.
  std::int64_t last_written() const { return m_last_written; }

  const Python& python() const { return m_python; }
  const Layout& layout() const { return m_layout; }
  /// By name.
  const std::vector<Installed>& installed() const { return m_installed; }
  std::vector<const Installed*> packages() const;
  /// Its `external_packages`, which are looked for when first asked for.
  const std::vector<Installed>& external() const;
  /// Whether a package came with the environment's provided Python, and is in its directory.
  bool is_in_base(const Installed& package) const;
  /// Its own packages, and then those in its base that none of them hides.
  std::vector<const Installed*> with_base_packages() const;
  /// Its own packages, and then all the external ones.
  std::vector<const Installed*> importable() const;
  /// "did you mean ...?" if `name` is close to that of a package here.
  std::string spelling_hint_for(const std::string& name) const;
  /// All of `name`'s family that are installed.
  std::vector<const Installed*> family_members(const std::string& name) const;

  /// The projects that are installed and the shared libraries that they hold.
  Provides provides() const;
  /// What planning needs to know of it.
  TargetEnv env(std::vector<Host> hosts) const;

 private:
  Python m_python;
  Layout m_layout;
  std::vector<Installed> m_installed;
  mutable std::optional<std::vector<Installed>> m_external;
  std::int64_t m_last_written = 0;
};

}  // namespace tfget::inline env
