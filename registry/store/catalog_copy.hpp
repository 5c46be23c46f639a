#pragma once

#include "registry/store/database.hpp"

namespace tfget::inline store {

/// Removes every row. To be called in a transaction.
void clear_catalog(Database& database);

/// Replaces the rows of one catalogue with those of another, of either kind, in bounded memory.
/// Each must be in a transaction. What only servers of one PostgreSQL tell each other is left.
void copy_catalog(Database& from, Database& to);

}  // namespace tfget::inline store
