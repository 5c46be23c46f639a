#pragma once

#include "client/install/installer.hpp"
#include "client/prefix/change.hpp"
#include "client/prefix/library_planner.hpp"

namespace tfget {

/// The steps, notes and warnings of all, as one plan to report.
Plan joined(std::vector<Plan> plans);

/// Plans, installs and smoke-tests libraries as one transaction. After a failed smoke test it
/// undoes the install, and tries the next best build.
class LibraryInstaller {
 public:
  LibraryInstaller(LibraryPlanner& planner, Sources& sources, const Host& local, Reporter& reporter)
      : m_planner(&planner), m_sources(&sources), m_local(&local), m_reporter(&reporter) {}

  /// `prefix` is the locked folder, and the planner's.
  InstallResult install(const EnvironmentLock& lock, const Prefix& prefix,
                        const InstallOptions& options, Overwrite overwrite);

 private:
  std::vector<SmokeResult> carry_out(const EnvironmentLock& lock, const Prefix& before,
                                     std::vector<Plan>& plans, const InstallOptions& options,
                                     Overwrite overwrite);

  LibraryPlanner* m_planner;
  Sources* m_sources;
  const Host* m_local;
  Reporter* m_reporter;
  Strings m_kept;
};

}  // namespace tfget
