#pragma once

#include "schema/model/build.hpp"

namespace tfget::inline inspect {

/// Where a publisher's statement says less than the binary shows, or something else. Added needs
/// and recorded waivers are no difference. Pure.
Strings misstatements(const Build& stated, const Build& read);

}  // namespace tfget::inline inspect
