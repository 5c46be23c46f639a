#include "client/cli/option_values.hpp"

#include <algorithm>
#include <map>

#include "registry/net/url.hpp"
#include "schema/base/error.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline cli {
namespace {

/// A number from 1 to `most`, once its unit is applied.
std::optional<std::uint64_t> with_unit(std::string_view text,
                                       const std::map<std::string, std::uint64_t>& units,
                                       std::uint64_t most) {
  const auto number = parse_uint(take_while(text, is_digit));
  const auto unit = units.find(lower(trim(text)));
  if (!number || *number == 0 || unit == units.end() || *number > most / unit->second) {
    return std::nullopt;
  }
  return *number * unit->second;
}

}  // namespace

std::optional<Time> duration(std::string_view option, const std::string& text) {
  const auto seconds = with_unit(
      text, {{"", 1}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", one_day}, {"w", 7 * one_day}},
      INT32_MAX);
  if (!text.empty() && !seconds) {
    fail(ErrorKind::usage, "{} takes a time such as 30s, 5m, 12h or 7d, not {}", option,
         quoted_input(text));
  }
  return seconds;
}

std::optional<std::uint64_t> byte_count(std::string_view option, const std::string& text) {
  const auto bytes = with_unit(text,
                               {{"", 1},
                                {"b", 1},
                                {"kb", 1000},
                                {"mb", 1'000'000},
                                {"gb", 1'000'000'000},
                                {"tb", 1'000'000'000'000},
                                {"t", 1024 * limits::gib},
                                {"tib", 1024 * limits::gib},
                                {"k", limits::kib},
                                {"m", limits::mib},
                                {"g", limits::gib},
                                {"kib", limits::kib},
                                {"mib", limits::mib},
                                {"gib", limits::gib}},
                               INT64_MAX);
  if (!text.empty() && !bytes) {
    fail(ErrorKind::usage, "{} takes a size such as 500MB or 8GiB, not {}", option,
         quoted_input(text));
  }
  return bytes;
}

std::string server_address(const std::string& text) {
  if (text.empty()) {
    return {};
  }
  const Url url = Url::from_location(text).as_folder();
  if (url.is_file() || !url.query.empty()) {
    fail(ErrorKind::usage, "{} is not a server's URL, such as https://builds.example/tfget",
         quoted_input(text));
  }
  return url.origin() + url.path.substr(0, url.path.size() - 1);
}

std::optional<int> whole_number(std::string_view option, const std::string& text) {
  const auto number = parse_uint(text);
  if (!text.empty() && !number) {
    fail(ErrorKind::usage, "{} takes a whole number, not {}", option, quoted_input(text));
  }
  return number ? std::optional(static_cast<int>(std::min<std::uint64_t>(*number, INT32_MAX)))
                : std::nullopt;
}

Device device_option(const std::string& text) {
  return text.empty() ? Device::automatic : parse_device(text);
}

std::set<std::string> project_names(const Strings& values) {
  return to_set(mapped(words(join(values, ","), ", "), parse_project_name));
}

}  // namespace tfget::inline cli
