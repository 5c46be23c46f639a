#pragma once

#include <optional>
#include <vector>

#include "client/smoke/smoke.hpp"

namespace tfget::inline verify {

/// What was found about one installed package, whoever installed it.
struct Examined {
  Build build;
  bool is_framework = false;
  Judgement judgement;
  /// Dependencies that are missing or of the wrong version, and packages that overwrote it.
  Strings problems;
  std::optional<SmokeResult> smoke;
};

/// The dependencies of `package` that are missing or of the wrong version, and any other package
/// that overwrites its files.
Strings dependency_problems(const Installed& package, const Environment& environment);

/// Inspects and judges every package of an environment in place, and with `smoke` runs its
/// frameworks. A framework is held to the GPU whenever the host has one. Nothing is written.
std::vector<Examined> examine(const Environment& environment, const Host& host, bool smoke,
                              Reporter& reporter);

}  // namespace tfget::inline verify
