#pragma once

#include <atomic>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "registry/net/fetcher.hpp"
#include "registry/server/core/limits.hpp"
#include "registry/server/http/message.hpp"

namespace tfget::inline server {

/// Serves files while they are downloaded. Each has one download, on a thread of its own, which no
/// reader can slow or stop; readers follow it on disk. Safe from several threads.
class PullThrough final : private Reporter {
 public:
  /// The credentials in `upstream` go to its origin only. `on_kept` is told of each file that has
  /// arrived, and may remove it.
  using OnKept = std::function<void(const Path&, const std::string& filename)>;
  PullThrough(const Url& upstream, const NetworkSettings& network, Reporter& log, OnKept on_kept);
  PullThrough(const PullThrough&) = delete;
  PullThrough& operator=(const PullThrough&) = delete;
  /// Stops the downloads. Those with a digest resume when they are next asked for.
  ~PullThrough() override;

  /// A file that is wholly at `path`; nothing if it has been evicted.
  static std::optional<ServerResponse> kept(const Path& path);
  /// `wanted`, which ends up at `path`. If it fails before the reply starts, that is a 502. After
  /// that the reply is cut short: its last bytes go out only once the digest is right.
  ServerResponse serve(const Download& wanted, const Path& path);

 private:
  class Transfer;
  void progress(std::string_view task, std::uint64_t done, std::uint64_t total) override;
  /// Null if the file is already there.
  std::shared_ptr<Transfer> join(Download wanted, const Path& path);
  void run(const Download& wanted, const Path& path, Transfer& transfer);

  Reporter* m_log;
  OnKept m_on_kept;
  Fetcher m_fetcher;
  std::atomic<bool> m_stopping = false;
  std::mutex m_mutex;
  std::map<std::string, std::shared_ptr<Transfer>, std::less<>> m_transfers;  ///< By label.
  std::list<std::future<void>> m_threads;
};

}  // namespace tfget::inline server
