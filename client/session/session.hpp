#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <variant>

#include "client/builder/wheel_builder.hpp"
#include "client/env/receipt.hpp"
#include "client/fetch/downloader.hpp"
#include "client/session/config.hpp"

namespace tfget::inline session {

/// The sources that a finished Config and a requirements file name, and the means to download.
class Session {
 public:
  explicit Session(Config config, RequirementsFile file = {});

  /// The session in which to plan for one host, since markers can choose indexes. It shares this
  /// one's registries, and lasts as long.
  Session& for_host(const Host& host, const MarkerEnvironment& markers);

  const Config& config() const { return m_shared->config; }
  Reporter& reporter() const { return config().reporter(); }
  Fetcher& fetcher() { return m_shared->fetcher; }
  Sources& sources() { return m_sources; }
  Downloader& downloader() { return m_downloader; }
  const WheelBuilder& builder() const { return *m_builder; }

  /// The registry that a package came from. Safe from several threads.
  const RegistryReader& registry_of(const Receipt& receipt);
  /// As Config::address_for. Safe from several threads.
  const RegistryReader& registry_at(const Url& location, const Digest& root);

 private:
  struct Shared {
    Shared(Config given, RequirementsFile read) : config(std::move(given)), file(std::move(read)) {}

    Config config;
    RequirementsFile file;
    Fetcher fetcher = config.fetcher();
    std::mutex mutex;
    std::map<std::string, std::variant<std::unique_ptr<RegistryReader>, Error>> registries;
  };

  Session(Session& base, IndexSettings indexes, const Host& host);
  Sources::Setup setup();
  BuildSupplies supplies_for(const Python& python);

  std::shared_ptr<Shared> m_shared;
  std::shared_ptr<WheelBuilder> m_builder;
  Sources m_sources;
  Downloader m_downloader;
  std::vector<std::unique_ptr<Session>> m_for_hosts;
};

}  // namespace tfget::inline session
