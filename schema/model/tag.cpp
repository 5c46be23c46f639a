#include "schema/model/tag.hpp"

#include <algorithm>
#include <map>

#include "schema/base/error.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline model {
namespace {

bool is_tag_word(std::string_view word) {
  return !word.empty() && is_made_of(word, "_");
}

/// A leading digit would make it a build number.
bool is_python_word(std::string_view word) {
  return is_tag_word(word) && !is_digit(word.front());
}

/// Reads "2_17_" from the front of `text`.
std::optional<NumericVersion> take_underscored_version(std::string_view& text) {
  const auto [major, after_major] = cut(text, "_");
  const auto [minor, rest] = cut(after_major, "_");
  text = rest;
  return NumericVersion::try_parse(fmt::format("{}.{}", major, minor));
}

/// How many minor releases `tag` ("cp37") lies behind `version`; nothing for another series.
std::optional<int> minors_behind(std::string_view tag, std::string_view prefix,
                                 const NumericVersion& version) {
  const bool same_series = consume(tag, fmt::format("{}{}", prefix, version[0]));
  const auto minor = parse_uint(tag);
  if (!same_series || !minor || *minor > version[1]) {
    return std::nullopt;
  }
  return static_cast<int>(version[1] - *minor);
}

bool is_own_abi(const std::string& abi, const PythonAbi& python) {
  if (!python.abi.empty()) {
    return abi == python.abi;
  }
  const std::string plain = fmt::format("cp{}{}", python.version[0], python.version[1]);
  if (python.version >= NumericVersion(3, 8)) {
    return abi == plain;
  }
  return abi == plain + "m" || (python.version < NumericVersion(3, 3) && abi == plain + "mu");
}

std::optional<int> distance_of(const std::string& tag, const std::string& abi,
                               const PythonAbi& python) {
  const bool cpython = !python.abi.starts_with("pypy");
  const auto behind = minors_behind(tag, cpython ? "cp" : "pp", python.version);
  if (behind == 0 && is_own_abi(abi, python)) {
    return 0;
  }
  // Free-threaded builds have a stable ABI of their own.
  const std::string_view stable = python.abi.ends_with('t') ? "abi3t" : "abi3";
  if (cpython && behind && abi == stable && python.version[0] == 3 &&
      python.version[1] >= static_cast<unsigned>(*behind) + 2) {
    return *behind == 0 ? 1 : 2 + *behind;
  }
  if (abi != "none") {
    return std::nullopt;
  }
  if (behind == 0) {
    return 2;
  }
  if (tag == fmt::format("py{}", python.version[0])) {
    return 101;
  }
  const auto generic = minors_behind(tag, "py", python.version);
  return generic ? std::optional(*generic == 0 ? 100 : 101 + *generic) : std::nullopt;
}

}  // namespace

std::optional<Tag> Tag::try_parse(std::string_view text) {
  const Strings parts = split(lower(text), '-');
  if (parts.size() != 3) {
    return std::nullopt;
  }
  Tag tag{split(parts[0], '.'), split(parts[1], '.'), split(parts[2], '.')};
  const bool valid = std::ranges::all_of(tag.pythons, is_python_word) &&
                     std::ranges::all_of(tag.abis, is_tag_word) &&
                     std::ranges::all_of(tag.platforms, is_tag_word);
  return valid ? std::optional(std::move(tag)) : std::nullopt;
}

Tag Tag::parse(std::string_view text) {
  if (auto tag = try_parse(text)) {
    return *tag;
  }
  fail(ErrorKind::usage, "{} is not a tag, such as cp36-cp36m-linux_x86_64", quoted_input(text));
}

std::string Tag::str() const {
  return fmt::format("{}-{}-{}", join(pythons, "."), join(abis, "."), join(platforms, "."));
}

std::string normal_arch(std::string_view name) {
  static const std::map<std::string, std::string> spellings = {
      {"amd64", "x86_64"}, {"x64", "x86_64"}, {"x86-64", "x86_64"}, {"i386", "x86"},
      {"i486", "x86"},     {"i586", "x86"},   {"i686", "x86"},      {"arm64", "aarch64"}};
  return lookup(spellings, lower(name)).value_or(lower(name));
}

Platform Platform::parse(std::string_view tag) {
  static const std::map<std::string_view, NumericVersion> legacy = {
      {"manylinux1_", {2, 5}}, {"manylinux2010_", {2, 12}}, {"manylinux2014_", {2, 17}}};
  for (const auto& [prefix, glibc] : legacy) {
    if (consume(tag, prefix)) {
      return {"linux", normal_arch(tag), "glibc", glibc};
    }
  }
  for (const auto& [prefix, libc] : {std::pair{"manylinux_", "glibc"}, {"musllinux_", "musl"}}) {
    if (consume(tag, prefix)) {
      auto version = take_underscored_version(tag);
      return {"linux", normal_arch(tag), libc, std::move(version)};
    }
  }
  if (consume(tag, "macosx_")) {
    take_underscored_version(tag);
    return {"macos", normal_arch(tag)};
  }
  if (consume(tag, "linux_")) {
    return {"linux", normal_arch(tag)};
  }
  if (consume(tag, "win_")) {
    return {"windows", normal_arch(tag)};
  }
  return tag == "win32" ? Platform{"windows", "x86"} : Platform{std::string(tag)};
}

std::optional<int> python_distance(const Tag& tag, const PythonAbi& python) {
  std::optional<int> best;
  for (const auto& name : tag.pythons) {
    for (const auto& abi : tag.abis) {
      const auto distance =
          tag.is_pure() && abi != "none" ? std::nullopt : distance_of(name, abi, python);
      if (distance && (!best || *distance < *best)) {
        best = distance;
      }
    }
  }
  return best;
}

std::optional<WheelName> WheelName::try_parse(std::string_view filename) {
  if (!consume_end(filename, ".whl")) {
    return std::nullopt;
  }
  Strings parts = split(filename, '-');
  WheelName wheel;
  if (parts.size() >= 6 && !parts[2].empty() && is_digit(parts[2].front())) {
    wheel.build = parts[2];
    parts.erase(parts.begin() + 2);
  }
  if (parts.size() == 6 && !parts.back().empty()) {
    wheel.variant = parts.back();
    parts.pop_back();
  }
  if (parts.size() != 5 || !is_project_name(parts[0])) {
    return std::nullopt;
  }
  const auto version = Version::try_parse(replace_all(parts[1], "_", "-"));
  const auto tag = Tag::try_parse(fmt::format("{}-{}-{}", parts[2], parts[3], parts[4]));
  const auto is_label = [](const std::string& label) {
    return std::ranges::all_of(words(label, "."), is_tag_word);
  };
  if (!version || !tag || !is_label(wheel.build) || !is_label(wheel.variant)) {
    return std::nullopt;
  }
  wheel.name = normal_name(parts[0]);
  wheel.version = *version;
  wheel.tag = *tag;
  return wheel;
}

std::string WheelName::str() const {
  Strings parts{replace_all(name, "-", "_"), version.str(), build, tag.str(), variant};
  std::erase(parts, "");
  return join(parts, "-") + ".whl";
}

}  // namespace tfget::inline model
