#include "schema/model/requirement.hpp"

#include <algorithm>

#include "schema/base/error.hpp"
#include "schema/base/text.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline model {
namespace {

Specifiers parse_range(std::string_view text, bool published) {
  text = trim(text);
  if (text.starts_with('(') && text.ends_with(')')) {
    text = text.substr(1, text.size() - 2);
  }
  if (const auto range = published ? Specifiers::try_parse_published(text) : std::nullopt) {
    return *range;
  }
  if (text.starts_with('=') && !text.starts_with("==")) {
    fail(ErrorKind::usage, "an exact version takes two equals signs: `={}`", text);
  }
  if (text.starts_with(',')) {
    fail(ErrorKind::usage, "a comma may only stand between two version clauses");
  }
  return Specifiers::parse(text);
}

Requirement read_requirement(std::string_view text, bool published) {
  Requirement requirement;
  text = trim(text);
  const auto name =
      take_while(text, [](char c) { return is_alnum(c) || c == '-' || c == '_' || c == '.'; });
  if (name.empty()) {
    fail(ErrorKind::usage, "it must start with a project's name");
  }
  requirement.name = parse_project_name(name);
  take_while(text, is_space);
  if (consume(text, "[")) {
    if (!contains(text, "]")) {
      fail(ErrorKind::usage, "its `[` is not closed");
    }
    const auto [extras, rest] = cut(text, "]");
    for (const auto& extra : words(trim(extras), ",")) {
      requirement.extras.insert(parse_project_name(trim(extra)));
    }
    text = trim(rest);
  }
  if (consume(text, "@")) {
    text = trim(text);
    requirement.url = take_while(text, [](char c) { return !is_space(c); });
    text = trim(text);
    if (requirement.url.empty() || !(text.empty() || text.starts_with(';'))) {
      fail(ErrorKind::usage, "one URL must follow its `@`");
    }
  } else {
    requirement.specifiers = parse_range(take_until(text, ";"), published);
  }
  if (consume(text, ";")) {
    requirement.marker = Marker::parse(text);
  }
  return requirement;
}

Requirement parse_with_context(std::string_view text, bool published) {
  try {
    return read_requirement(text, published);
  } catch (const Error& error) {
    throw error.within(fmt::format("{} is not a requirement", quoted_input(text)));
  }
}

}  // namespace

Requirement Requirement::parse(std::string_view text) {
  return parse_with_context(text, false);
}

Requirement Requirement::parse_published(std::string_view text) {
  return parse_with_context(text, true);
}

std::optional<Requirement> Requirement::try_parse_published(std::string_view text) {
  return unless_error([&] { return read_requirement(text, true); });
}

bool Requirement::applies(const MarkerEnvironment& environment,
                          const std::set<std::string>& active_extras) const {
  return !marker || marker->holds(environment) ||
         std::ranges::any_of(active_extras, [&](const std::string& extra) {
           return marker->holds(environment, extra);
         });
}

std::string Requirement::str() const {
  return name + (extras.empty() ? "" : "[" + join(extras, ",") + "]") +
         (url.empty() ? specifiers.str() : " @ " + url);
}

}  // namespace tfget::inline model
