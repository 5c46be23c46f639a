#include "schema/diagnose/wording.hpp"

#include <algorithm>

#include "schema/base/ranges.hpp"
#include "schema/diagnose/symbol.hpp"
#include "schema/diagnose/toolkit.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline diagnose {
namespace {

constexpr std::size_t longest_value = 256;

std::string version_text(const std::optional<NumericVersion>& version, std::string_view otherwise) {
  return version ? version->str() : std::string(otherwise);
}

/// Empty if the value has no such form.
std::string in_form(const std::string& value, std::string_view form) {
  if (form == "cudnn" || form == "cuda") {
    return version_text(form == "cudnn" ? unpack_cudnn(value) : unpack_cuda(value), value);
  }
  if (form == "suffix") {
    return version_text(NumericVersion::try_parse(LibraryName::parse(value).suffix), "");
  }
  if (form == "major") {
    return std::string(cut(value, ".").first);
  }
  if (form == "dotted") {
    std::string_view rest = value;
    std::string digits(take_while(rest, is_digit));
    return digits.size() > 1 ? digits.insert(digits.size() - 1, ".") : "";
  }
  if (form == "file") {
    return std::string(base_name(value));
  }
  if (form == "readable") {
    return explain_symbol(value).readable;
  }
  return form == "owner" ? explain_symbol(value).owner : value;
}

std::string render_value(const Strings& values, std::string_view form) {
  if (form == "toolkit") {
    return toolkits_with(values);
  }
  if (form == "meaning") {
    return explain_symbol(values.front()).meaning;
  }
  Strings shown;
  for (const std::string& value : values) {
    if (const std::string text = in_form(value, form); !text.empty()) {
      add_once(shown, text.substr(0, longest_value));
    }
  }
  return printable(join_briefly(shown, 160));
}

/// Nothing if the log gave no value for a hole.
std::optional<std::string> fill_part(std::string_view text, const LogValues& values) {
  std::string result;
  while (contains(text, "{")) {
    const auto [literal, tail] = cut(text, "{");
    const auto [hole, rest] = cut(tail, "}");
    const auto [name, form] = cut(hole, ":");
    const auto found = values.find(std::string(name));
    const std::string value = found != values.end() ? render_value(found->second, form) : "";
    if (value.empty()) {
      return std::nullopt;
    }
    result.append(literal).append(value);
    text = rest;
  }
  return result.append(text);
}

}  // namespace

bool has_seen_any(const SeenFragments& seen, const Strings& fragments) {
  return std::ranges::any_of(fragments,
                             [&](const std::string& part) { return seen.contains(part); });
}

const std::string& Wording::for_log(const SeenFragments& seen) const {
  const auto applies = [&](const Case& one) { return has_seen_any(seen, one.log_has); };
  return std::find_if(cases.begin(), std::prev(cases.end()), applies)->text;
}

std::string fill_holes(std::string_view text, const LogValues& values) {
  std::string result;
  while (!text.empty()) {
    const auto [fixed, tail] = cut(text, "<<");
    const auto [optional, rest] = cut(tail, ">>");
    result += fill_part(fixed, values).value_or("") + fill_part(optional, values).value_or("");
    text = rest;
  }
  return result;
}

}  // namespace tfget::inline diagnose
