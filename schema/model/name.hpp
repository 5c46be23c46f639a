#pragma once

#include <string>
#include <string_view>

namespace tfget::inline model {

/// Letters and digits, with `-`, `_` and `.` between them (PEP 508).
bool is_project_name(std::string_view text);
/// Lower case, with each run of `-`, `_` and `.` as one `-` (PEP 503). Extras follow the same rule.
std::string normal_name(std::string_view text);
/// The normal form of a valid name, which is safe in a path or a URL; otherwise an Error.
std::string parse_project_name(std::string_view text);

/// The same for a name in which `*` may stand for any run of characters.
std::string parse_name_pattern(std::string_view text);

}  // namespace tfget::inline model
