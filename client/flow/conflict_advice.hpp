#pragma once

#include "client/env/conflict.hpp"
#include "client/session/choice.hpp"

namespace tfget::inline flow {

/// `conflict` as a refusal, with commands that keep the two packages apart. `root` is the
/// environment's.
NoFit with_ways_out(const PlanConflict& conflict, const Config& config, const Strings& specs,
                    const Path& root);

}  // namespace tfget::inline flow
