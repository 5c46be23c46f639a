#pragma once

#include "client/resolve/planner.hpp"
#include "client/session/choice.hpp"

namespace tfget::inline flow {

/// The user's command without --json, the options in `dropped` with their values, and `specs`.
Strings command_without(const Config& config, const Strings& dropped, Strings specs);

/// `refusal` with commands that would work: the same version on the CPU, and the nearest version
/// that suits the machine. Each is the user's own command with the least changed, and has been put
/// through the same choice. Nothing is downloaded for them. After those come `tfget recipe`, where
/// one exists, and `tfget request`, where a registry server could be asked.
NoFit with_suggestions(const NoFit& refusal, const Config& config, Planner& planner,
                       const ChoiceOptions& options, const Request& request,
                       const std::vector<TargetEnv>& envs);

}  // namespace tfget::inline flow
