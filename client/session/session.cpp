#include "client/session/session.hpp"

#include "client/conda/conda.hpp"
#include "client/session/rattler.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline session {
namespace {

Error refusal_by_locked(const Error& error, const Url& location, const Digest& root) {
  return Error(error.kind(), error.what(),
               "tfget sends no token to a registry that only a lock file names; if your token is "
               "for this one, add " +
                   shell_command({"--registry", location.shown(), "--root", root.hex()}))
      .with_code(refusal_code);
}

}  // namespace

Session::Session(Config config, RequirementsFile file)
    : m_shared(std::make_shared<Shared>(std::move(config), std::move(file))),
      m_builder(std::make_shared<WheelBuilder>(
          m_shared->file.limits, std::bind_front(&Session::supplies_for, this), reporter())),
      m_sources(setup(), m_shared->config.trust(), fetcher(), m_shared->config.cache()),
      m_downloader(m_shared->config.cache(), fetcher(), m_sources, *m_builder, reporter()) {}

Session::Session(Session& base, IndexSettings indexes, const Host& host)
    : m_shared(base.m_shared),
      m_builder(base.m_builder),
      m_sources(base.m_sources, std::move(indexes), host),
      m_downloader(base.m_downloader, m_sources) {}

Sources::Setup Session::setup() {
  const Config& given = config();
  RequirementsFile for_any_host = m_shared->file;
  for_any_host.specs.clear();
  return {.registries = given.registry_addresses(),
          .indexes = given.index_settings(for_any_host, {}),
          .vendors = given.only_named_sources ? "none" : environment_value("TFGET_VENDORS"),
          .own_downloads = environment_value("TFGET_DOWNLOADS"),
          .find_public = [&given] { return given.default_index(); },
          .find_conda =
              [this, &given] {
                return given.only_named_sources
                           ? nullptr
                           : Conda::find(given.options.no_index,
                                         std::bind_front(fetch_rattler, std::ref(*this)),
                                         given.reporter());
              }};
}

BuildSupplies Session::supplies_for(const Python& python) {
  Session& here = for_host(config().local_host(), python.markers);
  return {&here.sources(), &here.downloader(), config().local_host()};
}

Session& Session::for_host(const Host& host, const MarkerEnvironment& markers) {
  IndexSettings indexes = config().index_settings(m_shared->file, markers);
  for (const auto& session : m_for_hosts) {
    if (session->m_sources.serves(indexes, host)) {
      return *session;
    }
  }
  return *m_for_hosts.emplace_back(new Session(*this, std::move(indexes), host));
}

const RegistryReader& Session::registry_of(const Receipt& receipt) {
  return registry_at(Url::parse(receipt.location), receipt.signature.value().root);
}

const RegistryReader& Session::registry_at(const Url& location, const Digest& root) {
  const std::scoped_lock lock(m_shared->mutex);
  const std::string key = root.hex() + location.str();
  auto entry = m_shared->registries.find(key);
  if (entry == m_shared->registries.end()) {
    const RegistryAddress address = config().address_for(location, root);
    entry = m_shared->registries.try_emplace(key).first;
    try {
      entry->second =
          std::make_unique<RegistryReader>(address, config().trust(), fetcher(), current_time());
    } catch (const Error& error) {
      entry->second = error.is_refusal() && address.from_lock && is_safe_route(location)
                          ? refusal_by_locked(error, location, root)
                          : error;
    }
  }
  if (const auto* error = std::get_if<Error>(&entry->second)) {
    throw Error(*error);
  }
  return *std::get<0>(entry->second);
}

}  // namespace tfget::inline session
