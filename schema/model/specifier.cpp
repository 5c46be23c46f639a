#include "schema/model/specifier.hpp"

#include <algorithm>

#include "schema/base/error.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline model {
namespace {

bool shares_prefix(const Version& candidate, const Version& prefix, std::size_t length) {
  for (std::size_t i = 0; i < length; ++i) {
    if (candidate.part(i) != prefix.part(i)) {
      return false;
    }
  }
  return candidate.epoch == prefix.epoch;
}

/// `<V` keeps out the pre-releases of V, unless V is one itself.
bool is_below(const Version& candidate, Version bound) {
  if (!bound.is_prerelease()) {
    bound.dev = 0;
  }
  return candidate < bound;
}

/// `>V` keeps out the local versions of V, and its post-releases unless V is one itself.
bool is_above(const Version& candidate, const Version& bound) {
  Version plain = candidate.without_local();
  if (plain.post && !bound.post && !bound.dev) {
    plain.post.reset();
    plain.dev.reset();
  }
  return plain > bound;
}

bool is_operator(char c) {
  return contains("<>=!~", {&c, 1});
}

}  // namespace

std::optional<Specifiers::Clause> Specifiers::parse_clause(std::string_view text) {
  Clause clause;
  for (const std::string_view operation : {"===", "==", "~=", "!=", "<=", ">=", "<", ">"}) {
    if (consume(text, operation)) {
      clause.operation = operation;
      break;
    }
  }
  text = trim(text);
  clause.text = text;
  if (clause.operation.empty() || text.find_first_of(" \t;)") != std::string_view::npos) {
    return std::nullopt;
  }
  if (clause.operation == "===") {
    clause.version = Version::try_parse(text).value_or(Version{});
    return clause;
  }
  clause.wildcard = text.ends_with(".*");
  const auto version = Version::try_parse(text.substr(0, text.size() - (clause.wildcard ? 2 : 0)));
  if (!version) {
    return std::nullopt;
  }
  const bool equality = clause.operation == "==" || clause.operation == "!=";
  const bool suffixed = version->is_prerelease() || version->post || !version->local.empty();
  if ((clause.wildcard && (!equality || suffixed)) || (!equality && !version->local.empty()) ||
      (clause.operation == "~=" && version->release.size() < 2)) {
    return std::nullopt;
  }
  clause.version = *version;
  return clause;
}

bool Specifiers::Clause::contains(const Version& candidate) const {
  if (operation == "===") {
    return candidate.str() == lower(text);
  }
  if (operation == "==" || operation == "!=") {
    const bool equal =
        wildcard ? shares_prefix(candidate, version, version.release.size())
                 : (version.local.empty() ? candidate.without_local() : candidate) == version;
    return equal == (operation == "==");
  }
  if (operation == "~=") {
    return candidate >= version && shares_prefix(candidate, version, version.release.size() - 1);
  }
  if (operation == "<=") {
    return candidate.without_local() <= version;
  }
  if (operation == ">=") {
    return candidate >= version;
  }
  return operation == "<" ? is_below(candidate, version) : is_above(candidate, version);
}

std::optional<Specifiers> Specifiers::try_parse(std::string_view text) {
  Specifiers result;
  for (const auto& piece : split(text, ',')) {
    if (trim(piece).empty()) {
      continue;
    }
    auto clause = parse_clause(trim(piece));
    if (!clause) {
      return std::nullopt;
    }
    result.m_clauses.push_back(std::move(*clause));
  }
  return result;
}

Specifiers Specifiers::parse(std::string_view text) {
  if (auto result = try_parse(text)) {
    return *result;
  }
  fail(ErrorKind::usage, "{} is not a version range, such as `==1.12` or `>=2.4,<3`",
       quoted_input(text));
}

std::optional<Specifiers> Specifiers::try_parse_published(std::string_view text) {
  if (auto result = try_parse(text)) {
    return result;
  }
  const std::string bare = join(words(text, " \t'\""), "");
  Strings clauses;
  for (std::string_view rest = bare; !rest.empty(); consume(rest, ",")) {
    const std::string operation(take_while(rest, is_operator));
    std::string_view version = take_while(rest, [](char c) { return c != ',' && !is_operator(c); });
    if (version.ends_with('*')) {
      version.remove_suffix(version.ends_with(".*") ? 2 : 1);
      clauses.push_back(fmt::format("{}{}{}", operation == ">" ? ">=" : operation, version,
                                    operation == "==" || operation == "!=" ? ".*" : ""));
    } else {
      clauses.push_back(operation + std::string(version));
    }
  }
  return try_parse(join(clauses, ","));
}

bool Specifiers::contains(const Version& version) const {
  return std::ranges::all_of(m_clauses,
                             [&](const Clause& clause) { return clause.contains(version); });
}

bool Specifiers::names_prerelease() const {
  return std::ranges::any_of(m_clauses, [](const Clause& clause) {
    return clause.operation != "!=" && clause.version.is_prerelease();
  });
}

bool Specifiers::is_exact() const {
  return std::ranges::any_of(m_clauses, [](const Clause& clause) {
    return clause.operation.starts_with("==") && !clause.wildcard;
  });
}

std::string Specifiers::str() const {
  const auto text_of = [](const Clause& clause) {
    return std::string(clause.operation) + clause.text;
  };
  return join(mapped(m_clauses, text_of), ",");
}

}  // namespace tfget::inline model
