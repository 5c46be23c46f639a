#pragma once

#include <string>

#include "client/plan/rivals.hpp"
#include "client/resolve/solver.hpp"
#include "registry/choose/select.hpp"

// Puts refusals into words. Pure.

namespace tfget::inline resolve {

/// Every reason against one build, each with its next step.
Strings reasons_against(const Judged& judged);

/// The refused builds that came closest, with their reasons, and a count of the rest.
Strings describe_refusals(const Selection& selection);

/// What is known of a project about which requirements conflict.
struct ConflictFacts {
  Selection selection;         ///< Among the builds whose version matches.
  std::set<Version> versions;  ///< Of all its builds.
  std::string holder;          ///< The registry that holds it, if one does.
  bool has_index = false;
  /// Whether the holder is the tree of a mirror's administrator.
  bool holder_is_mirror = false;
  /// If it has no build, the projects that may have been meant.
  Strings known_names;
  /// Whether the holder lets later sources offer the project too.
  bool holder_shares = false;
  /// Whether a lock or the user names its file, so that no source was asked for others.
  bool is_named_file = false;
};

Error explain(const Conflict& conflict, const SiblingChoice& sibling, const ConflictFacts& facts);
/// For siblings of which none covers the others.
Error explain_rivals(const Conflict& conflict, const SiblingChoice& sibling, Device device);
/// For a conflict that has no dead end.
Error explain_cycle(const Conflict& conflict);
/// The projects that the user asks for in it. None if one requirement is all there is to it.
Strings users_part_in(const Conflict& conflict);

/// For a source archive that cannot be built here for `host`.
Error missing_wheel(const Candidate& sdist, const Host& host, Strings details);

/// With the builds that rank above the chosen one refused, each for what stood in its way.
Selection led_by(Selection selection, const Choice& choice);

/// Says why a newer version lost to an older one; empty if none did. A build that was made for this
/// Python and platform tells more than one that was not.
std::string passed_over_note(const Selection& selection, const Candidate& chosen,
                             const std::optional<PassedOver>& by_solver);

}  // namespace tfget::inline resolve
