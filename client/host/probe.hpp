#pragma once

#include <optional>
#include <string>

#include "schema/base/json.hpp"
#include "schema/base/text.hpp"

// A GPU library may crash or hang whoever loads it, so tfget asks it questions in a child: another
// run of this program with `probe_command` as its first argument.

namespace tfget::inline host {

inline constexpr std::string_view probe_command = "--internal-probe";

/// The child's side. `arguments` are "driver", or "version" and a library's path.
/// Returns what it must print.
std::string answer_probe(const Strings& arguments);

struct ProbeResult {
  std::optional<Json> answer;
  bool timed_out = false;
  std::string ending;  ///< How the child ended, if it gave no answer.
};

/// The parent's side. The time limit is TFGET_PROBE_TIMEOUT seconds, 20 by default.
ProbeResult run_probe(const Strings& arguments);

}  // namespace tfget::inline host
