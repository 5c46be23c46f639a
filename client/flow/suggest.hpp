#pragma once

#include "client/session/choice.hpp"

namespace tfget {

/// `refusal` with commands that would work: the same version on the CPU, and the nearest version
/// that suits the machine. Each is the user's own command with the least changed, and has been put
/// through the same choice. Nothing is downloaded for them. After those come `tfget recipe`, where
/// one exists, and `tfget request`, where a registry server could be asked.
NoFit with_suggestions(const NoFit& refusal, Session& session, const ChoiceOptions& options,
                       const Request& request, const std::vector<Destination>& destinations);

}  // namespace tfget
