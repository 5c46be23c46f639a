#include "registry/server/core/project_cache.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline server {
namespace {

/// Counted in bytes of signed index, which take about five times as much once read.
constexpr std::uint64_t most_whole = 6 * limits::mib;

/// With fewer missing, their indexes are read sooner than all the summaries.
constexpr std::size_t few_projects = 8;

/// What an index means also depends on who is enrolled.
std::string key_of(const BlobId& index, const RegistryReader& reader) {
  return index.sha256.hex() + reader.target(publishers_target).value().sha256.hex();
}

}  // namespace

RegistrySnapshot::Builds ProjectCache::builds_of(const RegistryReader& reader,
                                                 const std::string& project) {
  return entry_of(reader, project, true).builds;
}

RegistrySnapshot::Summaries ProjectCache::summaries_of(const RegistryReader& reader,
                                                       const std::string& project) {
  return entry_of(reader, project, false).summaries;
}

ProjectCache::Entry ProjectCache::entry_of(const RegistryReader& reader, const std::string& project,
                                           bool whole) {
  const auto index = reader.target(project_target(project));
  if (!index) {
    return {"", 0, std::make_shared<std::vector<BuildSummary>>(),
            std::make_shared<std::vector<CandidatePtr>>()};
  }
  const std::string key = key_of(*index, reader);
  const auto kept = [&]() -> std::optional<Entry> {
    const std::scoped_lock lock(m_mutex);
    const auto found = m_entries.find(project);
    const bool serves =
        found != m_entries.end() && found->second.key == key && (!whole || found->second.builds);
    return serves ? std::optional(found->second) : std::nullopt;
  };
  if (auto entry = kept()) {
    return *entry;
  }
  const std::scoped_lock reading(m_reading);
  if (auto entry = kept()) {
    return *entry;
  }
  auto builds = std::make_shared<std::vector<CandidatePtr>>();
  auto summaries = std::make_shared<std::vector<BuildSummary>>();
  for (auto& listed : reader.builds_of(project)) {
    summaries->push_back(BuildSummary::of(listed.statement(), listed.listing));
    Candidate candidate = *candidate_from(reader, std::move(listed));
    candidate.registry = nullptr;  // The candidate outlives this moment's reader.

    builds->push_back(shared(std::move(candidate)));
  }
  Entry entry{key, index->size, summaries, builds};
  keep(project, entry);
  return entry;
}

void ProjectCache::keep(const std::string& project, const Entry& entry) {
  const std::scoped_lock lock(m_mutex);
  if (m_whole.remove(project) > 0) {
    m_whole_size -= m_entries[project].size;
  }
  m_entries[project] = entry;
  if (!entry.builds) {
    return;
  }
  while (!m_whole.empty() && m_whole_size + entry.size > most_whole) {
    Entry& oldest = m_entries[m_whole.front()];
    oldest.builds.reset();
    m_whole_size -= oldest.size;
    m_whole.pop_front();
  }
  m_whole.push_back(project);
  m_whole_size += entry.size;
}

void ProjectCache::load_summaries(const RegistryReader& reader, const Strings& projects) {
  const std::scoped_lock reading(m_reading);
  std::map<std::string, BlobId> missing;
  for (const std::string& project : projects) {
    const std::scoped_lock lock(m_mutex);
    const auto index = reader.target(project_target(project));
    if (const auto entry = m_entries.find(project);
        index && (entry == m_entries.end() || entry->second.key != key_of(*index, reader))) {
      missing[project] = *index;
    }
  }
  for (std::string after; missing.size() > few_projects;) {
    const auto stored =
        unless_error([&] { return m_stored(after); }).value_or(std::vector<StoredSummary>());
    if (stored.empty()) {
      return;
    }
    after = stored.back().project;
    parallel_for(stored.size(), [&](std::size_t place) {
      const StoredSummary& one = stored[place];
      if (const auto index = lookup(missing, one.project);
          index && index->sha256.hex() == one.index_sha256) {
        keep(one.project, {key_of(*index, reader), 0,
                           std::make_shared<std::vector<BuildSummary>>(summaries_in(one))});
      }
    });
  }
}

}  // namespace tfget::inline server
