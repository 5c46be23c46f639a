#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tfget::inline base {

/// Seconds since 1970, in UTC.
using Time = std::int64_t;

inline constexpr Time one_day = 86400;

Time current_time();

/// RFC 3339, with optional fractions and offset, or a bare date, which means its midnight in UTC.
std::optional<Time> parse_time(std::string_view text);
/// "2019-02-25T10:00:00Z".
std::string format_time(Time time);
/// "2019-02-25".
std::string format_date(Time time);

/// "90 days", "12 hours": in the largest unit that it is a whole number of.
std::string format_duration(Time seconds);

}  // namespace tfget::inline base
