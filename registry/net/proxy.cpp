#include "registry/net/proxy.hpp"

#include <algorithm>

#include "schema/base/error.hpp"
#include "schema/base/system.hpp"
#include "schema/base/text.hpp"
#include "schema/model/numeric_version.hpp"

namespace tfget::inline net {
namespace {

std::string first_set(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    for (const auto& value : {environment_value(name), environment_value(upper(name))}) {
      if (!value.empty()) {
        return value;
      }
    }
  }
  return {};
}

std::optional<std::uint64_t> ipv4(std::string_view text) {
  const auto parts = NumericVersion::try_parse(text);
  if (!parts || parts->size() != 4) {
    return std::nullopt;
  }
  return (((*parts)[0] * 256ULL + (*parts)[1]) * 256 + (*parts)[2]) * 256 + (*parts)[3];
}

bool covers(std::string_view rule, const Url& url) {
  if (rule == "*" || rule == url.host || rule == url.authority(true) ||
      rule == "[" + url.host + "]") {
    return true;
  }
  // Windows's settings have these two forms.
  if (rule == "<local>") {
    return url.host.find_first_of(".:") == std::string::npos;
  }
  if (rule.ends_with(".*")) {
    return url.host.starts_with(rule.substr(0, rule.size() - 1));
  }
  if (const auto address = ipv4(url.host)) {
    const auto [network, prefix] = cut(rule, "/");
    const auto bits = parse_uint(prefix);
    return bits && *bits <= 32 && ipv4(network) &&
           *ipv4(network) >> (32 - *bits) == *address >> (32 - *bits);
  }
  consume(rule, "*");
  consume(rule, ".");
  const auto [domain, port] = cut(rule, ":");
  return ("." + url.host).ends_with("." + std::string(domain)) &&
         (port.empty() || parse_uint(port) == url.port);
}

}  // namespace

ProxyRules ProxyRules::from_environment() {
  return {first_set({"http_proxy", "all_proxy"}), first_set({"https_proxy", "all_proxy"}),
          first_set({"no_proxy"})};
}

std::optional<Url> ProxyRules::proxy_for(const Url& url) const {
  const std::string& setting = url.scheme == "https" ? https : http;
  if (setting.empty() ||
      std::ranges::any_of(words(lower(no_proxy), ", "),
                          [&](const std::string& rule) { return covers(rule, url); })) {
    return std::nullopt;
  }
  if (Url::has_scheme(setting) && !lower(setting).starts_with("http://")) {
    fail(ErrorKind::usage,
         "the proxy setting starts with {}://, and only http:// proxies are supported",
         cut(setting, ":").first);
  }
  return Url::parse(Url::has_scheme(setting) ? setting : "http://" + setting);
}

}  // namespace tfget::inline net
