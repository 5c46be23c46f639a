#pragma once

#include "registry/store/database.hpp"

namespace tfget::inline store {

/// Gives an empty database the catalogue's tables, in one transaction. A catalogue of a later
/// format, or of one from before the first release, is an Error.
void migrate(Database& database);

}  // namespace tfget::inline store
