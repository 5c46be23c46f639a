#include "client/session/session.hpp"

#include <algorithm>

#include "client/conda/conda.hpp"
#include "client/config/settings.hpp"
#include "client/config/uv_settings.hpp"
#include "client/config/version.hpp"
#include "client/host/detect.hpp"
#include "client/interpreter/use.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/files.hpp"
#include "schema/base/os.hpp"
#include "schema/base/secret.hpp"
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
  options.token_is_inherited = options.token.empty();
  options.token = trim(options.token.empty() ? environment_value("TFGET_TOKEN") : options.token);
  const std::string no_index = lower(environment_value("TFGET_NO_INDEX"));
  options.no_index = options.no_index || (options.index_url.empty() && !no_index.empty() &&
                                          no_index != "0" && no_index != "false");
  if (options.index_for.empty()) {
    options.index_for = words(environment_value("TFGET_INDEX_FOR"));
  }
  return options;
}

/// The pip that came with it is asked where there is one, so that no installed code runs.
std::string index_known_to(const Python& python) {
  Strings arguments{"-c",
                    "import sys; sys.path = [p for p in sys.path if p] + sys.argv[1:]\nfrom "
                    "pip._internal.models.index import PyPI\nprint(PyPI.simple_url)"};
  for (const auto& wheel : python.bundled_wheels) {
    arguments.push_back(wheel.string());
  }
  if (!python.bundled_wheels.empty()) {
    arguments.insert(arguments.begin(), "-S");
  }
  const ProcessResult result = run_process(python.command(arguments));
  return result.succeeded() && Url::has_scheme(result.output) ? std::string(trim(result.output))
                                                              : "";
}

std::string index_known_to_any(const std::vector<Python>& pythons, const Path& unchecked = {}) {
  for (const Python& python : pythons) {
    if (python.bundled_wheels.empty() && real_path(python.prefix) == unchecked) {
      continue;
    }
    if (std::string address = index_known_to(python); !address.empty()) {
      return address;
    }
  }
  return {};
}

}  // namespace

Session::Session(GlobalOptions options, const Strings& arguments, Reporter& reporter)
    : m_options(with_variables(std::move(options))),
      m_arguments(arguments_without_secrets(arguments)),
      m_reporter(&reporter),
      m_config(own_folder(config_folder(), "")),
      m_state(own_folder(state_folder(), "")),
      m_cache(own_folder(cache_folder(), "cache")),
      m_builder(m_cache.root() / "builders", reporter) {}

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
    m_trust.emplace(m_state / "trust", m_reporter).pin_publishers(std::move(pins));
  }
  return *m_trust;
}

void Session::use_sources(std::vector<RegistryAddress> registries, std::string index_url,
                          bool no_index) {
  m_given_addresses = std::move(registries);
  m_options.index_url = std::move(index_url);
  m_options.no_index = no_index;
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
    address = index_known_to_any(pythons(), m_environment);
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

void Session::trust_hosts(const Strings& hosts) {
  m_options.trusted_hosts.insert(m_options.trusted_hosts.end(), hosts.begin(), hosts.end());
}

NetworkSettings Session::network_settings() const {
  NetworkSettings settings = pip_settings().network();
  settings.user_agent = fmt::format("tfget/{}", program_version);
  std::ranges::copy(m_options.trusted_hosts, std::back_inserter(settings.trusted_hosts));
  for (const SourceSetting& source : Settings::load(settings_path()).sources) {
    if (source.trusted) {
      settings.trusted_hosts.push_back(Url::from_location(source.location).authority(true));
    }
  }
  return settings;
}

IndexSettings Session::index_settings() const {
  IndexOptions command{.no_index = m_options.no_index ? "--no-index" : "",
                       .index_for = parse_assignments(m_options.index_for)};
  if (!m_options.index_url.empty()) {
    command.main = IndexLocation{m_options.index_url, "--index-url"};
  }
  return IndexSettings::combine(index_options_of(pip_settings()), uv_index_options(".", m_markers),
                                m_requirements ? *m_requirements : RequirementsFile(), command,
                                m_markers);
}

void Session::use_requirements(const RequirementsFile& file, const MarkerEnvironment& markers) {
  m_markers = markers;
  if (!m_requirements) {
    m_requirements = file;
    if (!file.limiting_settings.empty()) {
      reporter().note("note: obeying " + join(file.limiting_settings, ", "));
    }
    if (const std::string off = m_options.index_url.empty() ? "" : index_settings().no_index;
        !off.empty()) {
      reporter().warn("--index-url is set aside by " + off);
    }
  }
  if (m_network) {
    m_network->sources.use_indexes(index_settings());
  }
}

Session::Network::Network(Session& session, const NetworkSettings& settings)
    : fetcher(settings, session.reporter()),
      sources(
          session.registry_addresses(), [&session] { return session.default_index(); },
          session.trust(), fetcher, session.m_cache),
      acquirer(session.m_cache, fetcher, sources, session.m_builder, session.reporter()),
      planner(sources, acquirer) {}

Session::Network& Session::network() {
  if (m_network) {
    return *m_network;
  }
  IndexSettings indexes = index_settings();
  NetworkSettings settings = network_settings();
  if (!m_options.token.empty()) {
    receipt_addresses();  // Read now, since any thread may ask.
    settings.on_unauthorized = [this](const Url& url) { expect_token_decided(url); };
  }
  m_network = std::make_unique<Network>(*this, settings);
  m_network->sources.use_indexes(std::move(indexes));
  m_network->sources.find_conda_with(
      [this] { return Conda::find(m_options.no_index, reporter()); });
  return *m_network;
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
