#include "client/mirror/lifetime.hpp"

#include "registry/publish/registry.hpp"
#include "registry/read/registry_api.hpp"

namespace tfget::inline mirror {
namespace {

void ask_one(RegistryAddress& address, Time seconds, Fetcher& fetcher) {
  const Time now = current_time();
  if (address.url.is_file()) {
    // Whoever can read its keys needs nobody's leave. A mere copy lasts as long as it does.
    if (const Path folder = normal_path(address.url.file_path()); !Registry::is_copy(folder, {})) {
      if (Registry registry = Registry::open(folder, {}); registry.lifetime(now) < seconds) {
        address.granted = registry.sign_for_mirror(seconds, now);
      }
    }
    return;
  }
  const Json answer = RegistryApi(address.url, fetcher)
                          .post("mirror-metadata", Json::object({{"seconds", seconds}}));
  address.granted = answer.view()["metadata"].table(&JsonView::str);
  if (const Time granted = answer.view()["seconds"].integer(); granted < seconds) {
    fetcher.reporter().warn(fmt::format("the registry {} grants a lifetime of {}, and not {}",
                                        address.name, format_duration(granted),
                                        format_duration(seconds)));
  }
}

}  // namespace

void ask_for_lifetime(std::vector<RegistryAddress>& registries, Time seconds, bool must,
                      Fetcher& fetcher) {
  for (RegistryAddress& address : registries) {
    try {
      ask_one(address, seconds, fetcher);
    } catch (const Error& error) {
      const std::string context = fmt::format("the registry {} did not grant a lifetime of {}",
                                              address.name, format_duration(seconds));
      if (must || error.kind() == ErrorKind::interrupted) {
        throw error.within(context);
      }
      fetcher.reporter().warn(error.within(context).what());
    }
  }
}

}  // namespace tfget::inline mirror
