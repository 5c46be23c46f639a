#pragma once

#include <string>
#include <string_view>

// Text on its way to and from PostgreSQL.

namespace tfget::inline store {

/// PostgreSQL takes only UTF-8 without NUL. Any other byte, and U+0001 itself, is kept as U+0001
/// and two hex digits.
std::string to_postgres_text(std::string_view bytes);
std::string from_postgres_text(std::string_view text);

/// `sql` with $1, $2 and so on for each `?`.
std::string with_numbered_parameters(std::string_view sql);

bool is_postgres_url(std::string_view text);
/// Such an address without its password and its parameters.
std::string shown_postgres_url(std::string_view url);
/// What libpq said of `url` as one line, without any part of the password.
std::string libpq_message(std::string_view message, std::string_view url);

}  // namespace tfget::inline store
