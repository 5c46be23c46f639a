#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "client/cache/cache.hpp"
#include "client/conda/conda.hpp"
#include "client/sources/downloads.hpp"
#include "client/sources/indexes.hpp"
#include "client/sources/mirror_layout.hpp"
#include "client/sources/vendors.hpp"
#include "registry/read/registry_reader.hpp"
#include "schema/model/host.hpp"

namespace tfget::inline sources {

/// The sources of a run for one kind of host, each opened when first needed, and what they have
/// listed so far. precedence.hpp has the rules. Safe from several threads.
class Sources {
 public:
  struct Setup {
    std::vector<RegistryAddress> registries;
    IndexSettings indexes;
    /// As TFGET_VENDORS.
    std::string vendors = "none";
    /// As TFGET_DOWNLOADS.
    Path own_downloads;
    PublicIndexFinder find_public;
    std::function<std::shared_ptr<Conda>()> find_conda;
  };
  Sources(Setup setup, const TrustStore& trust, Fetcher& fetcher, const Cache& cache);
  /// With the registries and the conda of `base`. An index may list ten thousand files of one
  /// project, so a long list keeps only one file of each version for systems other than `host`'s.
  Sources(Sources& base, IndexSettings indexes, Host host);
  /// Whether it lists what one made with these would.
  bool serves(const IndexSettings& indexes, const Host& host) const;

  Fetcher& fetcher() const { return *m_fetcher; }
  const Vendors& vendors() const { return m_base->m_vendors; }
  const TrustStore& trust() const { return *m_trust; }
  /// Each tree of a mirror is one. Throws if one cannot be read: falling through to a later source
  /// would let it stand in.
  const std::vector<std::unique_ptr<RegistryReader>>& registries();
  /// Null if there is no index, upstream or find-links.
  const Indexes* index();
  /// The source of runtimes and interpreters that no registry has. Null if there is none.
  Conda* conda();
  /// Makers' own downloads, which come after every other source.
  Downloads& downloads() const { return m_base->m_downloads; }
  std::optional<Downloads::Ban> downloads_ban() const {
    return downloads().ban(m_setup.indexes.no_index);
  }
  /// The maker's downloads of `name` that may be chosen: none under a ban, or if a registry holds
  /// it.
  std::vector<CandidatePtr> makers_files(const std::string& name, const std::vector<Host>& hosts);

  /// The registry that holds `name`'s family; null if none does.
  const RegistryReader* holder_of(const std::string& name);
  /// Whether a registry holds it as someone's own builds, and not as files of an index.
  bool is_curated(const std::string& name);
  /// The same objects each time.
  std::vector<CandidatePtr> candidates(const std::string& name);
  /// All of them, asked for afresh.
  std::vector<CandidatePtr> list(const std::string& name);

  /// Throws if the candidate's registry is a mirror that lists it but left it out.
  void expect_mirrored(const Candidate& candidate);
  /// That Error, unless the cache makes up for it.
  std::optional<Error> absence_of(const Candidate& candidate);

 private:
  const std::optional<Inventory>& inventory_of(const RegistryReader& registry);
  std::optional<Error> left_out(const Candidate& candidate);
  bool is_public(const Source& source);

  Setup m_setup;
  Sources* m_base = this;
  Host m_host;
  const TrustStore* m_trust;
  Fetcher* m_fetcher;
  const Cache* m_cache;

  Vendors m_vendors;
  Downloads m_downloads;
  std::mutex m_mutex;
  std::size_t m_opened = 0;
  std::vector<std::unique_ptr<RegistryReader>> m_registries;
  std::vector<SourcePtr> m_registry_sources;
  std::map<const RegistryReader*, std::optional<Inventory>> m_inventories;
  std::optional<Indexes> m_index;
  std::set<std::string> m_notes;
  std::optional<std::shared_ptr<Conda>> m_conda;
  std::map<std::string, std::vector<CandidatePtr>> m_listed;
};

}  // namespace tfget::inline sources
