#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/conda/package.hpp"
#include "client/plan/plan.hpp"
#include "registry/choose/pythons.hpp"
#include "schema/model/interpreter.hpp"

namespace tfget::inline interpreter {

/// Python's package and what it needs, without the pip that solvers add to every Python.
std::vector<CondaPackage> needed_by_python(const std::vector<CondaPackage>& solved);

/// Writes into Python's own build which packages go with it, for a mirror to sign. A solver's
/// answer depends on the host, so one build may have several such sets.
void record_parts(Build& python, const ManagedPython& managed);
/// The names of the packages of each set, by their digests. A build that records none needs none,
/// and so has one empty set.
std::vector<std::map<Digest, std::string>> part_sets(const Build& python);

}  // namespace tfget::inline interpreter
