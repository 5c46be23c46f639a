#pragma once

#include <cstddef>

#include "schema/model/host.hpp"

namespace tfget::inline server {

/// The most bytes that a host's hardware takes as JSON.
inline constexpr std::size_t largest_hardware = 8192;

/// What may be told of a machine: the facts that decide whether a build runs, copied one by one,
/// so that a field that Host gains is left out until it is added here. No path survives, nor any
/// text that is not shaped like a product's name or a version. Applying it twice changes nothing.
///
/// A result larger than `largest_hardware` is a usage Error.
Host hardware_of(const Host& host);

}  // namespace tfget::inline server
