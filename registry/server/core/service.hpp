#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "registry/publish/registry.hpp"
#include "registry/server/core/shelf.hpp"

namespace tfget {

struct ServiceOptions {
  Path folder;
  Path state;  ///< Empty for the usual place.
  std::string version;
  /// The address that readers use, without a final slash; empty to go by each request.
  std::string public_url;
  bool is_private = false;
  /// For how long an expired mirror is still listed to pip and in pages.
  int grace_days = 0;
  std::uint64_t largest_upload = 8 * limits::gib;
  /// A Python index to pass on, and how to reach it.
  std::optional<Url> upstream;
  NetworkSettings network;
};

/// What all routes share. Safe from several threads.
class Service {
 public:
  /// `log` takes notes and warnings for whoever runs the server.
  Service(ServiceOptions options, Reporter& log);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  const ServiceOptions& options() const { return m_options; }
  Reporter& log() const { return *m_log; }

  /// The folder as it is now.
  std::shared_ptr<const Shelf> shelf();
  /// Changes whenever the folder's signed metadata does. It is quick to ask.
  std::uint64_t generation() const;

  /// False for a copy or a mirror, which has no keys and no catalogue.
  bool is_writable() const { return !m_state.empty(); }
  /// Empty unless it is writable.
  const Path& state_folder() const { return m_state; }

  using Lease = std::unique_ptr<Registry, std::function<void(Registry*)>>;
  /// A Registry for one thread's use. A 405 unless the folder is writable.
  Lease registry(const std::string& actor = "server");

 private:
  ServiceOptions m_options;
  Reporter* m_log;
  Path m_state;
  Path m_timestamp_path;
  Fetcher m_fetcher;
  std::unique_ptr<ProjectCache> m_projects;

  std::mutex m_shelf_mutex;
  std::shared_ptr<const Shelf> m_shelf;
  std::uint64_t m_shelf_generation = 0;
  Time m_shelf_time = 0;

  std::mutex m_pool_mutex;
  std::vector<std::unique_ptr<Registry>> m_pool;
};

}  // namespace tfget
