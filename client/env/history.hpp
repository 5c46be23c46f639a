#pragma once

#include "schema/base/path.hpp"

namespace tfget::inline env {

struct Installed;

/// What commands that only read have learned of installed packages: when yanks were checked, how a
/// smoke test went, whether the files survived a restart. It is kept in the user's state folder,
/// since those commands write nothing in an environment, and holds while the receipt is unchanged.
class CheckHistory {
 public:
  /// Remembers nothing.
  CheckHistory() = default;
  explicit CheckHistory(Path folder) : m_folder(std::move(folder)) {}

  /// Brings the package's receipt, which must be as it was read, up to date.
  void apply(Installed& package) const;
  /// Remembers how its receipt now differs from the stored one. A failure only costs a check later,
  /// and is not reported.
  void record(const Installed& package) const;

 private:
  Path path_for(const Installed& package) const;

  Path m_folder;
};

}  // namespace tfget::inline env
