#pragma once

#include <string>

#include "schema/base/digest.hpp"
#include "schema/compat/judge.hpp"
#include "schema/model/requirement.hpp"

// What a client tells a registry. Reading and writing both pass the host through `hardware_of`, so
// neither side relies on the other to leave out names and paths.

namespace tfget::inline server {

/// How one smoke test ended.
struct Outcome {
  bool passed = false;
  Device device = Device::cpu;  ///< `gpu` or `cpu`.
  /// For a failure, one word of a fixed list; any other is written as "error".
  std::string cause;

  static Outcome from_json(const JsonView& json);
  Json to_json() const;
};

struct SmokeReport {
  Digest sha256;
  Outcome outcome;
  Host host;

  static SmokeReport from_json(const JsonView& json);
  Json to_json() const;
};

/// A machine that no build fits.
struct BuildRequest {
  Requirement requirement;
  Device device = Device::automatic;
  Host host;

  /// A project with any extras and versions. A file, a URL or a marker is a usage Error.
  static Requirement parse_spec(std::string_view text);
  static BuildRequest from_json(const JsonView& json);
  Json to_json() const;
};

}  // namespace tfget::inline server
