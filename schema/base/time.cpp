#include "schema/base/time.hpp"

#include <fmt/core.h>

#include <chrono>

#include "schema/base/text.hpp"

namespace tfget::inline base {
namespace {

/// Reads `width` digits after `lead`; a value past `most` counts as no match.
std::optional<int> field(std::string_view& text, std::string_view lead, std::size_t width,
                         unsigned most) {
  if (!consume(text, lead) || text.size() < width) {
    return std::nullopt;
  }
  const auto value = parse_uint(text.substr(0, width));
  text.remove_prefix(width);
  if (!value || *value > most) {
    return std::nullopt;
  }
  return static_cast<int>(*value);
}

std::optional<Time> parse_clock(std::string_view text) {
  const auto hour = field(text, "", 2, 23);
  const auto minute = field(text, ":", 2, 59);
  const auto second = field(text, ":", 2, 60);
  if (!hour || !minute || !second) {
    return std::nullopt;
  }
  if (consume(text, ".")) {
    take_while(text, is_digit);
  }
  const Time local = (*hour * 60 + *minute) * 60 + *second;
  if (text.empty() || text == "Z" || text == "z") {
    return local;
  }
  const bool west = text.starts_with('-');
  const auto offset_hour = field(text, west ? "-" : "+", 2, 23);
  const auto offset_minute = field(text, ":", 2, 59);
  if (!offset_hour || !offset_minute || !text.empty()) {
    return std::nullopt;
  }
  return local + static_cast<Time>(*offset_hour * 60 + *offset_minute) * (west ? 60 : -60);
}

}  // namespace

Time current_time() {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now())
      .time_since_epoch()
      .count();
}

std::optional<Time> parse_time(std::string_view text) {
  const auto year = field(text, "", 4, 9999);
  const auto month = field(text, "-", 2, 12);
  const auto day = field(text, "-", 2, 31);
  if (!year || !month || !day) {
    return std::nullopt;
  }
  const auto date = std::chrono::year(*year) / *month / *day;
  if (!date.ok()) {
    return std::nullopt;
  }
  const Time midnight = std::chrono::sys_days(date).time_since_epoch().count() * one_day;
  if (text.empty()) {
    return midnight;
  }
  const auto clock = consume(text, "T") || consume(text, " ") ? parse_clock(text) : std::nullopt;
  return clock ? std::optional(midnight + *clock) : std::nullopt;
}

std::string format_date(Time time) {
  const std::chrono::year_month_day date(
      std::chrono::floor<std::chrono::days>(std::chrono::sys_seconds(std::chrono::seconds(time))));
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

std::string format_time(Time time) {
  const Time second = (time % one_day + one_day) % one_day;
  return fmt::format("{}T{:02}:{:02}:{:02}Z", format_date(time), second / 3600, second / 60 % 60,
                     second % 60);
}

std::string format_duration(Time seconds) {
  for (const auto& [unit, name] :
       {std::pair<Time, const char*>(one_day, "day"), {3600, "hour"}, {60, "minute"}}) {
    if (seconds % unit == 0) {
      return count_of(static_cast<std::size_t>(seconds / unit), name);
    }
  }
  return count_of(static_cast<std::size_t>(seconds), "second");
}

}  // namespace tfget::inline base
