#include "client/publish/deliver.hpp"

#include "registry/publish/registry.hpp"
#include "registry/read/registry_api.hpp"
#include "registry/server/web/feedback/store.hpp"
#include "schema/base/files.hpp"

namespace tfget::inline publish {
namespace {

template <class Record>
std::int64_t deliver_to(const std::string& path, const Record& record, const Url& registry,
                        Fetcher& fetcher) {
  if (!registry.is_file()) {
    const Json answer = RegistryApi(registry, fetcher).post(path, record.to_json());
    return answer.view()["count"].integer();
  }
  const Path folder = normal_path(registry.file_path());
  if (Registry::is_copy(folder, {})) {
    throw Error(ErrorKind::usage,
                fmt::format("{} is a copy of a registry, which can only be read", folder.string()),
                "name the registry's server or its own directory with --registry");
  }
  Registry opened = Registry::open(folder, {});
  return FeedbackStore(opened.catalog()).add(record, current_time());
}

}  // namespace

std::int64_t deliver(const SmokeReport& report, const Url& registry, Fetcher& fetcher) {
  const std::int64_t count = deliver_to("reports", report, registry, fetcher);
  if (count == 0) {
    fail(ErrorKind::failure, "{} does not list the build", registry.shown());
  }
  return count;
}

std::int64_t deliver(const BuildRequest& request, const Url& registry, Fetcher& fetcher) {
  return deliver_to("requests", request, registry, fetcher);
}

}  // namespace tfget::inline publish
