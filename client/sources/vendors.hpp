#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "client/sources/source.hpp"

namespace tfget::inline sources {

/// The makers' own indexes in vendors.json. Safe from several threads.
class Vendors {
 public:
  /// `setting` is TFGET_VENDORS: empty, "none", or a URL under which each site has a copy.
  Vendors(std::string setting, Fetcher& fetcher);

  /// Whether a maker's index has flavours of `name`.
  bool offers(const std::string& name) const;
  /// The flavours of the releases in `published`, each with its release's date and yank. If the
  /// maker cannot be reached there are none, and a warning says so, once.
  std::vector<CandidatePtr> flavours_of(const std::string& name,
                                        const std::vector<CandidatePtr>& published);

 private:
  std::string m_setting;
  Fetcher* m_fetcher;
  std::atomic<bool> m_is_down = false;
};

}  // namespace tfget::inline sources
