#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "registry/choose/candidate.hpp"
#include "registry/net/fetcher.hpp"
#include "registry/net/local_server.hpp"
#include "schema/base/files.hpp"

namespace tfget::inline sources {

/// An index on loopback for a child process. The child sees only the files that tfget's own rules
/// allow, gets each after it has been checked, and needs no secret.
class IndexRelay {
 public:
  using Lister = std::function<std::vector<CandidatePtr>(const std::string& name)>;
  /// `list` runs on the relay's own thread. Files wait in a new folder in `scratch`.
  IndexRelay(Lister list, Fetcher& fetcher, const Path& scratch);

  std::string url() const { return m_server.url() + "simple/"; }
  /// The first thing that the sources failed to give since this was last asked.
  std::optional<Error> take_failure();

 private:
  LocalServer::Answer answer(std::string_view path);
  LocalServer::Answer page_of(const std::string& project);
  LocalServer::Answer content_of(const Candidate& candidate);

  Lister m_list;
  Fetcher* m_fetcher;
  TempDir m_folder;
  std::vector<CandidatePtr> m_listed;
  std::mutex m_mutex;
  std::optional<Error> m_failure;
  LocalServer m_server;
};

}  // namespace tfget::inline sources
