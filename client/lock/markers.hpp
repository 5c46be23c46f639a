#pragma once

#include <set>
#include <string>
#include <string_view>

#include "schema/model/marker.hpp"

namespace tfget::inline lock {

/// The extras and dependency groups that are asked of a lock, in normal form.
struct LockParts {
  std::set<std::string> extras;
  std::set<std::string> groups;
};

/// A marker in a lock, which may also ask `'NAME' in extras` or `'NAME' in dependency_groups`.
class LockMarker {
 public:
  /// An empty one always holds.
  static LockMarker parse(std::string_view text);
  bool holds(const MarkerEnvironment& environment, const LockParts& parts = {}) const;

 private:
  std::string m_text;
};

/// The marker for one system, machine and series of Python.
std::string marker_for(const MarkerEnvironment& environment);

}  // namespace tfget::inline lock
