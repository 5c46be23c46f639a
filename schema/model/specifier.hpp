#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schema/model/version.hpp"

namespace tfget::inline model {

/// PEP 440 clauses such as ">=1.12, !=1.13.*", all of which must hold. With none, any version does.
class Specifiers {
 public:
  static std::optional<Specifiers> try_parse(std::string_view text);
  static Specifiers parse(std::string_view text);
  /// Also reads the slips in old published metadata: ">=3.6.*", quotes, a missing comma.
  static std::optional<Specifiers> try_parse_published(std::string_view text);

  /// Pre-releases are matched like any other version; whether to offer them is the caller's choice.
  bool contains(const Version& version) const;
  /// Whether a clause asks for a pre-release by naming one.
  bool names_prerelease() const;
  /// Whether a clause is `==` without a wildcard, or `===`.
  bool is_exact() const;
  bool empty() const { return m_clauses.empty(); }
  std::string str() const;

 private:
  struct Clause {
    std::string_view operation;
    std::string text;
    Version version;
    bool wildcard = false;

    bool contains(const Version& candidate) const;
  };
  static std::optional<Clause> parse_clause(std::string_view text);

  std::vector<Clause> m_clauses;
};

}  // namespace tfget::inline model
