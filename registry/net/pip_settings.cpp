#include "registry/net/pip_settings.hpp"

#include <algorithm>
#include <cstdlib>

#include "registry/net/netrc.hpp"
#include "registry/net/system_settings.hpp"
#include "schema/base/child.hpp"
#include "schema/base/encoding.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline net {
namespace {

constexpr std::size_t global_layer = 0;
constexpr std::size_t install_layer = 1;
constexpr std::size_t variable_layer = 2;

constexpr std::string_view true_words = "y yes t true on 1";
constexpr std::string_view false_words = "n no f false off 0";
constexpr std::string_view pip_flags =
    "break-system-packages compile disable-pip-version-check dry-run force-reinstall "
    "ignore-installed ignore-requires-python isolated no-build-isolation no-cache-dir no-clean "
    "no-color no-compile no-deps no-index no-input no-require-hashes no-warn-conflicts "
    "no-warn-script-location pre prefer-binary require-hashes require-virtualenv upgrade user";

bool is_among(std::string_view list, const std::string& word) {
  return includes(words(list), word);
}

std::vector<Path> settings_files(const Path& environment) {
  const std::string named = environment_value("PIP_CONFIG_FILE");
  const PipPlaces places = pip_places();
  if (named == places.null_device) {
    return {};
  }
  std::vector<Path> files = places.machine;
  if (!is_file(named)) {
    files.insert(files.end(), places.user.begin(), places.user.end());
  }
  if (!environment.empty()) {
    files.push_back(environment / places.filename);
  }
  files.emplace_back(named);
  return files;
}

std::string normal_key(std::string_view key) {
  key = trim(key);
  consume(key, "--");
  return replace_all(lower(key), "_", "-");
}

std::string option_name(const std::string& name) {
  static const std::map<std::string, std::string> aliases{{"default-timeout", "timeout"},
                                                          {"no-dependencies", "no-deps"},
                                                          {"pypi-url", "index-url"},
                                                          {"require-venv", "require-virtualenv"}};
  return lookup(aliases, name).value_or(name);
}

std::string expand_home(std::string_view path) {
  return consume(path, "~/") ? (home_folder() / path).string() : std::string(path);
}

std::optional<double> number_in(const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return !text.empty() && *end == '\0' && number >= 0 ? std::optional(number) : std::nullopt;
}

int whole_number(const std::string& text, int fallback, int least) {
  const auto number = number_in(text);
  return number ? std::max(static_cast<int>(std::min(*number, 86400.0)), least) : fallback;
}

void expect_valid(const PipSetting& setting) {
  const auto& [name, value, origin] = setting;
  std::string_view wanted;
  if (is_among(pip_flags, name) && !setting.is_on() && !is_among(false_words, lower(value))) {
    wanted = "yes or no";
  } else if ((name == "timeout" && !number_in(value)) ||
             (name == "retries" && !parse_uint(value))) {
    wanted = "a number";
  } else {
    return;
  }
  fail(ErrorKind::usage, "{} takes {}, not {}", origin, wanted, quoted_input(value));
}

using IniSection = std::vector<std::pair<std::string, std::string>>;

/// As Python's configparser. No line is quoted in an error, since it may hold a password.
std::map<std::string, IniSection> parse_ini(std::string_view text, const std::string& filename) {
  std::map<std::string, IniSection> sections;
  IniSection* section = nullptr;
  std::size_t option_indent = SIZE_MAX;
  std::size_t number = 0;
  const auto expect = [&](bool is_right, std::string_view problem) {
    if (!is_right) {
      throw Error(
          ErrorKind::usage, fmt::format("{}:{}: {}", filename, number, problem),
          "pip refuses this file too; mend it, or set PIP_CONFIG_FILE=" + pip_places().null_device);
    }
  };
  for (const auto& raw : lines(text)) {
    ++number;
    const auto line = trim(raw);
    const std::size_t indent = raw.find_first_not_of(" \t");
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) {
      continue;
    }
    if (indent > option_indent) {
      section->back().second.append(" ").append(line);
    } else if (const auto end = line.rfind(']');
               line.starts_with('[') && end != std::string_view::npos && end > 1) {
      const auto [entry, is_new] = sections.try_emplace(std::string(line.substr(1, end - 1)));
      expect(is_new || entry->first == "DEFAULT", "this section is in the file twice");
      section = &entry->second;
      option_indent = SIZE_MAX;
    } else {
      const auto at = line.find_first_of("=:");
      expect(section != nullptr, "a section such as [global] must come first");
      expect(at != std::string_view::npos && at > 0, "it is neither NAME = VALUE nor a [section]");
      const std::string key = normal_key(line.substr(0, at));
      expect(!includes(*section, key, &IniSection::value_type::first),
             "this setting is in its section twice");
      section->emplace_back(key, line.substr(at + 1));
      option_indent = indent;
    }
  }
  return sections;
}

}  // namespace

bool PipSetting::is_on() const {
  return is_among(true_words, lower(value));
}

PipSettings PipSettings::load(const Path& environment) {
  PipSettings settings;
  for (const auto& file : settings_files(environment)) {
    if (is_file(file)) {
      const std::string text = read_file(file, limits::text_file);
      if (unmarked_text(text) != text) {
        throw Error(
            ErrorKind::usage,
            fmt::format("{} starts with a byte-order mark, so pip cannot read it", file.string()),
            "save it as UTF-8 without one");
      }
      settings.read(text, file.string());
    }
  }
  for (const std::string& variable : own_variable_names()) {
    if (variable.starts_with("PIP_")) {
      settings.set(variable_layer,
                   {normal_key(variable.substr(4)), environment_value(variable), variable});
    }
  }
  std::ranges::for_each(settings.all(), expect_valid);
  return settings;
}

void PipSettings::set(std::size_t layer, PipSetting setting) {
  std::erase_if(m_layers.at(layer),
                [&](const PipSetting& old) { return old.name == setting.name; });
  m_layers.at(layer).push_back(std::move(setting));
}

void PipSettings::read(std::string_view text, const std::string& filename) {
  auto sections = parse_ini(text, filename);
  for (const auto& [title, layer] :
       {std::pair{"global", global_layer}, std::pair{"install", install_layer}}) {
    for (const char* part : {"DEFAULT", title}) {
      for (const auto& [name, value] : sections.contains(title) ? sections[part] : IniSection()) {
        set(layer, {name, value, fmt::format("{} in {}", name, filename)});
      }
    }
  }
}

std::vector<PipSetting> PipSettings::all() const {
  std::vector<PipSetting> settings;
  for (const auto& layer : m_layers) {
    for (const auto& [name, value, origin] : layer) {
      if (!trim(value).empty()) {
        settings.push_back({option_name(name), std::string(trim(value)), origin});
      }
    }
  }
  return settings;
}

PipSetting PipSettings::find(std::string_view name) const {
  PipSetting last;
  for (PipSetting& setting : all()) {
    if (setting.name == name) {
      last = std::move(setting);
    }
  }
  return last;
}

NetworkSettings PipSettings::network() const {
  NetworkSettings network;
  for (const auto& path : {expand_home(value("cert")), environment_value("REQUESTS_CA_BUNDLE"),
                           environment_value("SSL_CERT_FILE")}) {
    if (!path.empty()) {
      add_once(network.authorities, path);
    }
  }
  network.client_certificate = expand_home(value("client-cert"));
  network.trusted_hosts = words(value("trusted-host"));
  network.proxies = ProxyRules::from_environment();
  if (network.proxies.http.empty() && network.proxies.https.empty()) {
    const std::string spared = network.proxies.no_proxy;
    network.proxies = system_proxies();
    network.proxies.no_proxy += "," + spared;
  }
  if (const auto proxy = value("proxy"); !proxy.empty()) {
    network.proxies.http = network.proxies.https = proxy;
  }
  const Path netrc = environment_variable("NETRC").value_or(pip_places().netrc.string());
  if (is_file(netrc)) {
    network.logins = parse_netrc(read_text(netrc));
  }
  network.timeout_seconds = whole_number(value("timeout"), network.timeout_seconds, 1);
  network.retries = whole_number(value("retries"), network.retries, 0);
  return network;
}

}  // namespace tfget::inline net
