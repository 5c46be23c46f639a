#pragma once

#include <vector>

#include "registry/read/registry_reader.hpp"

namespace tfget::inline mirror {

/// Asks each registry whose metadata is short-lived for a moment that lasts `seconds`, and notes in
/// its address what it grants. If one grants nothing, that is an Error only when it `must`.
void ask_for_lifetime(std::vector<RegistryAddress>& registries, Time seconds, bool must,
                      Fetcher& fetcher);

}  // namespace tfget::inline mirror
