#pragma once

#include <optional>
#include <string>

#include "client/prefix/prefix.hpp"
#include "client/session/target.hpp"

namespace tfget {

/// The prefix that a command works on. Opening it undoes any change that a killed tfget left
/// unfinished.
class PrefixTarget {
 public:
  /// It is a usage Error if an `environment` is named too.
  PrefixTarget(Session& session, const std::string& folder, const TargetOptions& environment,
               Target::Access access);

  const Path& root() const { return m_prefix->root(); }
  const Prefix& prefix() const { return *m_prefix; }
  const EnvironmentLock* lock() const { return m_lock ? &*m_lock : nullptr; }
  bool is_unfinished() const { return m_is_unfinished; }
  bool existed() const { return m_existed; }

  /// The libraries, and then the runtimes.
  std::vector<const PrefixPackage*> all() const;
  /// Each must be installed. A runtime's name gives the runtime.
  std::vector<const PrefixPackage*> named(const Strings& names) const;

 private:
  bool m_is_unfinished = false;
  bool m_existed = false;
  std::optional<EnvironmentLock> m_lock;
  std::optional<Prefix> m_prefix;
};

}  // namespace tfget
