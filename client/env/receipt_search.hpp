#pragma once

#include <vector>

#include "registry/read/registry_reader.hpp"

namespace tfget::inline env {

/// The registries' servers that the receipts in an environment or a prefix name, each once. Nothing
/// is run to find them, and a receipt that cannot be read is passed over.
std::vector<RegistryAddress> servers_in_receipts(const Path& root);

}  // namespace tfget::inline env
