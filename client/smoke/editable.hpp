#pragma once

#include "client/env/environment.hpp"

namespace tfget::inline smoke {

/// The modules to import to see that an editable package loads, whose files are in its checkout.
/// None if it does not tell.
Strings modules_of_editable(const Installed& package);

}  // namespace tfget::inline smoke
