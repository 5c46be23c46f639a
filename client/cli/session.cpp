#include "client/cli/session.hpp"

#include <algorithm>

#include "client/cli/settings.hpp"
#include "client/conda/conda.hpp"
#include "client/host/detect.hpp"
#include "client/interpreter/use.hpp"
#include "client/mirror/trees.hpp"
#include "registry/choose/family.hpp"
#include "registry/source/pip_settings.hpp"
#include "schema/base/files.hpp"
#include "schema/base/os.hpp"
#include "schema/base/system.hpp"

namespace tfget {
namespace {

/// `inner` of TFGET_HOME, or else tfget's folder in the platform's usual place. Windows has one
/// such place for state and caches.
Path own_folder(const Path& usual, std::string_view inner) {
  const std::string home = environment_value("TFGET_HOME");
  if (home.empty() && !on_windows) {
    return usual / "tfget";
  }
  return (home.empty() ? usual / "tfget" : normal_path(home)) / inner;
}

GlobalOptions with_variables(GlobalOptions options) {
  if (options.registry.empty()) {
    options.registry = environment_value("TFGET_REGISTRY");
  }
  if (const std::string root = environment_value("TFGET_ROOT");
      options.roots.empty() && !root.empty()) {
    options.roots = {root};
  }
  if (options.grace.empty()) {
    options.grace = trim(environment_value("TFGET_GRACE"));
  }
  options.token = trim(options.token.empty() ? environment_value("TFGET_TOKEN") : options.token);
  const std::string no_index = lower(environment_value("TFGET_NO_INDEX"));
  options.no_index = options.no_index || (options.index_url.empty() && !no_index.empty() &&
                                          no_index != "0" && no_index != "false");
  return options;
}

std::vector<Url> locations(std::initializer_list<Strings> lists) {
  std::vector<Url> urls;
  for (const Strings& list : lists) {
    std::ranges::transform(list, std::back_inserter(urls), Url::from_location);
  }
  return urls;
}

std::string index_known_to(const Python& python) {
  Strings arguments{"-c",
                    "import sys; sys.path = [p for p in sys.path if p] + sys.argv[1:]\nfrom "
                    "pip._internal.models.index import PyPI\nprint(PyPI.simple_url)"};
  for (const auto& wheel : python.bundled_wheels) {
    arguments.push_back(wheel.string());
  }
  const ProcessResult result = run_process(python.command(arguments));
  return result.succeeded() && Url::has_scheme(result.output) ? std::string(trim(result.output))
                                                              : "";
}

std::string index_known_to_any(const std::vector<Python>& pythons) {
  for (const Python& python : pythons) {
    if (std::string address = index_known_to(python); !address.empty()) {
      return address;
    }
  }
  return {};
}

}  // namespace

void GlobalOptions::declare(Subcommand& top) {
  top.flag("--json", json, "Print one JSON document, errors too");
  top.flag("-q,--quiet", quiet, "Show no progress");
  top.flag("-v,--verbose", verbose, "Also show each request, child process and use of the cache");
  top.value("--registry", registry, "LOCATION",
            "Use this registry, a folder or a URL, instead of the configured ones");
  top.values("--root", roots, "ROOT", "The registry's root.json or its fingerprint; may repeat");
  top.value("--grace", grace, "DAYS",
            "Accept a registry's metadata for this long after it has expired");
  top.value("--token", token, "TOKEN",
            "For the registry server that is named, or else the first configured");
  top.value("--index-url", index_url, "URL", "Use this Python index instead of pip's");
  top.flag("--no-index", no_index, "Use no Python index");
}

Session::Session(GlobalOptions options, Strings arguments, Terminal& terminal)
    : m_options(with_variables(std::move(options))),
      m_arguments(std::move(arguments)),
      m_terminal(&terminal),
      m_config(own_folder(config_folder(), "")),
      m_state(own_folder(state_folder(), "")),
      m_cache(own_folder(cache_folder(), "cache")),
      m_builder(m_cache.root() / "builders", terminal) {}

void Session::use_own_registry(const Path& folder, const std::optional<Digest>& root) {
  if (!m_options.registry.empty()) {
    m_options.registry = root ? folder.string() : "";
    m_options.roots = {root.value_or(Digest()).hex()};
  }
}

const TrustStore& Session::trust() const {
  if (!m_trust) {
    PublisherPins pins;
    for (const auto& [project, keys] : Settings::load(settings_path()).pins) {
      for (const auto& member : family_names(project)) {
        pins[member].insert(keys.begin(), keys.end());
      }
    }
    m_trust.emplace(m_state / "trust", m_terminal).pin_publishers(std::move(pins));
  }
  return *m_trust;
}

void Session::use_sources(std::vector<RegistryAddress> registries, std::string index_url,
                          bool no_index) {
  m_given_addresses = std::move(registries);
  m_options.index_url = std::move(index_url);
  m_options.no_index = no_index;
}

RegistryAddress Session::with_named_grace(RegistryAddress address) const {
  if (!m_options.grace.empty()) {
    address.grace_days = parse_grace("--grace", m_options.grace);
  }
  return address;
}

RegistryAddress Session::named_address(std::string name, Url url) const {
  RegistryAddress address{std::move(name), std::move(url)};
  for (const auto& root : m_options.roots) {
    const Strings parts = words(root, ", ");
    if (parts.size() > 1 && std::ranges::all_of(parts, [](const std::string& part) {
          return Digest::try_parse(part).has_value();
        })) {
      address.roots.push_back(Digest::parse(parts.front()));
      address.more.clear();
      std::transform(parts.begin() + 1, parts.end(), std::back_inserter(address.more),
                     Digest::parse);
    } else {
      address.roots.push_back(trust().pin(root));
    }
  }
  return with_named_grace(std::move(address));
}

std::vector<RegistryAddress> Session::registry_addresses() const {
  std::vector<RegistryAddress> addresses =
      m_given_addresses ? *m_given_addresses : chosen_addresses();
  for (RegistryAddress& address : addresses) {
    address = with_named_grace(std::move(address));
  }
  return addresses;
}

std::vector<RegistryAddress> Session::chosen_addresses() const {
  std::vector<RegistryAddress> addresses;
  for (auto& source : Settings::load(settings_path()).sources) {
    addresses.push_back({source.name,
                         Url::from_location(source.location).as_folder().with_token(source.token),
                         std::move(source.roots), source.grace_days, std::move(source.more)});
  }
  if (m_options.registry.empty()) {
    // A token is for one server, and is shown to no other.
    const auto server = std::ranges::find_if(
        addresses, [](const RegistryAddress& address) { return !address.url.is_file(); });
    if (server != addresses.end()) {
      server->url = server->url.with_token(m_options.token);
    }
    return addresses;
  }

  Url url = Url::from_location(m_options.registry).as_folder().with_token(m_options.token);
  const auto known = std::ranges::find_if(addresses, [&](const RegistryAddress& address) {
    return address.url.str() == url.str() ||
           (address.name == m_options.registry && !is_folder(url.file_path()));
  });
  if (m_options.roots.empty() && known != addresses.end()) {
    known->url = known->url.with_token(m_options.token);
    return {*known};
  }
  if (url.credentials.empty() && known != addresses.end() && known->url.str() == url.str()) {
    url.credentials = known->url.credentials;
  }
  if (m_options.roots.empty()) {
    throw Error(ErrorKind::usage,
                fmt::format("the registry {} has no pinned root, and none is trusted silently",
                            url.shown()),
                "add --root with the fingerprint or the root.json that its owner gave you");
  }
  return {named_address(url.shown(), url)};
}

/// With none configured, the index is whichever pip itself would use. Asking pip takes a while, so
/// the answer is kept.
Url Session::default_index() {
  const Path remembered = m_cache.folder("default-index");
  if (const std::string text = is_file(remembered) ? read_text(remembered) : "";
      Url::has_scheme(text)) {
    return Url::parse(text);
  }
  std::string address = m_named_python ? index_known_to(*m_named_python) : "";
  if (address.empty()) {
    address = index_known_to_any(pythons());
  }
  if (address.empty()) {
    address = index_known_to_any(pythons_in_cache(m_cache));
  }
  if (!address.empty()) {
    write_file(remembered, address, FileMode::plain, Durability::casual);
    return Url::parse(address);
  }
  throw Error(ErrorKind::unreachable,
              "no Python index is configured, and there is no pip to ask for one",
              "install pip, or give --index-url or --no-index");
}

Session::Network::Network(Session& session, const NetworkSettings& settings,
                          Sources::IndexOpener open_index)
    : fetcher(settings, session.reporter()),
      sources(session.registry_addresses(), std::move(open_index), session.trust(), fetcher,
              session.m_cache),
      acquirer(session.m_cache, fetcher, sources, session.m_builder, session.reporter()),
      planner(sources, acquirer) {}

Session::Network& Session::network() {
  if (m_network) {
    return *m_network;
  }
  const PipSettings pip = PipSettings::load(m_environment);
  NetworkSettings settings = pip.network();
  settings.user_agent = fmt::format("tfget/{}", program_version);
  const auto open_index = [this, pip]() -> std::unique_ptr<PythonIndex> {
    if (m_options.no_index && m_requirements.find_links.empty()) {
      return nullptr;
    }
    if (m_options.no_index || !m_options.index_url.empty()) {
      return std::make_unique<PythonIndex>(
          locations({m_options.no_index ? Strings() : Strings{m_options.index_url}}),
          locations({m_requirements.find_links}), fetcher());
    }
    std::vector<Url> indexes;
    if (!pip.flag("no-index") && !m_requirements.no_index) {
      const std::string first =
          m_requirements.index_url.empty() ? pip.value("index-url") : m_requirements.index_url;
      indexes = locations({pip.list("extra-index-url"), m_requirements.extra_index_urls});
      indexes.insert(indexes.begin(), first.empty() ? default_index() : Url::from_location(first));
    }
    return std::make_unique<PythonIndex>(
        std::move(indexes), locations({pip.list("find-links"), m_requirements.find_links}),
        fetcher());
  };
  m_network = std::make_unique<Network>(*this, settings, open_index);
  m_network->sources.find_conda_with(
      [this] { return Conda::find(m_options.no_index, reporter()); });
  return *m_network;
}

const RegistryReader& Session::registry_of(const Receipt& receipt) {
  return registry_at(Url::parse(receipt.location), receipt.signature.value().root);
}

const RegistryReader& Session::registry_at(const Url& location, const Digest& root) {
  const std::scoped_lock lock(m_mutex);

  const auto [entry, is_new] = m_receipt_registries.try_emplace(root.hex() + location.str());
  if (is_new) {
    // A source that is in use and has the same root may be the registry's new place, and has any
    // password.
    std::vector<RegistryAddress> addresses;
    for (const RegistryAddress& source : registry_addresses()) {
      std::ranges::move(tree_addresses(source), std::back_inserter(addresses));
    }

    auto same = std::ranges::find(addresses, location.str(),
                                  [](const RegistryAddress& address) { return address.url.str(); });
    if (same == addresses.end()) {
      same = std::ranges::find_if(addresses, [&](const RegistryAddress& address) {
        return std::ranges::count(address.roots, root) > 0;
      });
    }
    try {
      entry->second = std::make_unique<RegistryReader>(
          same != addresses.end() ? *same : with_named_grace({location.shown(), location, {root}}),
          trust(), fetcher(), current_time());
    } catch (const Error& error) {
      entry->second = error;
    }
  }
  if (const auto* error = std::get_if<Error>(&entry->second)) {
    throw Error(*error);
  }
  return *std::get<0>(entry->second);
}

const Host& Session::local_host() {
  if (!m_local_host) {
    m_local_host = detect_host(m_memos);
  }
  return *m_local_host;
}

const std::vector<Python>& Session::pythons() {
  if (!m_pythons) {
    m_pythons = find_pythons();
  }
  return *m_pythons;
}

}  // namespace tfget
