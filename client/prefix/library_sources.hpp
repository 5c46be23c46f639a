#pragma once

#include "client/plan/plan.hpp"
#include "client/sources/sources.hpp"

// Where a C library that is asked for by name comes from, and what to say when it cannot be had.

namespace tfget::inline prefix {

/// The builds with exactly this name: a registry's, or else its maker's. An index has no libraries,
/// and is not told their names.
std::vector<CandidatePtr> library_listing(const std::string& name, Sources& sources,
                                          const std::vector<Host>& hosts);
/// Those of its whole family.
std::vector<CandidatePtr> library_builds(const std::string& project, Sources& sources,
                                         const std::vector<Host>& hosts);

/// Whether a registry holds it as a library, or else its maker publishes it as one.
bool is_library_name(const std::string& project, Sources& sources);

/// What to do about a name of which no source has a C library.
std::string not_a_library_hint(const std::string& name);

/// The refusal for a library of which no source has a build for the hosts.
Error no_source_has(const Requirement& requirement, Sources& sources,
                    const std::vector<Host>& hosts);
/// How to take one of the maker's other downloads, as lines for a refusal. There are none if a
/// registry holds the project.
Strings other_downloads(const Requirement& requirement, Sources& sources,
                        const std::vector<Host>& hosts);
/// For a plan that takes its library from the maker or from conda.
Strings download_warnings(const Plan& plan, const Request& request, Sources& sources);

}  // namespace tfget::inline prefix
