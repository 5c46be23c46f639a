#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "schema/base/time.hpp"
#include "schema/trust/statement.hpp"

// The TUF targets of a registry: one list of publishers, and one index for each project.

namespace tfget::inline trust {

inline constexpr std::string_view publishers_target = "publishers.json";
/// "projects/NAME.json".
std::string project_target(std::string_view name);
/// The inverse of `project_target`; nothing for any other target.
std::optional<std::string> project_of_target(std::string_view target);

/// The enrolled keys, by publisher's name.
using Publishers = std::map<std::string, PublicKey>;
Publishers parse_publishers(std::string_view bytes);
struct Revocation {
  Time time = 0;
  std::string reason;

  /// "its publisher NAME was revoked on DATE: REASON".
  std::string text(std::string_view publisher) const;
};
/// By publisher's name. They are read from the list of publishers, which keeps the keys.
using Revocations = std::map<std::string, Revocation>;
Revocations parse_revocations(std::string_view bytes);
std::string format_publishers(const Publishers& publishers, const Revocations& revocations = {});

/// A build as a registry lists it.
struct Listing {
  std::string publisher;
  Time published = 0;
  std::optional<std::string> yanked;  ///< The reason.
  /// Of live builds that share a file name, pip is shown the one whose turn is lowest.
  std::int64_t turn = 0;
  /// The URL or the path that it was imported or published from, without secrets; may be empty.
  std::string origin;
  /// Whether that was a Python index, which offered it to every pip.
  bool is_from_index = false;
};

struct ListedBuild {
  Listing listing;
  SignedStatement signed_statement;
  /// Why its signer is not trusted, as a reader found; empty if it is.
  std::string distrust;

  const Statement& statement() const { return signed_statement.statement(); }
};

/// Checks each build's signature against its publisher's key, and that it belongs to `name`.
std::vector<ListedBuild> parse_project_index(std::string_view bytes, std::string_view name,
                                             const Publishers& publishers);
struct IndexedBuild {
  Listing listing;
  Json envelope;
  bool is_sdist = false;
};

/// Source archives have a list of their own, which a reader that knows only builds passes over.
std::string format_project_index(std::string_view name, const std::vector<IndexedBuild>& builds);

}  // namespace tfget::inline trust
