#pragma once

#include <string>

#include "client/prefix/library_planner.hpp"
#include "client/session/choice.hpp"
#include "client/session/destinations.hpp"

// From the options that several commands share to a choice of C libraries.

namespace tfget {

/// Whether all that it names is libraries, as files or in a registry.
bool asks_for_libraries(const Request& request, Sources& sources);

/// For a request that is not for libraries.
void refuse_library_options(const ChoiceOptions& choice, const std::string& layout);

/// `request` is what `choice` gives. `prefix` is null if the choice is for none in particular.
LibraryPlanner library_planner(Session& session, const ChoiceOptions& choice, Request request,
                               const HostOptions& hosts, const std::string& layout,
                               const Prefix* prefix);

/// As the other `with_suggestions`.
NoFit with_suggestions(const NoFit& refusal, Session& session, const ChoiceOptions& choice,
                       const LibraryPlanner& planner);

/// What each of `hosts` would get in an empty prefix. Nothing unless `choice` is of libraries.
std::optional<std::vector<Plan>> library_plans(Session& session, const ChoiceOptions& choice,
                                               const HostOptions& hosts, Planner::Depth depth);

}  // namespace tfget
