#pragma once

#include <string>
#include <string_view>

#include "schema/base/text.hpp"

// What counts as a secret, so that it can be kept out of any text. Tokens and invitation codes
// share one shape, and an address may hold a login, a /t/TOKEN/ or a signed query.

namespace tfget::inline base {

/// "tfget_" and 40 random hex digits.
std::string new_secret();
/// Whether `text` has a whole one of those.
bool holds_token(std::string_view text);

/// The "/t/TOKEN" within the path of an address; empty if there is none.
std::string_view token_in_path(std::string_view path);

/// `text` with each token, whole or cut short, replaced by "TOKEN". Its addresses lose their
/// logins, and have asterisks for a token in the path or a query that signs.
std::string without_secrets(std::string_view text);
/// The same for a command line, where the value of --token is a secret whatever its shape.
Strings arguments_without_secrets(const Strings& arguments);

/// A variable's value as another program may have it; nothing if all of it is a secret.
std::optional<std::string> variable_without_secrets(std::string_view name, std::string_view value);

}  // namespace tfget::inline base
