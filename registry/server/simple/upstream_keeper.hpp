#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>
#include <thread>

#include "registry/server/simple/upstream_chain.hpp"
#include "schema/base/files.hpp"

namespace tfget::inline server {

/// The files of all upstreams that a server has on disk, with their stamps.
std::vector<std::pair<Path, FileStamp>> cached_files(const Path& state);

/// Does, beside the requests, what the upstreams' files call for: it inspects the wheels that were
/// passed on, keeps the cache within its limit, and settles the names that were published while no
/// upstream could be asked. Safe from several threads.
class UpstreamKeeper {
 public:
  /// Waits a few seconds for those names, so that the first reader finds them settled.
  UpstreamKeeper(Service& service, UpstreamChain& chain);
  UpstreamKeeper(const UpstreamKeeper&) = delete;
  UpstreamKeeper& operator=(const UpstreamKeeper&) = delete;
  ~UpstreamKeeper();

  /// A file of the cache has been served.
  void note_use(const Path& path, const std::string& filename);
  /// A file has come into the cache, which may now be too large.
  void note_arrival(const Path& path, const std::string& filename);

 private:
  /// A link to a wheel under its own name, which outlasts an eviction.
  struct Waiting {
    TempDir folder;
    Path wheel;
    std::string project;
    std::string key;
  };

  void evict();
  void inspect(const Waiting& waiting);
  void work();

  Service* m_service;
  UpstreamChain* m_chain;
  std::mutex m_evicting;

  std::mutex m_mutex;
  std::condition_variable m_changed;
  /// When each was last served. A file's own time tells only when it came.
  std::map<Path, std::int64_t> m_used_ns;
  std::deque<Waiting> m_waiting;
  bool m_has_settled = false;
  std::atomic<bool> m_stopping = false;
  std::thread m_thread;
};

}  // namespace tfget::inline server
