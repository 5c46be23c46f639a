#pragma once

#include "schema/model/build.hpp"
#include "schema/model/host.hpp"

// For documents that a person may have written or edited, where an unknown key is a slip that would
// change the verdict. `from_json` ignores such keys, as another release may have stored them.

namespace tfget::inline model {

Host read_written_host(const JsonView& json);
Build read_written_build(const JsonView& json);

}  // namespace tfget::inline model
