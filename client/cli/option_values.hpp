#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "schema/base/text.hpp"
#include "schema/base/time.hpp"
#include "schema/compat/judge.hpp"

namespace tfget::inline cli {

// The value of an option; nothing if it was not given.
std::optional<int> whole_number(std::string_view option, const std::string& text);
/// "30", "30s", "5m", "12h", "7d" or "2w", in seconds.
std::optional<Time> duration(std::string_view option, const std::string& text);
/// "1000", "500MB" or "8GiB".
std::optional<std::uint64_t> byte_count(std::string_view option, const std::string& text);
/// An http or https address without its final slash; empty for an empty text.
std::string server_address(const std::string& text);

/// Automatic for an empty text.
Device device_option(const std::string& text);

/// The projects of a repeated option, each of whose values may name several with commas between.
std::set<std::string> project_names(const Strings& values);

}  // namespace tfget::inline cli
