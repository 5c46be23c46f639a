#pragma once

#include "client/prefix/bindings.hpp"
#include "client/prefix/change.hpp"

namespace tfget::inline prefix {

/// The library that a plan is for. Its other steps bring runtimes.
const Step& library_step(const Plan& plan);

/// Everything that carrying out `plan`, whose steps are unpacked, puts in `prefix`: the runtimes,
/// and last the library with the files that tfget makes for it. What a user of it must know is
/// added to the plan's notes.
std::vector<Incoming> assemble(Plan& plan, const Policy& policy, const LibraryPlace& place,
                               const Prefix& prefix);

}  // namespace tfget::inline prefix
