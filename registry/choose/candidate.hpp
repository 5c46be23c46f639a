#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "registry/choose/flavour.hpp"
#include "registry/read/index_page.hpp"
#include "registry/read/registry_reader.hpp"
#include "schema/base/file.hpp"
#include "schema/model/manifest.hpp"
#include "schema/model/requirement.hpp"
#include "schema/model/variant.hpp"
#include "schema/trust/index.hpp"

namespace tfget::inline choose {

enum class Origin { registry, index, direct, installed, conda, vendor };
inline constexpr std::array<std::string_view, 6> origin_names{"registry",  "index", "direct",
                                                              "installed", "conda", "vendor"};
inline std::string_view to_string(Origin origin) {
  return origin_names.at(static_cast<std::size_t>(origin));
}

/// The name under which a mirror's administrator signs an index's files; a later key has a suffix.
inline constexpr std::string_view mirror_publisher = "mirror";
inline bool is_mirror_publisher(std::string_view name) {
  return name == mirror_publisher || name.starts_with("mirror.");
}

/// How far a candidate's Build can be relied on.
enum class Knowledge {
  name,       ///< Only what its file name says.
  label,      ///< What a local version such as +cu126 says.
  series,     ///< The catalogue's row for another patch of its minor, which is only likely to hold.
  catalogue,  ///< The catalogue's row for its release.
  release,    ///< Read from another wheel of its release.
  read,       ///< Read from the binary, here or by its publisher.
};

/// A verified wheel in the cache.
struct Unpacked {
  Digest sha256;
  Path folder;
  Manifest manifest;
  /// As its publisher signed it, if one did.
  std::string manifest_text;
  /// Whether `folder` is this run's own, so that an install may move the files out of it.
  bool is_disposable = false;
};

struct ProjectSource;
struct Candidate;
using CandidatePtr = std::shared_ptr<const Candidate>;

/// One way to satisfy a requirement. It never changes once it is shared: what is learned of a file
/// is a further Candidate with the same `id`.
struct Candidate {
  Origin origin = Origin::index;
  Build build;
  Knowledge knowledge = Knowledge::name;
  bool dependencies_known = false;
  /// Its name, address, digest, date and yank, whatever its origin.
  IndexFile file;
  bool index_gave_digest = false;
  /// A lock has its digest but not its manifest's, and a pack can show only the second.
  bool avoids_pack = false;
  std::string installed_trust;             ///< From its receipt, if it has one.
  std::set<std::string> installed_extras;  ///< Likewise.
  Path installed_info;                     ///< Its .dist-info, if it is installed.
  /// Whether it has to be built, as a checkout and a directory have too.
  bool is_sdist = false;
  /// For source that the user named.
  std::shared_ptr<const ProjectSource> source;
  /// Only building such source may tell its version.
  bool lacks_version = false;
  /// The framework that its build imports, and whether the build can do without. The first is set
  /// once its source has been looked at.
  std::optional<Requirement> builds_with;
  bool may_build_alone = false;
  /// Once it is built: the wheel, and the digest or title of the framework that it was built with.
  Path built_wheel;
  std::string built_with;
  /// Whether it is from its maker's own index, which the user did not name.
  bool is_from_vendor = false;
  std::string build_tag;
  /// Null for most. Where a maker's flavours share a file name, each is a variant of no properties.
  std::shared_ptr<const Variant> variant;

  const RegistryReader* registry = nullptr;
  std::string registry_name;
  std::optional<ListedBuild> listed;

  std::shared_ptr<const Unpacked> unpacked;
  /// Whether its listing gives a size that makes it cheap to read.
  bool is_small = false;
  /// Why it is of no use to any request, such as a revoked signer; empty if it may be.
  std::string defect;
  /// The file as its source lists it; null if this is that.
  CandidatePtr as_listed;

  const Candidate* id() const { return as_listed ? as_listed.get() : this; }

  /// Takes the inspector's reading. A wheel keeps the tag of its file name, as installers go by
  /// that, and its flavour, which some makers add only there.
  void learn(Build reading);

  std::string variant_label() const { return variant ? variant->label : ""; }
  /// By its version, or else by its variant's label.
  std::optional<Flavour> flavour() const;

  /// Whether it is source that must be compiled against a framework.
  bool compiles_extension() const { return builds_with && !may_build_alone; }

  /// Whether it is an index's file, read there or from a mirror. Both are chosen by the same rules.
  bool is_of_index() const {
    return origin == Origin::index || (listed && is_mirror_publisher(listed->listing.publisher));
  }
  /// Whether someone published it to a registry as a build of their own.
  bool is_curated() const { return listed && !is_of_index(); }

  /// "signed", "hash-checked", "unsigned" or "built".
  std::string trust() const {
    if (origin == Origin::installed) {
      return installed_trust;
    }
    if (is_sdist) {
      return "built";
    }
    if (listed) {
      return "signed";
    }
    return index_gave_digest ? "hash-checked" : "unsigned";
  }
};

CandidatePtr shared(Candidate candidate);
/// A copy with the same `id`, to add to.
Candidate revision_of(const CandidatePtr& candidate);

CandidatePtr candidate_from(const RegistryReader& registry, ListedBuild listed);
/// The same with no registry, and so with no address.
Candidate candidate_from(ListedBuild listed);

/// What a requirement's hashes allow a file to be. If both are empty, any file will do.
struct AllowedHashes {
  std::set<Digest> sha256;
  Hashes others;

  bool empty() const { return sha256.empty() && others.empty(); }
};
using HashesByFamily = std::map<std::string, AllowedHashes>;

/// The files that one request has tried in vain, whichever source lists them.
class Exclusions {
 public:
  void add(const Candidate& candidate, const std::string& why);
  /// Its defect, or why it was excluded; empty if it is still of use.
  std::string against(const Candidate& candidate) const;

 private:
  std::map<std::string, std::string> m_reasons;
};

/// "tensorflow 1.12.0 cp36-cp36m-linux_x86_64 (9f2c41ab0d11)".
std::string label_of(const Candidate& candidate);

/// Whether it is a registry's live source archive of a release that `others` have with other
/// source. Their wheels of that release were then not built from it.
bool is_fork_of(const Candidate& own, const std::vector<IndexFile>& others);

/// Whether `registry` holds any of `name`'s family. A name that it denies counts as its own.
bool holds_family(const RegistryReader& registry, const std::string& name);

}  // namespace tfget::inline choose
