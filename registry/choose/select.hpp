#pragma once

#include <array>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "registry/choose/candidate.hpp"
#include "registry/choose/provides.hpp"
#include "registry/choose/variant_fit.hpp"
#include "schema/compat/judge.hpp"

// Choosing among the builds of one project. Pure.

namespace tfget::inline choose {

/// A plain index states no needs, so each wrong guess costs a download.
inline constexpr std::size_t most_large_misses = 3;
inline constexpr std::size_t most_misses = 20;

/// What the user asked of every choice.
struct Policy {
  Device device = Device::automatic;
  std::set<Cause> ignored;
  bool require_signed = false;
  bool prereleases = false;
  bool require_hashes = false;
  std::optional<Time> exclude_newer;
  /// As pip's options: the projects, or ":all:", that take no source archive, or no index's wheel.
  std::set<std::string> only_binary;
  std::set<std::string> no_binary;
  /// Whether a runtime may be added for the CUDA, cuDNN, NCCL, TensorRT or MKL that a build lacks.
  bool runtimes = false;
  /// Whether an sdist may be built whose release has wheels for other platforms.
  bool may_compile = true;
};

/// What is asked of one project.
struct Query {
  std::string name;
  std::set<std::string> extras;
  /// Whether to hold its GPU code and outside libraries against it. A dependency's may never be
  /// used, so there they are left to the smoke test.
  bool strict = true;
  /// Whether a library that it lacks may still come from its dependencies.
  bool dependencies_may_supply = false;
  /// Whether it may then also come from the other projects of the request.
  bool has_company = false;
  bool exact = false;
  /// Whether the user has named one release, which is then tried whatever its neighbours need.
  bool names_release = false;
  /// Whether a requirement names a local version, such as +rocm6.4.
  bool names_flavour = false;
  bool names_prerelease = false;
  /// The start of the one digest that will do, or empty.
  std::string digest_prefix;
  AllowedHashes hashes;
  std::optional<Version> installed_version;
  /// Within a version, these files come first.
  std::set<Digest> preferred;
  /// By `runtime_key`, for the runtimes that have been looked for.
  std::map<std::string, RuntimeCost> runtimes;
  /// The libraries that it is to take from the host, where the loader would not look.
  Strings borrowed;
  ArtifactKind kind = ArtifactKind::wheel;
  Exclusions excluded;
  /// The flavour that the user has named for the framework, or that it is installed in.
  std::optional<Flavour> flavour;
  /// The installed framework, which extensions should suit; null if none is, or it is to go.
  CandidatePtr framework;
};

/// The one order of builds: of two that would both do, the one with the greater key is taken.
struct SortKey {
  bool needs_no_compiling = false;
  /// It would run at no cost. An unread build is not presumed better than those that were read.
  bool works = false;
  /// It has been read, or fewer than two of its series were read in vain.
  bool is_likely = false;
  /// It is not the flavour for the CPU where a GPU is wanted.
  bool is_for_device = false;
  /// It is not an extension for another framework than is installed.
  bool suits_framework = false;
  bool is_installed_version = false;
  /// Without a label that names a flavour, since its spelling is no reason to prefer one.
  Version version;
  bool is_preferred = false;
  bool is_wheel = false;
  bool is_curated = false;
  bool has_chosen_flavour = false;

  // An index's files are not all read, so these count only for builds whose needs are stated.
  std::uint64_t runtime_saved = 0;
  int isa_width = 0;
  bool spares_cuda = false;
  bool is_cpu_flavour = false;
  bool is_from_configured_source = false;
  std::optional<VariantRank> variant;
  /// Of the framework that it extends.
  std::optional<NumericVersion> series;
  std::optional<NumericVersion> cuda;
  int usable_isa_width = 0;

  // pip's order, for an index's files.
  Version labelled_version;
  bool has_wanted_name = false;
  int python_closeness = 0;
  bool is_native = false;
  std::optional<NumericVersion> libc;
  std::optional<NumericVersion> build_number;
  std::string build_tag;

  std::optional<Time> uploaded;

  auto operator<=>(const SortKey&) const = default;
};

struct Judged {
  CandidatePtr candidate;
  Judgement judgement;
  /// Why it was not chosen, where the findings do not say.
  std::string reason;
  /// The libraries that a runtime must bring, which the judgement takes as brought.
  Strings runtime;
  /// Until it has been looked for, 1: more than none, and less than any other.
  std::uint64_t runtime_bytes = 0;
  /// Once it is ranked.
  std::shared_ptr<const SortKey> key;

  bool would_do() const { return judgement.verdict() != Verdict::fails && reason.empty(); }
  /// Whether it was made for another Python or platform.
  bool is_foreign() const;
  /// Whether it was read from an index, only to be refused for more than its Python.
  bool was_read_in_vain() const;
};

struct Selection {
  Device device = Device::cpu;  ///< `gpu` or `cpu`.
  std::vector<Judged> ranked;   ///< Those that will do, best first.
  std::vector<Judged> refused;  ///< Newest first.
  /// The siblings that are required, where there are several and no build serves them all.
  Strings siblings;
  /// The projects whose requirements by the user have a part in a conflict.
  Strings conflicting;
};

/// What is not held against a build that is not judged strictly.
inline constexpr std::array lenient_causes{Cause::library, Cause::library_version, Cause::no_gpu};
/// See Query::strict.
bool is_held_strictly(const std::string& name, bool requested, bool from_registry);

/// The names under which builds for `name` may be published.
Strings names_to_search(const std::string& name, Device device);

/// One judgement over all `hosts`, with `ignored` causes made notes.
Judgement judge_all(const Build& build, const std::vector<Host>& hosts, Device device,
                    const std::set<Cause>& ignored);

// The steps of `select`, for choosing without judging every candidate.

/// `gpu` or `cpu`.
Device wanted_device(const std::vector<CandidatePtr>& candidates, const Query& query,
                     const Policy& policy, const std::vector<Host>& hosts);
Judged judge_one(const CandidatePtr& candidate, const Query& query, const Policy& policy,
                 const std::vector<Host>& hosts, const Provides& provides, Device device);
/// An sdist beside other platforms' wheels would have to be compiled. So would any of a project
/// whose wheels come in flavours, any that is built against a framework, and one from before the
/// project had its compiled wheels.
std::set<Version> compiled_versions(const std::vector<CandidatePtr>& candidates);

/// Of the builds that were refused, the one whose obstacle tells a publisher the most: it is for
/// that system and device, and has the least against it. Null if there is none.
const Judged* closest_among(const std::vector<Judged>& refused, Device device);
/// That obstacle, in a line.
std::string obstacle_of(const Judged& refused);

/// `candidates` are those whose version matches.
Selection select(const std::vector<CandidatePtr>& candidates, const Query& query,
                 const Policy& policy, const std::vector<Host>& hosts, const Provides& provides);

/// How well one destination is served for one requirement; greater is better.
struct Standing {
  bool fits = false;
  /// Where nothing fits, whether a build was made for it, since that refusal tells the most.
  bool suits_device = false;
  SortKey key;

  auto operator<=>(const Standing&) const = default;
};
Standing standing_of(const Selection& selection);

/// The Pythons of a described host. Its list counts only while `python` is still the first of it,
/// so that a file edited by hand means what it says.
std::vector<Interpreter> described_pythons(const Host& host);

/// Why `loser`, which would also do, ranks below `winner`.
std::string why_outranked(const Judged& loser, const Judged& winner);

}  // namespace tfget::inline choose
