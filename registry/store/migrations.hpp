#pragma once

#include "registry/store/database.hpp"

namespace tfget::inline store {

/// Brings an empty database or an older catalogue to this format, in one transaction. A catalogue
/// of a later format, or of one from before the first release, is an Error.
void migrate(Database& database);

}  // namespace tfget::inline store
