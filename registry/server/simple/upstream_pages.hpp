#pragma once

#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "registry/read/python_index.hpp"

namespace tfget::inline server {

/// Where a registry keeps what came from any upstream. Nothing is lost by removing it.
Path upstream_root(const Path& state);
/// The part of that for one upstream.
Path upstream_folder(const Path& state, const Url& upstream);

/// An upstream index's pages, kept for a short while, and for longer while it is down. Safe from
/// several threads.
class UpstreamPages {
 public:
  using Files = std::shared_ptr<const std::vector<IndexFile>>;

  UpstreamPages(Url upstream, Path folder, const NetworkSettings& network, Reporter& log);

  /// How many seconds a page is used for before the upstream is asked again.
  int life() const { return m_life; }

  /// Empty if the upstream lacks the project. A 502 if it cannot be asked and nothing is kept.
  Files files_of(const std::string& project);
  /// Whether the upstream has the project, with one short try at most. Nothing if it cannot be
  /// told.
  std::optional<bool> has(const std::string& project);
  /// The files that it listed when it was last asked; none if it never was.
  Files last_listed(const std::string& project);

 private:
  struct Page {
    std::string project;
    Time expires = 0;
    Files files;
  };
  Path path_of(const std::string& project) const;
  /// Held while a project is looked up, so that a crowd asks the upstream once.
  struct Turn {
    std::mutex mutex;
    /// Those who waited share a failure, or each would wait for the tries of all before it.
    std::atomic<bool> failed = false;
  };
  std::shared_ptr<Turn> turn_for(const std::string& project);
  std::optional<Page> recall(const std::string& project);
  void remember(const Page& page);
  Page fetch(const std::string& project, Fetcher& fetcher);

  Url m_upstream;
  Path m_folder;
  Reporter* m_log;
  int m_life;
  Fetcher m_patient;
  /// For when there is an old page to fall back on, which must come before pip gives up.
  Fetcher m_hasty;
  std::mutex m_mutex;
  std::map<std::string, std::weak_ptr<Turn>> m_turns;
  std::list<Page> m_recent;  ///< Newest first.
  Time m_down_until = 0;
};

}  // namespace tfget::inline server
