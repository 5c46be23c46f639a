#pragma once

#include <map>
#include <string>

#include "registry/source/http.hpp"
#include "schema/base/path.hpp"

namespace tfget {

/// The user's pip configuration, as `pip install` would see it.
class PipSettings {
 public:
  /// Reads pip's files in pip's order, `environment`'s own among them, and then PIP_* variables.
  static PipSettings load(const Path& environment);

  /// Lays one pip.conf over what has been read.
  void read(std::string_view text);

  /// `name` is pip's long option, such as "index-url". Empty if it is not set.
  std::string value(const std::string& name) const;
  Strings list(const std::string& name) const { return words(value(name)); }
  bool flag(const std::string& name) const;

  /// Certificates, proxies, time-out and retries from these settings, the environment and .netrc.
  NetworkSettings network() const;

 private:
  /// By precedence: [global], [install], variables.
  std::map<int, std::map<std::string, std::string>> m_layers;
};

/// "user:password" for each machine in a .netrc. Its `default` entry is left out, since it would
/// follow a redirect anywhere.
std::map<std::string, std::string> parse_netrc(std::string_view text);

}  // namespace tfget
