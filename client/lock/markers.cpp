#include "client/lock/markers.hpp"

#include "schema/base/error.hpp"
#include "schema/base/text.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline lock {
namespace {

std::string_view take_word(std::string_view& text) {
  take_while(text, is_space);
  return take_while(text, [](char c) { return is_alnum(c) || c == '_'; });
}

/// `text` with each question about `parts` replaced by a comparison that has the same answer.
std::string with_answers(std::string_view text, const LockParts& parts) {
  std::string plain;
  for (;;) {
    const auto opening = text.find_first_of("'\"");
    const auto closing =
        opening == std::string_view::npos ? opening : text.find(text[opening], opening + 1);
    if (closing == std::string_view::npos) {
      return plain.append(text);
    }
    std::string_view rest = text.substr(closing + 1);
    std::string_view word = take_word(rest);
    const bool negated = word == "not";
    word = negated ? take_word(rest) : word;
    const std::string_view set = word == "in" ? take_word(rest) : "";
    if (set != "extras" && set != "dependency_groups") {
      plain.append(text.substr(0, closing + 1));
      text.remove_prefix(closing + 1);
      continue;
    }
    const std::string name = normal_name(text.substr(opening + 1, closing - opening - 1));
    const bool asked = (set == "extras" ? parts.extras : parts.groups).contains(name);
    plain.append(text.substr(0, opening)).append(asked != negated ? "'' == ''" : "'' != ''");
    text = rest;
  }
}

}  // namespace

LockMarker LockMarker::parse(std::string_view text) {
  LockMarker marker;
  marker.m_text = trim(text);
  marker.holds({});
  return marker;
}

bool LockMarker::holds(const MarkerEnvironment& environment, const LockParts& parts) const {
  return m_text.empty() || Marker::parse(with_answers(m_text, parts)).holds(environment);
}

std::string marker_for(const MarkerEnvironment& environment) {
  Strings tests;
  for (const char* variable : {"sys_platform", "platform_machine", "python_version"}) {
    const std::string& value = environment.at(variable);
    if (!is_made_of(value, "_.-")) {
      fail(ErrorKind::usage, "{} cannot be a host's {}", quoted_input(value), variable);
    }
    tests.push_back(fmt::format("{} == '{}'", variable, value));
  }
  return join(tests, " and ");
}

}  // namespace tfget::inline lock
