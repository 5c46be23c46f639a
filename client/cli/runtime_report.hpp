#pragma once

#include "client/plan/plan.hpp"
#include "schema/base/json.hpp"

namespace tfget::inline cli {

/// The runtimes that a plan adds, each with its size and licence, and what it borrows from the
/// host.
Strings runtime_lines(const Plan& plan, bool dry_run);

/// Adds the same to a step's JSON.
void add_runtime_facts(Json& json, const Step& step);

}  // namespace tfget::inline cli
