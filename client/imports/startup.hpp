#pragma once

#include "client/imports/search_path.hpp"
#include "client/install/damage.hpp"

namespace tfget {

struct Startup {
  /// Code that Python runs whenever it starts, and that no package accounts for.
  std::vector<Damage> unowned;
  /// Sources that no package owns, but that do nothing or are as virtualenv or uv writes them.
  Strings accepted;
  /// Those that a newer uv than tfget knows has put there.
  Strings unchecked;
};

/// Looks at the .pth files, sitecustomize and usercustomize. Nothing is run.
Startup check_startup(const Environment& environment, const SearchPath& search);

}  // namespace tfget
