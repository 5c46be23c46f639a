#include "registry/server/simple/upstream_chain.hpp"

#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline server {
namespace {

Path address_file(const Path& state) {
  return upstream_root(state) / "address";
}

}  // namespace

void remember_upstreams(const Service& service) {
  write_file(address_file(service.state_folder()),
             join(mapped(service.options().upstreams, &Url::str), "\n") + "\n", FileMode::secret);
}

ServiceOptions as_last_served(Registry& registry, const NetworkSettings& network) {
  const Path path = address_file(registry.state_folder());
  return {.folder = registry.folder(),
          .state = registry.state_folder(),
          .upstreams = mapped(is_file(path) && registry.catalog().policy().upstream
                                  ? words(read_text(path), "\r\n")
                                  : Strings(),
                              Url::parse),
          .network = network};
}

UpstreamChain::UpstreamChain(Service& service)
    : m_upstreams(&service.options().upstreams), m_pages(mapped(*m_upstreams, [&](const Url& url) {
        return std::make_unique<UpstreamPages>(url, upstream_folder(service.state_folder(), url),
                                               service.options().network, service.log());
      })) {}

std::vector<UpstreamFile> UpstreamChain::files_of(const std::string& project, Asking asking) {
  std::vector<UpstreamPlace> places;
  for (const auto& each : m_pages) {
    const Url& url = (*m_upstreams)[places.size()];
    places.push_back(
        {[&, asking] {
           return *(asking == Asking::fully
                        ? each->files_of(project)
                        : (asking == Asking::briefly ? each->ask_briefly(project)
                                                     : each->last_listed(project)));
         },
         [&, asking] { return names_flavour(url) || each->is_flat(asking != Asking::never); }});
  }
  return merge_upstreams(project, places);
}

}  // namespace tfget::inline server
