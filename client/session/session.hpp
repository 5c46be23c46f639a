#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <variant>

#include "client/config/requirements_file.hpp"
#include "client/env/receipt.hpp"
#include "client/resolve/planner.hpp"

namespace tfget {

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
  bool no_index = false;
  Strings index_for;
};

/// What one run of the program shares between its parts. Each is set up when first asked for.
class Session {
 public:
  Session(GlobalOptions options, const Strings& arguments, Reporter& reporter);

  Reporter& reporter() const { return *m_reporter; }
  /// As typed, without the program's name or any secret.
  const Strings& arguments() const { return m_arguments; }
  const GlobalOptions& options() const { return m_options; }
  /// --registry or TFGET_REGISTRY; empty if neither is set.
  const std::string& named_registry() const { return m_options.registry; }
  const Strings& named_roots() const { return m_options.roots; }
  /// The registry at `url` under the roots and the grace that were named.
  RegistryAddress named_address(std::string name, Url url) const;

  /// --token or TFGET_TOKEN; empty if neither is set.
  const std::string& named_token() const { return m_options.token; }
  /// `registry` with that token, if it is the server that was named, or else the only one that is
  /// configured or in the receipts.
  Url with_named_token(const Url& registry) const;
  /// A usage Error if there is such a token, and it could be for `registry` or for another.
  void expect_token_decided(const Url& registry) const;
  /// Counts a server among the configured ones. Before any source is used.
  void add_known_registry(RegistryAddress address) { m_known.push_back(std::move(address)); }
  /// As --registry would.
  void name_registry(const Url& url) { m_options.registry = url.str_with_credentials(); }
  /// Lets --registry name a server in the receipts with no --root.
  void trust_receipts() { m_trusts_receipts = true; }
  /// Adds to --trusted-host. Before any source is used.
  void trust_hosts(const Strings& hosts);
  /// pip's settings, with the hosts that were named as trusted now or with a source.
  NetworkSettings network_settings() const;

  /// The registries to read, in order, each address with its token.
  std::vector<RegistryAddress> registry_addresses() const;

  /// It may be the only one whose pip can be asked for the index.
  void use_python(const Python& python) { m_named_python = python; }
  Path settings_path() const { return m_config / "settings.toml"; }
  /// The key that `publish` makes and uses when it is given none.
  Path default_key() const { return m_config / "keys" / "publisher"; }
  /// With the pins of the settings, each spread over its project's family.
  const TrustStore& trust() const;
  const Cache& cache() const { return m_cache; }
  const Path& state() const { return m_state; }

  /// Replaces what was named or configured. Before any source is used.
  void use_sources(std::vector<RegistryAddress> registries, std::string index_url, bool no_index);

  /// These add to pip's settings, so they come before any source is used.
  void use_environment(const Path& root) { use_receipts_in(m_environment = root); }
  void use_receipts_in(const Path& root);
  PipSettings pip_settings() const { return PipSettings::load(m_environment); }
  /// Before each plan. The indexes of a run's first file serve its later requests too.
  void use_requirements(const RequirementsFile& file, const MarkerEnvironment& markers);

  /// For a registry that is being written: trusts its own root, or leaves it out if it is new.
  void use_own_registry(const Path& folder, const std::optional<Digest>& root);

  Fetcher& fetcher() { return network().fetcher; }
  Sources& sources() { return network().sources; }
  Acquirer& acquirer() { return network().acquirer; }
  Planner& planner() { return network().planner; }
  /// The registry that a package came from. Safe from several threads.
  const RegistryReader& registry_of(const Receipt& receipt);
  /// The registry at `location` under `root`, or a configured one with that root. Safe from several
  /// threads.
  const RegistryReader& registry_at(const Url& location, const Digest& root);

  /// From now on, what an earlier run learned of this machine is believed while it still holds.
  void use_memos() { m_memos = Memos(m_cache.root() / "memos"); }
  const Memos& memos() const { return m_memos; }
  /// This machine, apart from its Pythons.
  const Host& local_host();
  const std::vector<Python>& pythons();

 private:
  struct Network {
    Network(Session& session, const NetworkSettings& settings);
    Fetcher fetcher;
    Sources sources;
    Acquirer acquirer;
    Planner planner;
  };
  Network& network();
  Url default_index();
  IndexSettings index_settings() const;
  std::vector<RegistryAddress> configured_addresses() const;
  std::vector<RegistryAddress> chosen_addresses() const;
  /// Where --registry points, be it a place or a source's name.
  Url named_location() const;
  const std::vector<RegistryAddress>& receipt_addresses() const;
  /// The addresses of the servers that are configured or in the receipts.
  std::set<std::string> known_servers() const;
  RegistryAddress address_for(const Url& location, const Digest& root) const;
  /// `address`, with the grace of this call if one was given.
  RegistryAddress with_named_grace(RegistryAddress address) const;

  GlobalOptions m_options;
  Strings m_arguments;
  Reporter* m_reporter;
  Path m_config;
  Path m_state;
  mutable std::optional<TrustStore> m_trust;
  std::optional<std::vector<RegistryAddress>> m_given_addresses;
  std::vector<RegistryAddress> m_known;
  Path m_receipts_root;
  mutable std::optional<std::vector<RegistryAddress>> m_receipt_addresses;
  bool m_trusts_receipts = false;
  Cache m_cache;
  Memos m_memos;
  SdistBuilder m_builder;
  Path m_environment;
  std::optional<Python> m_named_python;
  std::optional<RequirementsFile> m_requirements;
  MarkerEnvironment m_markers;

  std::unique_ptr<Network> m_network;
  std::optional<Host> m_local_host;
  std::optional<std::vector<Python>> m_pythons;
  std::mutex m_mutex;
  std::map<std::string, std::variant<std::unique_ptr<RegistryReader>, Error>> m_receipt_registries;
};

}  // namespace tfget
