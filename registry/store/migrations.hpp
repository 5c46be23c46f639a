#pragma once

#include "registry/store/database.hpp"

namespace tfget {

/// Brings a catalogue, or an empty database, up to this release's format, in one transaction. One
/// of a later format is an Error.
void migrate(Database& database);

}  // namespace tfget
