#include "client/session/config.hpp"

#include "client/config/settings.hpp"
#include "client/config/uv_settings.hpp"
#include "client/config/version.hpp"
#include "client/host/detect.hpp"
#include "client/interpreter/use.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/files.hpp"
#include "schema/base/os.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/secret.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline session {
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

Config::Config(GlobalOptions given, const Strings& typed, Reporter& reporter)
    : options(with_variables(std::move(given))),
      arguments(arguments_without_secrets(typed)),
      m_reporter(&reporter),
      m_config(own_folder(config_folder(), "")),
      m_state(own_folder(state_folder(), "")),
      m_cache(std::make_shared<Cache>(options.cache_directory.empty()
                                          ? own_folder(cache_folder(), "cache")
                                          : normal_path(options.cache_directory) / "tfget")) {}

const TrustStore& Config::trust() const {
  if (!m_found->trust) {
    PublisherPins pins;
    for (const auto& [project, keys] : Settings::load(settings_path()).pins) {
      for (const auto& member : family_names(project)) {
        pins[member].insert(keys.begin(), keys.end());
      }
    }
    m_found->trust.emplace(m_state / "trust", m_reporter).pin_publishers(std::move(pins));
  }
  return *m_found->trust;
}

/// Asking pip takes a while, so the answer is kept.
Url Config::default_index() const {
  const Path remembered = cache().folder("default-index");
  if (const std::string text = is_file(remembered) ? read_text(remembered) : "";
      Url::has_scheme(text)) {
    return Url::parse(text);
  }
  std::string address = python ? index_known_to(*python) : "";
  if (address.empty()) {
    address = index_known_to_any(pythons(), target);
  }
  if (address.empty()) {
    address = index_known_to_any(pythons_in_cache(cache()));
  }
  if (!address.empty()) {
    write_file(remembered, address, FileMode::plain, Durability::casual);
    return Url::parse(address);
  }
  throw Error(ErrorKind::unreachable,
              "no Python index is configured, and there is no pip to ask for one",
              "install pip, or give --index-url or --no-index");
}

PipSettings Config::pip_settings() const {
  PipSettings settings = PipSettings::load(target);
  for (const auto& [name, value] : options.pip_options) {
    settings.add_option(name, value);
  }
  return settings;
}

NetworkSettings Config::network_settings() const {
  const PipSettings pip = pip_settings();
  NetworkSettings settings = pip.network();
  const std::string keyring = pip.value("keyring-provider");
  if (!includes(Literals{"", "auto", "disabled", "import", "subprocess"}, keyring)) {
    fail(ErrorKind::usage, "keyring-provider is auto, disabled, import or subprocess, not {}",
         quoted_input(keyring));
  }
  settings.asks_keyring = keyring != "disabled";
  settings.user_agent = fmt::format("tfget/{}", program_version);
  extend(settings.trusted_hosts, options.trusted_hosts);
  for (const SourceSetting& source : Settings::load(settings_path()).sources) {
    if (source.trusted) {
      settings.trusted_hosts.push_back(Url::from_location(source.location).authority(true));
    }
  }
  return settings;
}

Fetcher Config::fetcher() const {
  NetworkSettings settings = network_settings();
  settings.on_unauthorized = [config = *this](const Url& url) { config.expect_token_decided(url); };
  return {settings, reporter()};
}

IndexSettings Config::index_settings(const RequirementsFile& file,
                                     const MarkerEnvironment& markers) const {
  IndexOptions command{.no_index = options.no_index ? "--no-index" : "",
                       .index_for = parse_assignments(options.index_for)};
  if (!options.index_url.empty()) {
    command.main = IndexLocation{options.index_url, "--index-url"};
  }
  for (const std::string& url : options.extra_index_urls) {
    command.extra.push_back({url, "--extra-index-url"});
  }
  for (const std::string& place : options.find_links) {
    command.find_links.push_back({place, "--find-links"});
  }
  IndexOptions uv = uv_index_options(".", markers);
  add_pins_of(file.projects, markers, uv);
  return IndexSettings::combine(index_options_of(pip_settings()), uv, file, command, markers);
}

const Host& Config::local_host() const {
  if (!m_found->host) {
    m_found->host = detect_host(probe_cache);
  }
  return *m_found->host;
}

const std::vector<Python>& Config::pythons() const {
  if (!m_found->pythons) {
    m_found->pythons = find_pythons();
  }
  return *m_found->pythons;
}

}  // namespace tfget::inline session
