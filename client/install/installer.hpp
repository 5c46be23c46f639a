#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/env/copier.hpp"
#include "client/env/history.hpp"
#include "client/env/transaction.hpp"
#include "client/smoke/dependents.hpp"
#include "client/smoke/smoke.hpp"
#include "client/sources/sources.hpp"

namespace tfget::inline install {

/// Which modules get bytecode.
enum class Compile {
  none,
  imported,  ///< Those that a smoke test has imported, now or in an earlier install.
  all,
};

struct InstallOptions {
  bool smoke = true;
  /// Keeps a build that fails its smoke test, for debugging.
  bool keep_failed = false;
  /// Whether the user gave --no-deps.
  bool lacks_dependencies = false;
  /// Whether the plan's hosts were described rather than detected.
  bool hosts_described = false;
  /// Told of each smoke test as it ends, even if its build is then rolled back.
  std::function<void(const Receipt&, const SmokeResult&, const Host&)> on_tested;
  LinkMode link_mode = LinkMode::clone;
  /// Whether files may be moved out of the cache's workspace.
  bool may_move = false;
  Compile compile = Compile::imported;
  CheckHistory history;
  /// If set, it is called once the smoke tests have passed, and an Error of its undoes the install.
  std::function<void(const Plan&)> prove;
};

struct InstallResult {
  Plan plan;
  std::vector<SmokeResult> smoke;
  /// Where the files are that were in the way, and were someone's own.
  Strings kept;
};

/// What an install does differently in an environment and in a prefix.
class TargetWriter {
 public:
  virtual ~TargetWriter() = default;
  /// Moves the plans' files in, and adds to their notes. It is called again after a rollback.
  virtual void apply(Transaction& transaction, Plans& plans, const Policy& policy) = 0;

  // The rest are about the target as `apply` has left it.
  /// With its receipt; nothing if it has none.
  virtual std::optional<Installed> find(const std::string& name) const = 0;
  /// Whether no other tool has changed what its last smoke test tried.
  virtual bool is_as_tested(const Installed& package) const = 0;
  /// This machine, as the package sees it.
  virtual const Host& host() = 0;
  virtual SmokeResults test(const std::vector<const Installed*>& packages) = 0;
  /// The packages that were there before, and that `plan` may have broken.
  virtual std::vector<Dependent> dependents(const Plan& /*plan*/) const { return {}; }
  virtual void after_rollback() {}
  virtual void after_commit() {}
};

/// Plans, installs and smoke-tests as one transaction. After a failed smoke test it undoes the
/// install and tries again: first with the dependencies of the release's own time, then with the
/// next best build. A package that was already there counts only if it passed before.
class Installer {
 public:
  using PlanFunction = std::function<Plans(const Request&)>;

  Installer(TargetWriter& target, const EnvironmentLock& lock, const InstallOptions& options,
            Sources& sources, Reporter& reporter)
      : m_target(&target),
        m_lock(&lock),
        m_options(&options),
        m_sources(&sources),
        m_reporter(&reporter) {}

  InstallResult install(Request request, const PlanFunction& plan);

 private:
  /// Undoes the install if a smoke test fails.
  InstallResult attempt(Plans plans, const Policy& policy);
  /// The same, but a dependent that fails without the install too is not held against it.
  InstallResult attempt_fairly(const Plans& plans, const Policy& policy);
  /// Each returns the packages whose receipts have changed.
  std::vector<Installed> test(InstallResult& result);
  std::vector<Installed> test_dependents(InstallResult& result);
  /// Empty if nothing else fits, or can be reached.
  Plans plan_again(const Request& request, const PlanFunction& plan);
  std::optional<Time> release_time(const Candidate& candidate);

  TargetWriter* m_target;
  const EnvironmentLock* m_lock;
  const InstallOptions* m_options;
  Sources* m_sources;
  Reporter* m_reporter;
  /// The dependent whose test ended the last attempt, if one did.
  std::optional<Dependent> m_broken;
  std::set<std::string> m_broken_before;
};

}  // namespace tfget::inline install
