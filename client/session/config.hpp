#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/cache/cache.hpp"
#include "client/config/index_settings.hpp"
#include "client/env/history.hpp"
#include "client/host/python.hpp"
#include "registry/read/registry_reader.hpp"

namespace tfget::inline session {

/// The options that every command takes.
struct GlobalOptions {
  bool json = false;
  bool quiet = false;
  bool verbose = false;
  std::string registry;
  Strings roots;
  std::string grace;
  std::string token;
  /// Whether it came from TFGET_TOKEN, and so was perhaps not meant for this command.
  bool token_is_inherited = false;
  Strings trusted_hosts;
  std::string index_url;
  Strings extra_index_urls;
  Strings find_links;
  bool no_index = false;
  Strings index_for;
  /// Those of pip's options that mean what its settings of the same names do.
  std::vector<std::pair<std::string, std::string>> pip_options;
  std::string cache_directory;
};

/// What the command line, the environment variables and the settings files say, and what this
/// machine has. It opens no source. A command that knows more, such as its target, copies it and
/// fills that in before it makes a Session.
class Config {
 public:
  Config(GlobalOptions given, const Strings& typed, Reporter& reporter);

  GlobalOptions options;
  /// As typed, without the program's name or any secret.
  Strings arguments;
  /// If set, these take the place of the registries that are named or configured.
  std::optional<std::vector<RegistryAddress>> registries;
  /// Further servers that count among the configured ones.
  std::vector<RegistryAddress> known_registries;
  /// The environment or the prefix that is worked on. Its pip.conf and its receipts count.
  Path target;
  /// Lets --registry name a server in those receipts with no --root.
  bool trusts_receipts = false;
  /// Keeps to the sources that the user has named, without makers' sites and conda.
  bool only_named_sources = false;
  /// It may be the only one whose pip can be asked for the index.
  std::optional<Python> python;
  /// What an earlier run learned of this machine. Unless it is set, nothing is remembered.
  ProbeCache probe_cache;

  Reporter& reporter() const { return *m_reporter; }
  Path settings_path() const { return m_config / "settings.toml"; }
  /// The key that `publish` makes and uses when it is given none.
  Path default_key() const { return m_config / "keys" / "publisher"; }
  const Cache& cache() const { return *m_cache; }
  void use_cache(std::shared_ptr<const Cache> cache) { m_cache = std::move(cache); }
  const Path& state() const { return m_state; }
  CheckHistory history() const { return CheckHistory(m_state / "checks"); }
  /// With the pins of the settings, each spread over its project's family.
  const TrustStore& trust() const;

  /// The registries to read, in order, each address with its token.
  std::vector<RegistryAddress> registry_addresses() const;
  /// The registry at `url` under the roots and the grace that were named.
  RegistryAddress named_address(std::string name, Url url) const;
  /// The registry at `location` under `root`, or a configured one with that root.
  RegistryAddress address_for(const Url& location, const Digest& root) const;
  /// `registry` with the token, if it is the server that was named, or else the only one that is
  /// configured or in the receipts.
  Url with_named_token(const Url& registry) const;
  /// A usage Error if there is a token, and it could be for `registry` or for another.
  void expect_token_decided(const Url& registry) const;

  PipSettings pip_settings() const;
  /// pip's settings, with the hosts that were named as trusted now or with a source.
  NetworkSettings network_settings() const;
  Fetcher fetcher() const;
  IndexSettings index_settings(const RequirementsFile& file,
                               const MarkerEnvironment& markers) const;
  /// The index that pip itself would use if nothing were configured.
  Url default_index() const;

  /// This machine, apart from its Pythons. Like those, it is looked at once for all copies.
  const Host& local_host() const;
  const std::vector<Python>& pythons() const;

 private:
  struct Found {
    std::optional<TrustStore> trust;
    std::optional<Host> host;
    std::optional<std::vector<Python>> pythons;
  };

  std::vector<RegistryAddress> configured_addresses() const;
  std::vector<RegistryAddress> chosen_addresses() const;
  std::vector<RegistryAddress> receipt_addresses() const;
  /// Where --registry points, be it a place or a source's name.
  Url named_location() const;
  /// The addresses of the servers that are configured or in the receipts.
  std::set<std::string> known_servers() const;
  /// `address`, with the grace of this call if one was given.
  RegistryAddress with_named_grace(RegistryAddress address) const;

  Reporter* m_reporter;
  Path m_config;
  Path m_state;
  std::shared_ptr<const Cache> m_cache;
  std::shared_ptr<Found> m_found = std::make_shared<Found>();
};

}  // namespace tfget::inline session
