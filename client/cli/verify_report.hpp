#pragma once

#include "client/cli/command_line.hpp"
#include "client/verify/verify.hpp"

// The wording and JSON of `tfget verify`.
namespace tfget::inline cli {

/// What was found in an environment or a prefix.
struct Verified {
  Path root;
  std::vector<Verification> packages;
  /// The packages of a provided Python, itself first.
  std::vector<Verification> interpreter;
  /// Whether the environment's Python was too unsound to be run.
  bool stopped_at_interpreter = false;
  /// Code that runs whenever Python starts, and that is no package's.
  std::vector<Damage> unowned;
  /// The packages that tfget did not install, or that another tool has replaced.
  std::vector<Metadata> unchecked;
  /// Those of `packages` whose requirements are not met, which is no failure in itself.
  Strings ill_supplied;
  bool is_unfinished = false;
};

Report verify_report(const Verified& verified, const VerifyOptions& options);

}  // namespace tfget::inline cli
