#pragma once

#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "registry/read/python_index.hpp"

namespace tfget::inline server {

/// Where a registry keeps what came from one upstream.
Path upstream_folder(const Path& state, const Url& upstream);
/// What names it without telling its address.
std::string upstream_id(const Url& upstream);

/// The pages of an upstream index, or each project's part of a page of links, kept for a short
/// while, and for longer while it is down. Safe from several threads.
class UpstreamPages {
 public:
  using Files = std::shared_ptr<const std::vector<IndexFile>>;

  UpstreamPages(Url upstream, Path folder, const NetworkSettings& network, Reporter& log);

  /// How many seconds a page is used for before the upstream is asked again.
  int life() const { return m_life; }

  /// Empty if the upstream lacks the project. A 502 if it cannot be asked and nothing is kept.
  Files files_of(const std::string& project);
  /// The same, with one short try at most. An Error if it cannot be asked.
  Files ask_briefly(const std::string& project);
  /// Whether it is one page for all projects, as far as is known. To find out names no project.
  bool is_flat(bool may_ask);
  /// The METADATA of one of its wheels, if that can be had without the wheel.
  std::optional<std::string> wheel_metadata(const IndexFile& wheel);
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
  std::vector<IndexFile> list(const std::string& project, Fetcher& fetcher);
  /// With its mutex held.
  void read_root(Fetcher& fetcher);

  Url m_upstream;
  Path m_folder;
  Reporter* m_log;
  int m_life;
  Fetcher m_patient;
  /// For when there is an old page to fall back on, which must come before pip gives up.
  Fetcher m_hasty;
  enum class Kind { unknown, index, flat };
  std::atomic<Kind> m_kind;
  /// Held while the one page is read.
  std::mutex m_flat_mutex;
  std::vector<IndexFile> m_flat;
  Time m_flat_expires = 0;
  Time m_root_retry = 0;
  Url m_index = m_upstream;

  std::mutex m_mutex;
  std::map<std::string, std::weak_ptr<Turn>> m_turns;
  std::list<Page> m_recent;  ///< Newest first.
  Time m_down_until = 0;
};

}  // namespace tfget::inline server
