#pragma once

#include <list>
#include <vector>

#include "registry/server/core/service.hpp"
#include "registry/server/simple/upstream_order.hpp"
#include "registry/server/simple/upstream_pages.hpp"

namespace tfget::inline server {

/// Notes the upstreams that are served, without credentials, for commands that are run on the
/// folder.
void remember_upstreams(const Service& service);
/// What the server of a folder was last given. It has no upstreams if that had none.
ServiceOptions as_last_served(Registry& registry, const NetworkSettings& network);

/// The pages of a server's upstreams, read as one. Safe from several threads.
class UpstreamChain {
 public:
  explicit UpstreamChain(Service& service);

  enum class Asking {
    fully,    ///< A 502 if one cannot be asked and no page of it is kept.
    briefly,  ///< An Error after one short try.
    never,    ///< What they listed when they were last asked.
  };
  std::vector<UpstreamFile> files_of(const std::string& project, Asking asking = Asking::fully);
  std::string id_of(std::size_t upstream) const { return upstream_id(m_upstreams->at(upstream)); }
  UpstreamPages& pages(std::size_t upstream) { return *m_pages.at(upstream); }

 private:
  const std::vector<Url>* m_upstreams;
  std::vector<std::unique_ptr<UpstreamPages>> m_pages;
};

}  // namespace tfget::inline server
