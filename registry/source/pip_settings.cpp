#include "registry/source/pip_settings.hpp"

#include <algorithm>
#include <ranges>

#include "registry/source/system_settings.hpp"
#include "schema/base/files.hpp"
#include "schema/base/system.hpp"
#include "schema/model/dotted.hpp"

namespace tfget {
namespace {

constexpr int global_layer = 0;
constexpr int install_layer = 1;
constexpr int variable_layer = 2;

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

std::string option_name(std::string_view key) {
  key = trim(key);
  consume(key, "--");
  const std::string name = replace_all(lower(key), "_", "-");
  return name == "default-timeout" ? "timeout" : name;
}

std::string expand_home(std::string_view path) {
  return consume(path, "~/") ? (home_folder() / path).string() : std::string(path);
}

int whole_number(const std::string& text, int fallback, int least) {
  const auto number = Dotted::leading(text);
  return number ? std::max(static_cast<int>(std::min((*number)[0], 86400U)), least) : fallback;
}

/// A word, or text in double quotes, where a backslash keeps the next character.
std::string take_netrc_token(std::string_view& text) {
  if (!consume(text, "\"")) {
    return std::string(take_while(text, [](char c) { return !is_space(c); }));
  }
  std::string token;
  while (!text.empty() && !consume(text, "\"")) {
    text.remove_prefix(text.size() > 1 && text.front() == '\\' ? 1 : 0);
    token += text.front();
    text.remove_prefix(1);
  }
  return token;
}

/// Without comments, or macros, which last until an empty line.
Strings netrc_tokens(std::string_view text) {
  Strings tokens;
  bool in_macro = false;
  for (const auto& line : lines(text)) {
    std::string_view rest = trim(line);
    in_macro = in_macro ? !rest.empty() : rest.starts_with("macdef ");
    if (in_macro || rest.starts_with('#')) {
      continue;
    }
    for (; !rest.empty(); rest = trim(rest)) {
      tokens.push_back(take_netrc_token(rest));
    }
  }
  return tokens;
}

}  // namespace

PipSettings PipSettings::load(const Path& environment) {
  PipSettings settings;
  for (const auto& file : settings_files(environment)) {
    if (is_file(file)) {
      settings.read(read_text(file));
    }
  }
  for (const std::string name :
       {"index-url", "extra-index-url", "find-links", "no-index", "cert", "client-cert", "proxy",
        "trusted-host", "default-timeout", "timeout", "retries"}) {
    if (const auto value = environment_value("PIP_" + replace_all(upper(name), "-", "_"));
        !value.empty()) {
      settings.m_layers[variable_layer][option_name(name)] = value;
    }
  }
  return settings;
}

void PipSettings::read(std::string_view text) {
  std::map<std::string, std::string>* section = nullptr;
  std::string* last = nullptr;
  std::size_t last_indent = 0;
  for (const auto& raw : lines(text)) {
    const auto line = trim(raw);
    const std::size_t indent = raw.find_first_not_of(" \t");
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) {
      continue;
    }
    if (last != nullptr && indent > last_indent) {
      last->append(" ").append(line);
    } else if (line.starts_with('[')) {
      section = line.starts_with("[global]")
                    ? &m_layers[global_layer]
                    : (line.starts_with("[install]") ? &m_layers[install_layer] : nullptr);
      last = nullptr;
    } else if (const auto at = line.find_first_of("=:");
               section != nullptr && at != std::string_view::npos) {
      last = &((*section)[option_name(line.substr(0, at))] = line.substr(at + 1));
      last_indent = indent;
    }
  }
}

std::string PipSettings::value(const std::string& name) const {
  for (const auto& [precedence, layer] : std::views::reverse(m_layers)) {
    if (const auto found = layer.find(name); found != layer.end() && !trim(found->second).empty()) {
      return std::string(trim(found->second));
    }
  }
  return {};
}

bool PipSettings::flag(const std::string& name) const {
  const std::string text = lower(value(name));
  return text == "1" || text == "true" || text == "yes" || text == "on";
}

NetworkSettings PipSettings::network() const {
  NetworkSettings network;
  for (const auto& path : {expand_home(value("cert")), environment_value("REQUESTS_CA_BUNDLE"),
                           environment_value("SSL_CERT_FILE")}) {
    if (!path.empty() && std::ranges::count(network.authorities, path) == 0) {
      network.authorities.push_back(path);
    }
  }
  network.client_certificate = expand_home(value("client-cert"));
  network.trusted_hosts = list("trusted-host");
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

std::map<std::string, std::string> parse_netrc(std::string_view text) {
  const Strings tokens = netrc_tokens(text);
  std::map<std::string, std::map<std::string, std::string>> machines;
  std::string machine;
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    const std::string& key = tokens[i];
    if (key == "default") {
      machine.clear();
    } else if (key == "machine") {
      machine = lower(tokens[++i]);
    } else if (!machine.empty()) {
      machines[machine][key == "user" ? "login" : key] = tokens[++i];
    }
  }
  std::map<std::string, std::string> logins;
  for (auto& [host, fields] : machines) {
    logins[host] = fields["login"] + ":" + fields["password"];
  }
  return logins;
}

}  // namespace tfget
