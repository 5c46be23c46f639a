#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "registry/publish/registry.hpp"
#include "registry/server/core/issuers.hpp"
#include "registry/server/core/snapshot.hpp"
#include "registry/server/http/message.hpp"

namespace tfget::inline server {

struct ServiceOptions {
  Path folder;
  Path state;  ///< Empty for the usual place.
  std::string version;
  /// The address that readers use, without a final slash; empty to go by each request.
  std::string public_url;
  /// As it is at first.
  bool is_private = false;
  /// For a copy: whether it is closed once its folder is marked as private.
  bool heeds_mark = false;
  /// How long what it signs lasts at most.
  Time lifetime = 7 * one_day;
  /// Set if readers fetch blobs from the bucket: to its endpoint as they know it, or empty.
  std::optional<std::string> redirect;
  /// For how long an expired mirror is still listed to pip and in pages.
  int grace_days = 0;
  std::uint64_t largest_upload = 8 * limits::gib;
  /// The indexes and pages of links to pass on, in order.
  std::vector<Url> upstreams;
  /// The most that the upstreams' files may take on disk; 0 for no limit.
  std::uint64_t upstream_cache = 0;
  /// How to reach those, and the issuers of identities.
  NetworkSettings network;
  /// The longest that metadata for a mirror may last; 0 if none is granted.
  Time mirror_lifetime = 0;
  /// This registry's secret as a client of the issuer at which people sign in; may be empty.
  std::string login_secret;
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

  /// Another server of the same registry may change this, and so may a mirror's next sync.
  bool is_private() const;
  void set_private(bool is_private) { m_private = is_private; }

  /// Where the public files are now, since they may be moved while it runs.
  std::shared_ptr<const PublicTree> tree();
  /// The file at a path of the signed tree, or nothing. With a bucket, this waits.
  std::optional<ServerResponse> file(const HttpRequest& request, const Strings& segments);
  Issuers& issuers() { return m_issuers; }

  /// The registry as it is now.
  std::shared_ptr<const RegistrySnapshot> snapshot();
  /// Changes whenever the signed metadata does. It is quick to ask, unless it asks a bucket.
  std::uint64_t generation();
  /// The same for all that a page may show, which includes what has been read of upstreams' files.
  std::uint64_t page_generation() { return generation() + m_readings; }
  void note_reading() { ++m_readings; }

  /// False for a copy or a mirror, which has no keys and no catalogue.
  bool is_writable() const { return !m_state.empty(); }
  /// Empty unless it is writable.
  const Path& state_folder() const { return m_state; }

  using Lease = std::unique_ptr<Registry, std::function<void(Registry*)>>;
  /// A Registry for one thread's use. A 405 unless the folder is writable. With PostgreSQL there
  /// are only so many, so a thread that holds one must not wait for another.
  Lease registry(const std::string& actor = "server");

 private:
  /// Null if a new one is to be opened.
  std::unique_ptr<Registry> borrow();
  void take_back(std::unique_ptr<Registry> registry);

  ServiceOptions m_options;
  Reporter* m_log;
  Path m_state;
  Path m_timestamp_path;
  Path m_bucket_path;
  Fetcher m_fetcher;
  Issuers m_issuers;
  std::unique_ptr<ProjectCache> m_projects;

  std::atomic<bool> m_private;
  std::atomic<std::uint64_t> m_readings = 0;

  std::mutex m_tree_mutex;
  std::shared_ptr<const PublicTree> m_tree;
  std::uint64_t m_tree_mark = 0;

  std::mutex m_snapshot_mutex;
  std::shared_ptr<const RegistrySnapshot> m_snapshot;
  std::uint64_t m_snapshot_generation = 0;
  Time m_snapshot_time = 0;

  std::mutex m_pool_mutex;
  std::condition_variable m_returned;
  std::vector<std::unique_ptr<Registry>> m_pool;
  std::size_t m_lent = 0;
  bool m_shared = false;
};

}  // namespace tfget::inline server
