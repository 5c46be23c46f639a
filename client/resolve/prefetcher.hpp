#pragma once

#include "client/resolve/provider.hpp"

namespace tfget::inline resolve {

/// Whether it takes so long to fetch that other work is worth starting meanwhile.
bool is_worth_looking_ahead(const Candidate& candidate);

/// Acquires `wheel`, and meanwhile resolves the request as if it will do, and acquires the
/// dependencies that this gives. That is only a guess, which runs nothing and reports no failure.
/// It fetches no more bytes than `wheel` has, and the next build to be tried mostly needs the same.
void acquire_looking_ahead(const CandidatePtr& wheel, const Request& request, const TargetEnv& env,
                           const PlanningTools& tools);

}  // namespace tfget::inline resolve
