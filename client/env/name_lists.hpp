#pragma once

#include <string>
#include <string_view>

#include "schema/base/reporter.hpp"
#include "schema/base/text.hpp"

// Lists of any length, cut short for a message.
namespace tfget::inline env {

/// "a, b, c and 7 more": at most `most` of `names`, and fewer if they are long.
std::string some_of(const Strings& names, std::size_t most = 10);

/// The first `most` of `all`, and then a line that counts the rest.
Strings first_lines(Strings all, std::size_t most);

/// One warning for each of the first few `paths`, and one that counts the rest, each after `start`.
void warn_of_files(std::string_view start, const Strings& paths, Reporter& reporter);

}  // namespace tfget::inline env
