#include "schema/model/version.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "schema/base/error.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline model {
namespace {

void skip_separator(std::string_view& text) {
  if (!text.empty() && contains("-_.", text.substr(0, 1))) {
    text.remove_prefix(1);
  }
}

/// Leaves `text` alone when there is no number, or one too large to hold.
std::optional<std::uint64_t> take_number(std::string_view& text, std::string_view lead = {}) {
  std::string_view rest = text;
  const auto number = consume(rest, lead) ? parse_uint(take_while(rest, is_digit)) : std::nullopt;
  if (number) {
    text = rest;
  }
  return number;
}

/// Reads a part such as ".rc-1" or "dev", under any of its spellings, longest first.
std::optional<std::uint64_t> take_labelled(std::string_view& text,
                                           std::initializer_list<std::string_view> labels) {
  std::string_view rest = text;
  skip_separator(rest);
  if (std::ranges::none_of(labels, [&](std::string_view label) { return consume(rest, label); })) {
    return std::nullopt;
  }
  skip_separator(rest);
  text = rest;
  return take_number(text).value_or(0);
}

std::optional<Version::Pre> take_pre(std::string_view& text) {
  if (const auto number = take_labelled(text, {"alpha", "a"})) {
    return Version::Pre{Version::Phase::alpha, *number};
  }
  if (const auto number = take_labelled(text, {"beta", "b"})) {
    return Version::Pre{Version::Phase::beta, *number};
  }
  if (const auto number = take_labelled(text, {"preview", "pre", "rc", "c"})) {
    return Version::Pre{Version::Phase::candidate, *number};
  }
  return std::nullopt;
}

bool is_number(std::string_view text) {
  return std::ranges::all_of(text, is_digit);
}

bool read_local(std::string_view text, Strings& parts) {
  for (auto& part : split(replace_all(replace_all(text, "-", "."), "_", "."), '.')) {
    if (part.empty() || !std::ranges::all_of(part, is_alnum)) {
      return false;
    }
    if (is_number(part)) {
      part.erase(0, std::min(part.find_first_not_of('0'), part.size() - 1));
    }
    parts.push_back(std::move(part));
  }
  return true;
}

/// Orders what follows the release: X.dev < X.a < X.b < X.rc < X < X.post.
auto suffix_key(const Version& version) {
  const int stage = version.pre ? 1 : (version.dev && !version.post ? 0 : 2);
  return std::tuple(stage, version.pre, version.post, !version.dev, version.dev);
}

/// Numbers sort above words, and by value.
auto local_key(const std::string& part) {
  return std::tuple(is_number(part), is_number(part) ? part.size() : 0, std::string_view(part));
}

}  // namespace

std::optional<Version> Version::try_parse(std::string_view text) {
  const std::string lowered = lower(trim(text));
  text = lowered;
  consume(text, "v");
  Version version;
  auto number = take_number(text);
  if (number && consume(text, "!")) {
    version.epoch = *number;
    number = take_number(text);
  }
  for (; number; number = take_number(text, ".")) {
    version.release.push_back(*number);
  }
  version.pre = take_pre(text);
  version.post = take_number(text, "-");
  if (!version.post) {
    version.post = take_labelled(text, {"post", "rev", "r"});
  }
  version.dev = take_labelled(text, {"dev"});
  const bool ends_well = text.empty() || (consume(text, "+") && read_local(text, version.local));
  return ends_well && !version.release.empty() ? std::optional(std::move(version)) : std::nullopt;
}

Version Version::parse(std::string_view text) {
  if (auto version = try_parse(text)) {
    return *version;
  }
  fail(ErrorKind::usage, "{} is not a PEP 440 version, such as 1.12.0 or 2.4.0rc1",
       quoted_input(text));
}

std::string Version::str() const {
  constexpr std::array phases = {"a", "b", "rc"};
  std::string text = epoch != 0 ? fmt::format("{}!", epoch) : "";
  text += fmt::format("{}", fmt::join(release, "."));
  if (pre) {
    text += fmt::format("{}{}", phases.at(static_cast<std::size_t>(pre->first)), pre->second);
  }
  if (post) {
    text += fmt::format(".post{}", *post);
  }
  if (dev) {
    text += fmt::format(".dev{}", *dev);
  }
  return local.empty() ? text : text + "+" + join(local, ".");
}

Version Version::without_local() const {
  return {epoch, release, pre, post, dev, {}};
}

std::strong_ordering Version::operator<=>(const Version& other) const {
  if (epoch != other.epoch) {
    return epoch <=> other.epoch;
  }
  for (std::size_t i = 0; i < std::max(release.size(), other.release.size()); ++i) {
    if (part(i) != other.part(i)) {
      return part(i) <=> other.part(i);
    }
  }
  if (const auto order = suffix_key(*this) <=> suffix_key(other); std::is_neq(order)) {
    return order;
  }
  return std::lexicographical_compare_three_way(
      local.begin(), local.end(), other.local.begin(), other.local.end(),
      [](const std::string& left, const std::string& right) {
        return local_key(left) <=> local_key(right);
      });
}

}  // namespace tfget::inline model
