#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/env/copier.hpp"
#include "client/env/history.hpp"
#include "client/env/transaction.hpp"
#include "client/resolve/planner.hpp"
#include "client/smoke/smoke.hpp"

namespace tfget {

struct ProvidedPython;

struct InstallOptions {
  bool smoke = true;
  /// Keeps a build that fails its smoke test, for debugging.
  bool keep_failed = false;
  /// Whether the plan's hosts were described rather than detected.
  bool hosts_described = false;
  /// If set, a new environment is made with this in place of the plan's copy of it.
  const ProvidedPython* interpreter = nullptr;
  /// Told of each smoke test as it ends, even if its build is then rolled back.
  std::function<void(const Receipt&, const SmokeResult&, const Host&)> on_tested;
  LinkMode link_mode = LinkMode::clone;
  CheckHistory history;
  /// As `Environment::last_written`. A smoke test that passed before then proves nothing now.
  std::int64_t last_written = 0;
};

inline constexpr std::size_t most_builds_tried = 3;

/// Runs `plan` after a build has failed. That no other fits, or can be reached, is not an Error.
void plan_again(const std::function<void()>& plan, Reporter& reporter);

struct InstallResult {
  Plan plan;
  std::vector<SmokeResult> smoke;
  /// Where the files are that were in the way, and were someone's own.
  Strings kept;
};

/// After the commit, when a failure to write the receipt can only be warned of.
void save_test_result(const Installed& package, Reporter& reporter);

/// The pip and setuptools that a new environment starts with, as planning should see them.
std::map<std::string, CandidatePtr> seeds_of(const Python& python);

/// Plans, installs and smoke-tests as one transaction. After a failed smoke test it undoes the
/// install and tries again: first with the dependencies of the release's own time, then with the
/// next best build.
class Installer {
 public:
  Installer(Planner& planner, Acquirer& acquirer, Sources& sources, const Host& local,
            Reporter& reporter)
      : m_planner(&planner),
        m_acquirer(&acquirer),
        m_sources(&sources),
        m_local(&local),
        m_reporter(&reporter) {}

  /// If the plan's interpreter is not the locked folder's own, an environment is made there with
  /// it.
  InstallResult install(const EnvironmentLock& lock, Request request,
                        const std::vector<Destination>& destinations,
                        const InstallOptions& options);

 private:
  /// Undoes the install if a smoke test fails.
  InstallResult carry_out(const EnvironmentLock& lock, Plan plan, const Policy& policy,
                          const InstallOptions& options);
  Strings put_in(Transaction& transaction, const Environment& before, const Plan& plan,
                 const Policy& policy, LinkMode mode, bool is_new);
  /// Returns the packages whose receipts have changed.
  std::vector<Installed> test(const Environment& environment, const InstallOptions& options,
                              InstallResult& result);
  std::optional<Time> release_time(const Candidate& candidate);

  Planner* m_planner;
  Acquirer* m_acquirer;
  Sources* m_sources;
  const Host* m_local;
  Reporter* m_reporter;
};

}  // namespace tfget
