#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "schema/model/marker.hpp"
#include "schema/model/specifier.hpp"

namespace tfget::inline model {

/// A PEP 508 requirement: `name[extras] specifiers ; marker`, or `name @ url`.
struct Requirement {
  std::string name;  ///< In normal form, like the extras.
  std::set<std::string> extras;
  Specifiers specifiers;
  std::string url;
  std::optional<Marker> marker;

  static Requirement parse(std::string_view text);
  /// As found in a published wheel, where old slips in version ranges are forgiven.
  static Requirement parse_published(std::string_view text);
  static std::optional<Requirement> try_parse_published(std::string_view text);

  /// Whether it applies in `environment`, to a project installed with `active_extras`.
  bool applies(const MarkerEnvironment& environment,
               const std::set<std::string>& active_extras = {}) const;
  /// Without the marker.
  std::string str() const;
};

}  // namespace tfget::inline model
