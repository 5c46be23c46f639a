#pragma once

#include <functional>
#include <map>
#include <set>

#include "client/env/owners.hpp"
#include "client/env/wheel_files.hpp"

// Who gets each path that several packages of one environment hold.

namespace tfget::inline env {

/// Two packages cannot be in one environment, because neither's file can stand for the other's.
class PathConflict : public Error {
 public:
  PathConflict(const Error& error, std::string incoming, std::string other)
      : Error(error),
        m_names(std::make_shared<Strings>(Strings{std::move(incoming), std::move(other)})) {}

  const std::string& incoming() const { return m_names->front(); }
  /// It is installed, or on its way in too.
  const std::string& other() const { return m_names->back(); }

 private:
  std::shared_ptr<const Strings> m_names;
};

/// Its files are kept as Paths, since on Windows two wheels may spell one in different case.
struct Settlement {
  /// For each wheel, the files that are not written, since another package's stands for them.
  std::vector<std::set<Path>> left_out;
  /// For each wheel, those of them whose bytes differ from what will be there.
  std::vector<std::set<Digest>> yielded;
  /// Installed files that give way, though their packages stay.
  std::set<Path> overridden;
  Strings notes;
};

/// Lists a wheel's files afresh at each call, so that a large plan's are never all in memory.
using WheelLister = std::function<WheelFiles()>;

/// An installed file stays where it can serve both, and among `wheels` the earlier wins. Throws
/// PathConflict, also where one package's module would hide another's.
Settlement settle_claims(const std::vector<WheelLister>& listers, const Owners& staying,
                         const Layout& layout);

}  // namespace tfget::inline env
