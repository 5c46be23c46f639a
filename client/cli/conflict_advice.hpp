#pragma once

#include "client/cli/choice.hpp"
#include "client/install/conflict.hpp"

namespace tfget {

/// `conflict` as a refusal, with commands that keep the two packages apart. `root` is the
/// environment's.
NoFit with_ways_out(const PlanConflict& conflict, const Session& session, const Strings& specs,
                    const Path& root);

}  // namespace tfget
