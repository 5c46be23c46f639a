#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "registry/choose/select.hpp"
#include "registry/publish/summary.hpp"
#include "registry/read/registry_reader.hpp"
#include "registry/store/public_tree.hpp"
#include "schema/compat/filter.hpp"
#include "schema/model/requirement.hpp"

namespace tfget::inline server {

struct SearchQuery {
  std::string name;  ///< Part of a name, with versions if wanted, as `tfget search` takes it.
  FilterText filter;
  std::size_t offset = 0;
  std::size_t limit = 100;
};

struct SearchResults {
  std::size_t total = 0;
  std::vector<CandidatePtr> builds;  ///< By name, and then newest first.
};

class ProjectCache;

/// A served folder, and then a mirror's further trees, each a registry of its own.
std::vector<Path> trees_in(const Path& folder);

/// One moment of a served folder, read from its signed indexes alone, so that a mirror is served
/// as a registry is. Safe from several threads. Its candidates are shared, and must not be changed.
class RegistrySnapshot {
 public:
  using Builds = std::shared_ptr<const std::vector<CandidatePtr>>;
  using Summaries = std::shared_ptr<const std::vector<BuildSummary>>;

  /// `files` are those of the folder's first tree.
  RegistrySnapshot(const Path& folder, std::shared_ptr<const PublicTree> files, Fetcher& fetcher,
                   ProjectCache& cache, int grace_days, Time now);

  /// The fingerprint that a reader pins.
  const Digest& root() const { return m_readers.front().root(); }
  /// That one, and those of a mirror's further trees.
  std::vector<Digest> roots() const;
  const RegistryPolicy& policy() const { return m_readers.front().policy(); }
  /// The first tree that holds the project's family or denies its name, or else the first of all.
  const RegistryReader& holder_of(const std::string& project) const;
  /// Of the first tree. They are read when they are first asked for.
  std::shared_ptr<const Deletions> deletions() const;
  const Publishers& publishers() const { return m_readers.front().publishers(); }
  /// Sorted.
  const Strings& projects() const { return m_projects; }
  bool holds(const std::string& project) const;
  /// Whether nothing of that name may come from an upstream or a later tree.
  bool denies(const std::string& project) const;

  /// Oldest first; none if the project is not held. Each has its `listed`.
  Builds builds_of(const std::string& project) const;
  Summaries summaries_of(const std::string& project) const;
  /// To be called before the summaries of many projects are asked for.
  void load_summaries(const Strings& projects) const;
  /// Null if the project has no such build.
  CandidatePtr find(const std::string& project, const Digest& sha256) const;
  /// A query or filter that cannot be read is a usage Error.
  SearchResults search(const SearchQuery& query) const;

  /// The builds that match, under each name that they may be published as.
  std::vector<CandidatePtr> matching(const Requirement& wanted, Device device) const;
  /// What `tfget resolve` would choose, given only this registry.
  Selection choose(const Requirement& wanted, const std::vector<Host>& hosts, Device device) const;

  /// Where a listed build's blob is, from the served folder. Nothing if that lacks it, as a partial
  /// mirror may. A bucket is not asked.
  std::optional<std::string> path_of_blob(const Digest& sha256) const;
  /// What such a path leads into.
  const PublicTree& files() const { return *m_files; }

 private:
  std::shared_ptr<const PublicTree> m_files;
  std::list<RegistryReader> m_readers;
  ProjectCache* m_cache;
  Strings m_projects;
  mutable std::mutex m_mutex;
  mutable std::shared_ptr<const Deletions> m_deletions;
};

}  // namespace tfget::inline server
