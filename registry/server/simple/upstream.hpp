#pragma once

#include <set>

#include "registry/server/core/service.hpp"
#include "registry/server/simple/page.hpp"
#include "registry/server/simple/pull_through.hpp"
#include "registry/server/simple/upstream_keeper.hpp"
#include "registry/server/simple/upstream_pages.hpp"

namespace tfget::inline server {

/// Whether the registry's own builds, or a denial, keep the upstream's files of `project` from its
/// readers.
bool hides_upstream(const RegistrySnapshot& snapshot, const std::string& project);

/// What the upstreams have of one project, under the registry's policy.
struct UpstreamOffer {
  std::vector<UpstreamFile> files;
  /// Those that are held back, each with the reason.
  std::vector<std::pair<UpstreamFile, std::string>> withheld;
};

/// The indexes that a server passes on. Safe from several threads.
class Upstream {
 public:
  /// `service` must have an upstream.
  explicit Upstream(Service& service);

  int page_life() { return m_chain.pages(0).life(); }

  /// Each file has its `reading`, if a server has inspected it.
  UpstreamOffer offer_of(const std::string& project);
  /// With a link to this server. `root` is the way from the page to the registry's root.
  static PageFile describe(const IndexFile& file, const std::string& project,
                           const std::string& root);
  /// The offer for tfget, in an envelope.
  Json signed_listing(const std::string& project, const UpstreamOffer& offer,
                      const std::string& root);

  /// What the link upstream/PROJECT/KEY/FILENAME leads to.
  ServerResponse serve(const std::string& project, const std::string& key,
                       std::string_view filename);

 private:
  /// The one that is enrolled now.
  PrivateKey key();
  /// Whether the file is in the cache. An error page that was kept in its place is removed.
  bool holds_sound(const Path& path, const Digest& key, bool is_metadata_file);
  Path path_in_cache(std::size_t upstream, const std::string& project,
                     const std::string& name) const;
  /// Refuses a file that the policy holds back, or that was deleted as one of the team's.
  void expect_on_offer(const std::string& project, const Digest& key, std::string_view filename);

  Service* m_service;
  std::mutex m_key_mutex;
  PrivateKey m_key;
  std::mutex m_sound_mutex;
  std::set<Path> m_sound;
  UpstreamChain m_chain;
  UpstreamKeeper m_keeper;
  std::vector<std::unique_ptr<PullThrough>> m_downloads;
};

}  // namespace tfget::inline server
