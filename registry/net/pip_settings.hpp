#pragma once

#include <array>
#include <map>
#include <string>

#include "registry/net/http.hpp"
#include "schema/base/path.hpp"

namespace tfget::inline net {

struct PipSetting {
  /// pip's long option, such as "index-url".
  std::string name;
  std::string value;
  /// For messages: "PIP_INDEX_URL", or "index-url in /etc/pip.conf".
  std::string origin;

  bool is_on() const;
  bool was_typed() const { return origin.starts_with("--"); }
  bool operator==(const PipSetting&) const = default;
};

/// The user's pip configuration, as `pip install` would see it. What pip would refuse is a usage
/// Error, since a line that was skipped might have named a private index.
class PipSettings {
 public:
  /// Reads pip's files in pip's order, `environment`'s own among them, and then PIP_* variables.
  static PipSettings load(const Path& environment);

  /// Lays one pip.conf over what has been read.
  void read(std::string_view text, const std::string& filename);

  /// Lays one of pip's options, as it was typed, over all else.
  void add_option(const std::string& name, const std::string& value) {
    set(m_layers.size() - 1, {name, value, "--" + name});
  }

  /// In the order that pip applies them, so a name may come more than once.
  std::vector<PipSetting> all() const;
  /// The last of that name. Its value is empty if there is none.
  PipSetting find(std::string_view name) const;
  std::string value(std::string_view name) const { return find(name).value; }

  /// Certificates, proxies, time-out and retries from these settings, the environment and .netrc.
  NetworkSettings network() const;

 private:
  void set(std::size_t layer, PipSetting setting);

  /// By precedence: [global], [install], variables, options.
  std::array<std::vector<PipSetting>, 4> m_layers;
};

}  // namespace tfget::inline net
