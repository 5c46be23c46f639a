#pragma once

#include <map>
#include <set>
#include <string>

#include "client/fetch/downloader.hpp"
#include "client/plan/plan.hpp"
#include "client/plan/rivals.hpp"
#include "client/resolve/facts.hpp"
#include "client/resolve/flavours.hpp"
#include "client/resolve/link_needs.hpp"
#include "client/resolve/runtimes.hpp"
#include "client/resolve/solver.hpp"
#include "client/sources/sources.hpp"

namespace tfget::inline resolve {

/// What planning works with. All are borrowed.
struct PlanningTools {
  Sources* sources;
  Downloader* downloader;
  Facts* facts;
};

/// Answers the solver's questions for one request and one environment, and does the I/O for them.
///
/// A project's files come from the first source that holds it. They are judged against the hosts
/// and the user's policy, and ranked once, whatever versions its dependents go on to ask for. What
/// is known of a file depends on what this request has tried, and never on what is in the cache:
/// the cache only makes trying it free.
class CandidateProvider : public Provider {
 public:
  CandidateProvider(const Request& request, const TargetEnv& env, const PlanningTools& tools);

  /// The user's requirements and constraints that apply to this environment.
  const Requirements& roots() const { return m_roots; }
  /// Those requirements, for each project that they ask for.
  std::vector<Requirements> requested() const;

  CandidatePtr installed(const std::string& name) override;
  bool keeps(const Requirements& requirements) override { return keeps(requirements, false); }
  std::string sibling(const Requirements& requirements) override;
  Device device() override { return m_request->policy.device; }
  bool should_wait(const Requirements& requirements) override;
  std::vector<CandidatePtr> candidates(const std::string& name) override;
  CandidatePtr best(const Requirements& requirements, const Filter& is_allowed) override;
  std::vector<CandidatePtr> withheld(const Requirements& requirements) override;
  std::optional<Requirements> requirements_of(const CandidatePtr& listed,
                                              const std::string& extra) override;
  void prefetch(const std::vector<Requirements>& projects) override;

  /// The most that has been learned of a candidate.
  CandidatePtr known(const CandidatePtr& candidate) const;
  /// The same for a choice, or what is installed if that is the same file and may stay.
  CandidatePtr to_install(const Choice& choice);
  /// Adds to what is known, and gives `candidate`.
  CandidatePtr learn(const CandidatePtr& candidate);
  /// For the rest of this resolution.
  void exclude(const Candidate& candidate, const std::string& why);
  /// Brings candidates into the cache. A source archive that would have to be compiled for another
  /// platform or Python is an Error that names the missing wheel.
  void acquire(std::vector<CandidatePtr> candidates);
  /// Says what source is to be built beside from now on. True if that brings to light an sdist
  /// that would have to be compiled, and the next solution may differ.
  bool build_beside(const std::vector<Choice>& choices);
  /// Whether it was built with another framework than is chosen now.
  bool is_stale(const Candidate& candidate) const;
  /// Learns their needs, from the cache if it can.
  void read(std::vector<CandidatePtr> candidates);
  /// Fetches the listings of several projects at once.
  void list(const std::vector<Requirements>& projects);
  /// The same for those that are not installed, and wait for no sibling. It gives them.
  std::vector<Requirements> list_missing(std::vector<Requirements> projects);
  /// Whether a pre-release or a yanked file would do, if a requirement named it.
  bool has_last_resort(const Requirements& requirements);
  /// Remembered until a candidate is read or excluded.
  const Selection& selection(const Requirements& requirements);
  /// The selection with one candidate alone, and its needs met only by `provides`.
  Selection reconsider(const Choice& choice, const Provides& provides);
  SiblingChoice sibling_for(const Requirements& requirements) const;
  Runtimes& runtimes() { return m_runtimes; }

  /// Bounds what `choices` would change under installed packages that are not among them. False if
  /// none would be broken.
  bool protect_reverse_dependencies(const std::vector<Choice>& choices);
  /// Asks for the installed extensions that must change with the framework. False if none must.
  bool add_followers(const std::vector<Choice>& choices);
  /// Bars a project from going back to before it had an extra that the user asks for, which would
  /// only be a way to do without it. False if none has.
  bool insist_on_extras(const std::vector<Choice>& choices);
  /// Where `choices` hold a project that belongs behind a stub, and a sibling that is no stub,
  /// turns the requirements for the first into requirements for the second. False if there is no
  /// such pair.
  bool merge_siblings(const std::vector<Choice>& choices);
  /// Sees that the next solution does not have this mismatch of `plan`. False if it cannot.
  bool avoid(const Mismatch& mismatch, const Plan& plan);
  /// Drops the bounds on a project.
  void waive_bounds(const std::string& name);
  /// The bounds that `choices` break.
  Requirements broken_bounds(const std::vector<Choice>& choices) const;
  [[noreturn]] void refuse(const Conflict& conflict);

 private:
  /// The sibling that is wanted, or where there is none, the first that was asked for.
  std::string name_for(const Requirements& requirements) const;
  Query query_for(const Requirements& requirements);
  bool is_strict(const Requirements& requirements);
  /// `was_chosen` says that an upgrade has come to the very file that is installed.
  bool keeps(const Requirements& requirements, bool was_chosen);
  /// Whether it will do for the user, who has asked for it.
  bool keeps_requested(const Candidate& installed, const Requirements& requirements,
                       bool was_chosen);
  /// Those of its metadata and its label, as `requirements_of`.
  std::optional<Requirements> stated_requirements_of(const CandidatePtr& listed,
                                                     const std::string& extra);
  /// Refuses each file of a release whose metadata has a requirement that cannot be read.
  void refuse_release(const Candidate& candidate, const Error& cause);
  /// Whether its registry has yanked it, unless `yank_accepted`, or no longer trusts its signer.
  bool was_withdrawn(const Candidate& installed, bool yank_accepted);
  Policy policy_for(const Requirements& requirements);
  /// Gives a source archive built, if only a stand-in for its Python can show what it makes.
  CandidatePtr with_stand_in(const CandidatePtr& sdist);
  /// Warns that a publisher has wheels of what is about to be compiled.
  void mention_publishers(const Candidate& sdist);
  std::string builder_abi() const;

  const Request* m_request;
  const TargetEnv* m_env;
  Sources* m_sources;
  Downloader* m_downloader;
  Facts* m_facts;
  Exclusions m_excluded;
  Runtimes m_runtimes;
  Flavours m_flavours;
  LinkNeeds m_links;
  BuildContext m_context;
  std::set<const Candidate*> m_extensions;
  Requirements m_roots;
  std::set<std::string> m_waived;
  /// By a project that belongs behind a stub, the sibling that is taken for it.
  std::map<std::string, std::string> m_merged;
  std::map<std::string, Selection> m_selections;
};

}  // namespace tfget::inline resolve
