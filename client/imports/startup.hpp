#pragma once

#include "client/env/damage.hpp"
#include "client/env/search_path.hpp"

namespace tfget::inline imports {

struct Startup {
  /// Code that Python runs whenever it starts, and that no package accounts for.
  std::vector<Damage> unowned;
  /// Sources that run then too, but that do nothing or are as their installer wrote them.
  Strings accepted;
  /// A warning for each file that could not be checked.
  Strings unchecked;
};

/// Looks at the .pth files, sitecustomize, usercustomize and the modules that no package owns.
/// Nothing is run.
Startup check_startup(const Environment& environment, const SearchPath& search);

}  // namespace tfget::inline imports
