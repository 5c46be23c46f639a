#pragma once

#include "schema/model/host.hpp"

namespace tfget::inline host {

/// Fills in the driver, the GPUs and any problem with them, as a CUDA program would find them now.
/// `host.libraries` must be filled first.
void detect_gpus(Host& host);

}  // namespace tfget::inline host
