#pragma once

#include <map>

#include "client/env/damage.hpp"
#include "client/env/modules.hpp"
#include "client/env/owners.hpp"
#include "client/env/search_path.hpp"

namespace tfget::inline imports {

/// Finds what Python would import in place of a package's own modules. Nothing is run.
class ShadowSearch {
 public:
  ShadowSearch(const Environment& environment, const SearchPath& search);

  /// `files` are the package's.
  std::vector<Damage> shadows_of(const Installed& package, const ExpectedFiles& files);

 private:
  struct Found {
    ModuleForm form;
    Path path;  ///< For a package, its __init__.
  };
  /// By name.
  using Modules = std::multimap<std::string, Found, std::less<>>;

  const Modules& files_in(const Path& folder);
  std::vector<Found> rivals_for(const Path& base, std::string_view module);
  bool is_excused(const Found& rival, std::string_view module, ModuleForm own,
                  const Installed& package) const;

  const Environment* m_environment;
  const SearchPath* m_search;
  Owners m_owners;
  std::map<std::string, Modules> m_listings;
};

}  // namespace tfget::inline imports
