#pragma once

#include <optional>
#include <vector>

#include "client/flow/saved_choice.hpp"

namespace tfget::inline flow {

/// What to do when a host can be given nothing that fits and is trusted.
enum class OnRefusal { stop, go_on };

struct Wanted {
  /// Nothing stands for all that the registries have.
  std::optional<std::vector<CandidatePtr>> builds;
  /// Why some host's builds are not among them.
  std::vector<Error> refusals;
};

/// The indexes and limits of its requirements files, which serve its specs too.
RequirementsFile settings_in(const SavedChoice& choice, const Config& config);

/// What the hosts would get from each install, and from all at once where that can be had.
Wanted wanted_by(Session& session, const SavedChoice& choice, bool dry_run, OnRefusal on_refusal);

}  // namespace tfget::inline flow
