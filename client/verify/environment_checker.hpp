#pragma once

#include "client/imports/startup.hpp"
#include "client/verify/verify.hpp"

namespace tfget::inline verify {

/// How packages are checked and mended in a Python environment.
class EnvironmentChecker {
 public:
  /// With a `lock`, what can be mended is.
  EnvironmentChecker(const Environment& environment, const EnvironmentLock* lock,
                     Downloader& downloader, Reporter& reporter);

  /// It borrows this object and `host`.
  VerifyTarget site(const Host& host);

  /// `named`, and then each package of tfget's whose code would run with theirs and is not sound.
  std::vector<const Installed*> with_unsound_dependencies(
      std::vector<const Installed*> named) const;

  /// Complete once the packages have been verified.
  const Startup& startup() const { return m_startup; }

 private:
  void repair(Verification& result, CandidatePtr candidate) const;
  /// Adds to each one's `damage`.
  void find_other_code(std::vector<Verification>& results) const;
  bool check_imports(std::vector<Verification>& results);
  Command bare_python() const;

  const Environment* m_environment;
  const EnvironmentLock* m_lock;
  Downloader* m_downloader;
  Reporter* m_reporter;
  SearchPath m_search;
  Startup m_startup;
};

/// Adds to each result the bytecode of its undamaged `sources` that is not theirs.
void add_false_bytecode(std::vector<Verification>& results, const std::vector<Strings>& sources,
                        const NumericVersion& version, const std::function<Command()>& python);
/// Removes that bytecode, and counts it as repaired.
void remove_false_bytecode(std::vector<Verification>& results, const EnvironmentLock& lock,
                           Reporter& reporter);

}  // namespace tfget::inline verify
