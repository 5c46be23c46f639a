#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "registry/choose/candidate.hpp"

namespace tfget::inline resolve {

/// What planning has learned of the files that it has tried. It only grows, and it is shared by all
/// the Pythons and tries of one request. Safe from several threads.
///
/// A wheel that has been read also speaks for the other wheels of its release, so that a driver
/// that is too old for one is not tried again with another Python or file name.
class Facts {
 public:
  /// The most that is known of a file. `abi` is that of the Python that would build an sdist.
  CandidatePtr of(const CandidatePtr& file, const std::string& abi);
  void add(const CandidatePtr& learned, const std::string& abi);
  /// How many files have been read.
  std::size_t files_read() const { return m_files_read; }

 private:
  using Key = std::pair<const Candidate*, std::string>;

  std::mutex m_mutex;
  std::map<Key, CandidatePtr> m_learned;
  /// An index's wheels that have been read, by project.
  std::map<std::string, std::vector<CandidatePtr>> m_read;
  std::size_t m_files_read = 0;
};

}  // namespace tfget::inline resolve
