#pragma once

#include "client/env/receipt.hpp"
#include "client/plan/plan.hpp"
#include "registry/read/trust_store.hpp"

// From a plan to receipts and back, for environments and prefixes alike.

namespace tfget::inline env {

/// Whether its source can withdraw a file, and so is worth asking.
bool can_be_yanked(Origin origin);

/// The last guard, for plans that were not made by choosing among what the sources list.
void check_signers(const Plan& plan, const TrustStore& trust);

/// Without `generated`. The step's candidate must be unpacked.
Receipt receipt_for(const Step& step, const Policy& policy, Time now);

/// The receipt has all that it takes to fetch the same bytes again.
CandidatePtr candidate_from(const Receipt& receipt);

}  // namespace tfget::inline env
