#pragma once

#include <list>
#include <map>
#include <mutex>
#include <string>

#include "registry/server/core/snapshot.hpp"

namespace tfget::inline server {

/// Verified project indexes, kept from one moment of a registry to the next while they do not
/// change. Summaries are kept for all, and whole builds for those used last.
class ProjectCache {
 public:
  /// Gives the next few summaries in the catalogue.
  using StoredSummaries = std::function<std::vector<StoredSummary>(const std::string& after)>;

  explicit ProjectCache(StoredSummaries stored) : m_stored(std::move(stored)) {}

  /// Before many of `projects` are asked for: takes the catalogue's summaries of the indexes that
  /// `reader` lists. Any that it lacks, as while it is down, are read from the indexes later.
  void load_summaries(const RegistryReader& reader, const Strings& projects);
  RegistrySnapshot::Builds builds_of(const RegistryReader& reader, const std::string& project);
  RegistrySnapshot::Summaries summaries_of(const RegistryReader& reader,
                                           const std::string& project);

 private:
  struct Entry {
    std::string key;
    std::uint64_t size = 0;
    RegistrySnapshot::Summaries summaries;
    RegistrySnapshot::Builds builds;
  };
  Entry entry_of(const RegistryReader& reader, const std::string& project, bool whole);
  void keep(const std::string& project, const Entry& entry);

  StoredSummaries m_stored;
  std::mutex m_mutex;
  /// Held while an index is read, so that a crowd of requests reads it once and memory stays low.
  std::mutex m_reading;
  std::map<std::string, Entry> m_entries;
  std::list<std::string> m_whole;  ///< Oldest first.
  std::uint64_t m_whole_size = 0;
};

}  // namespace tfget::inline server
