#include "registry/server/core/snapshot.hpp"

#include <algorithm>

#include "registry/choose/candidate.hpp"
#include "registry/choose/family.hpp"
#include "registry/choose/fleet.hpp"
#include "registry/server/core/project_cache.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline server {
namespace {

std::string start_of_tree(std::size_t index) {
  return index == 0 ? "" : fmt::format("more/{}/", index);
}

}  // namespace

std::vector<Path> trees_in(const Path& folder) {
  std::vector<Path> trees{folder};
  for (Path next;
       stamp_of((next = normal_path(folder / start_of_tree(trees.size()))) / "root.json");) {
    trees.push_back(next);
  }
  return trees;
}

RegistrySnapshot::RegistrySnapshot(const Path& folder, std::shared_ptr<const PublicTree> files,
                                   Fetcher& fetcher, ProjectCache& cache, int grace_days, Time now)
    : m_files(std::move(files)), m_cache(&cache) {
  for (const Path& tree : trees_in(folder)) {
    const std::string root =
        m_files->read_needed(start_of_tree(m_readers.size()) + "root.json", limits::tuf_root);
    const RegistryAddress address{
        "folder", Url::from_path(tree), {root_fingerprint(root)}, grace_days};
    for (auto& project :
         m_readers.emplace_back(address, TrustStore::forgetful(), fetcher, now).projects()) {
      if (&holder_of(project) == &m_readers.back()) {
        m_projects.push_back(std::move(project));
      }
    }
  }
  std::ranges::sort(m_projects);
}

const RegistryReader& RegistrySnapshot::holder_of(const std::string& project) const {
  const auto holder = std::ranges::find_if(
      m_readers, [&](const RegistryReader& reader) { return holds_family(reader, project); });
  return holder != m_readers.end() ? *holder : m_readers.front();
}

std::vector<Digest> RegistrySnapshot::roots() const {
  return mapped(m_readers, &RegistryReader::root);
}

bool RegistrySnapshot::holds(const std::string& project) const {
  return std::ranges::binary_search(m_projects, project);
}

bool RegistrySnapshot::denies(const std::string& project) const {
  return holder_of(project).policy().denies(project);
}

RegistrySnapshot::Builds RegistrySnapshot::builds_of(const std::string& project) const {
  return m_cache->builds_of(holder_of(project), project);
}

RegistrySnapshot::Summaries RegistrySnapshot::summaries_of(const std::string& project) const {
  return m_cache->summaries_of(holder_of(project), project);
}

CandidatePtr RegistrySnapshot::find(const std::string& project, const Digest& sha256) const {
  const Builds builds = builds_of(project);
  const auto* found = find_by(*builds, std::optional(sha256),
                              [](const CandidatePtr& build) { return build->file.sha256; });
  return found != nullptr ? *found : nullptr;
}

SearchResults RegistrySnapshot::search(const SearchQuery& query) const {
  const BuildFilter filter(query.filter);
  const auto wanted =
      trim(query.name).empty() ? std::nullopt : std::optional(Requirement::parse(query.name));
  const Strings projects = filtered(m_projects, [&](const std::string& project) {
    return !wanted || is_found_by(project, wanted->name);
  });
  load_summaries(projects);
  SearchResults results;
  for (const auto& project : projects) {
    const Summaries summaries = summaries_of(project);
    std::vector<const BuildSummary*> matches;
    for (const BuildSummary& summary : *summaries) {
      if (filter.admits(summary.build) &&
          (!wanted || wanted->specifiers.contains(summary.build.version))) {
        matches.push_back(&summary);
      }
    }
    std::ranges::stable_sort(
        matches, std::greater(),
        [](const BuildSummary* summary) -> const Version& { return summary->build.version; });
    for (const BuildSummary* match : matches) {
      if (results.total++ >= query.offset && results.builds.size() < query.limit) {
        results.builds.push_back(find(project, match->sha256));
      }
    }
  }
  std::erase(results.builds, nullptr);
  return results;
}

void RegistrySnapshot::load_summaries(const Strings& projects) const {
  m_cache->load_summaries(m_readers.front(), projects);
}

std::vector<CandidatePtr> RegistrySnapshot::matching(const Requirement& wanted,
                                                     Device device) const {
  std::vector<CandidatePtr> found;
  for (const auto& name : names_to_search(wanted.name, device)) {
    extend(found, filtered(*builds_of(name), [&](const CandidatePtr& build) {
             return wanted.specifiers.contains(build->build.version);
           }));
  }
  return found;
}

Selection RegistrySnapshot::choose(const Requirement& wanted, const std::vector<Host>& hosts,
                                   Device device) const {
  return select(matching(wanted, device), query_for_request(wanted), {.device = device}, hosts, {});
}

std::optional<std::string> RegistrySnapshot::path_of_blob(const Digest& sha256) const {
  for (std::size_t tree = 0; tree < m_readers.size(); ++tree) {
    if (std::string path = start_of_tree(tree) + BlobId{sha256}.path();
        m_files->bucket() != nullptr || m_files->find(path)) {
      return path;
    }
  }
  return std::nullopt;
}

std::shared_ptr<const Deletions> RegistrySnapshot::deletions() const {
  const std::scoped_lock lock(m_mutex);
  if (!m_deletions) {
    m_deletions = std::make_shared<const Deletions>(m_readers.front().deletions());
  }
  return m_deletions;
}

}  // namespace tfget::inline server
