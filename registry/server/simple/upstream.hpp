#pragma once

#include <set>

#include "registry/server/core/service.hpp"
#include "registry/server/simple/page.hpp"
#include "registry/server/simple/pull_through.hpp"
#include "registry/server/simple/upstream_pages.hpp"

namespace tfget::inline server {

/// Whether the registry's own builds, or a denial, keep the upstream's files of `project` from its
/// readers.
bool hides_upstream(const RegistrySnapshot& snapshot, const std::string& project);

/// The address of the upstream that was last served, without credentials; nothing if none was.
std::optional<Url> last_upstream(const Path& state);

/// The Python index that a server passes on. Safe from several threads.
class Upstream {
 public:
  /// `service` must have an upstream.
  explicit Upstream(Service& service);

  int page_life() const { return m_pages.life(); }
  /// Its files, with links to this server. `root` is the way from the page to the registry's root.
  std::vector<PageFile> files_of(const std::string& project, const std::string& root);
  /// The same for tfget, in an envelope.
  Json signed_listing(const ProjectPage& page);
  /// What the link upstream/PROJECT/KEY/FILENAME leads to.
  ServerResponse serve(const std::string& project, const std::string& key,
                       std::string_view filename);

 private:
  /// The one that is enrolled now.
  PrivateKey key();
  /// Whether the file is in the cache. An error page that was kept in its place is removed.
  bool holds_sound(const Path& path, const Digest& key, bool is_metadata_file);

  Service* m_service;
  std::mutex m_key_mutex;
  PrivateKey m_key;
  Path m_folder;
  std::mutex m_sound_mutex;
  std::set<Path> m_sound;
  UpstreamPages m_pages;
  PullThrough m_files;
};

}  // namespace tfget::inline server
