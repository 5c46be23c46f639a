#pragma once

#include "schema/base/text.hpp"

namespace tfget::inline net {

/// "user:password" for the first of `services` that the program `keyring` on PATH knows, asked as
/// pip asks it. `user` may be empty. The answer is too, if there is no such program or login.
std::string login_from_keyring(const Strings& services, const std::string& user);

}  // namespace tfget::inline net
