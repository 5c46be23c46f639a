#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/host/python.hpp"
#include "client/plan/install_requirement.hpp"
#include "registry/choose/select.hpp"
#include "schema/model/requirement.hpp"

// What goes into planning, and what comes out: all plain data.

namespace tfget::inline plan {

/// What an earlier lock chose for a project. It is kept for as long as it will do.
struct Pin {
  Version version;
  std::set<Digest> digests;
};

/// The part that a requirement from a lock plays.
struct LockedRole {
  /// Empty for what the user asked for.
  std::string needed_by;
  Device device = Device::automatic;
};

class LockedChoices;

struct Request {
  std::vector<Requirement> requirements;
  std::vector<Requirement> constraints;
  /// By family: the file that was named, and the digests that will do.
  std::map<std::string, CandidatePtr> direct;
  HashesByFamily hashes;
  Policy policy;
  /// The start of the digest that the first requirement must have, or empty.
  std::string build;
  bool no_dependencies = false;
  /// Whether requested projects that are installed are chosen afresh, and put in even if the same.
  bool upgrade = false;
  bool reinstall = false;
  /// Whether what is installed, and is not needed for this, is removed.
  bool is_exact = false;
  /// The Pythons that a project's own file allows, and that file.
  Specifiers requires_python;
  std::string python_limited_by;
  /// Takes dependencies as the index had them then, in place of those installed.
  std::optional<Time> dependencies_as_of;
  /// Such as the builds that have failed their smoke test.
  Exclusions excluded;
  /// What installed packages are known to need of the projects that are asked for.
  Requirements limits;

  /// The runtimes that were named as files.
  std::vector<CandidatePtr> runtimes;
  /// By family.
  std::map<std::string, Pin> pins;
  std::map<std::string, LockedRole> roles;
  /// If set, gives a project's candidates in place of the sources.
  std::function<std::vector<CandidatePtr>(const std::string& name)> listing;
  /// If set, it makes the plan, and there are no requirements.
  std::shared_ptr<LockedChoices> lock_file;
};

NumericVersion numeric_release(const Version& version);

/// An interpreter that a plan brings: one standalone archive, or Python's conda package and those
/// that it needs.
struct ManagedPython {
  /// Python itself is the first, and the others are in order of name.
  std::vector<CandidatePtr> parts;

  static ManagedPython of(std::vector<CandidatePtr> parts);
  const Candidate& python() const { return *parts.front(); }
  NumericVersion version() const;
  /// Of the downloads whose size is known.
  std::uint64_t size() const;
};

/// What a plan takes from conda, for a framework that no wheel provides. A new environment gets the
/// packages as the parts of its `interpreter`, and a conda environment as `added`.
struct FromConda {
  /// The Python projects in those packages, which planning takes as installed.
  std::vector<CandidatePtr> projects;
  std::vector<CandidatePtr> added;
  /// The packages that `added` replace, each as NAME-VERSION-BUILD.
  Strings replaced;

  bool brings(const Candidate& project) const;
};

/// One environment on one or more hosts.
struct TargetEnv {
  /// Each with the environment's Python.
  std::vector<Host> hosts;
  MarkerEnvironment markers;
  /// Nothing when the interpreter is only described.
  std::optional<Python> python;
  /// By family. Those that tfget did not install have only their name and dependencies.
  std::map<std::string, CandidatePtr> installed;
  Provides provides;
  /// Where there is no `python`, another that can still build pure source archives.
  std::optional<Python> stand_in;
  /// Of the builds that are asked for.
  ArtifactKind kind = ArtifactKind::wheel;
  /// What `python` needs, if described hosts would have to run this machine's copy of it.
  std::optional<NumericVersion> python_glibc;
  /// If the hosts lack its Python.
  std::optional<ManagedPython> interpreter;
  FromConda conda;

  /// The packages that it gets with its Python, or from conda beside the one that it has.
  const std::vector<CandidatePtr>& conda_parts() const {
    return interpreter ? interpreter->parts : conda.added;
  }
  /// Null if source archives cannot be built.
  const Python* builder() const { return python ? &*python : (stand_in ? &*stand_in : nullptr); }
};

struct Step {
  CandidatePtr candidate;
  Judgement judgement;
  Device device = Device::cpu;
  std::set<std::string> extras;
  bool requested = false;
  /// The titles of the builds that need it.
  Strings needed_by;
  /// What is installed under its family now; null if nothing is.
  CandidatePtr replaces;
  /// The path of each library that it takes from the host, where the loader would not look.
  std::map<std::string, std::string> borrowed;

  /// Whether it is there to bring a build's runtime libraries.
  bool is_runtime = false;

  /// It is there already, or comes from conda before any wheel is put in.
  bool is_kept() const { return candidate->origin == Origin::installed; }
};

struct Plan {
  TargetEnv env;
  std::vector<Step> steps;
  /// Installed packages that go, with nothing in their place. They are not in `env`.
  std::vector<CandidatePtr> removals;
  Strings notes;
  Strings warnings;
  /// Where one project was asked for, all its builds, with the chosen one first.
  Selection selection;

  bool changes_something() const;
  /// By family, what the environment will hold.
  std::map<std::string, CandidatePtr> outcome() const;
};

/// Says how many dependencies a preview has not read; empty if none.
std::string unread_note(const Plan& plan);

/// One for an environment, or one for each library of a prefix.
using Plans = std::vector<Plan>;
/// The first, with the steps, notes and warnings of the rest.
Plan joined(Plans plans);

enum class PlanDepth {
  preview,  ///< Download only the requested builds, and only to learn their needs.
  exact,    ///< Every step ends with its digest and its needs known.
  full,     ///< Every step ends verified and unpacked in the cache.
};

/// Choices that were made earlier, as in a lock.
class LockedChoices {
 public:
  virtual ~LockedChoices() = default;
  /// Judges exact files for an environment, and gives the plan for them.
  using Check = std::function<Plan(const Request&, const TargetEnv&)>;
  virtual Plan plan(const Request& request, const std::vector<TargetEnv>& envs, PlanDepth depth,
                    const Check& check) = 0;
};

struct Suggestion {
  std::string purpose;
  std::string command;
};

/// Nothing fits. Carries what lost, and what would work instead.
class NoFit : public Error {
 public:
  NoFit(const Error& error, Selection rejected, std::vector<Suggestion> suggestions = {})
      : Error(error), m_selection(std::move(rejected)), m_suggestions(std::move(suggestions)) {}
  /// Its candidates outlive the registries that they point to.
  const Selection& selection() const { return m_selection; }
  const std::vector<Suggestion>& suggestions() const { return m_suggestions; }

 private:
  Selection m_selection;
  std::vector<Suggestion> m_suggestions;
};

}  // namespace tfget::inline plan
