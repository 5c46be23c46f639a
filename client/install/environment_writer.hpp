#pragma once

#include "client/env/claims.hpp"
#include "client/fetch/downloader.hpp"
#include "client/install/bytecode_keeper.hpp"
#include "client/install/installer.hpp"

namespace tfget::inline install {

/// The pip and setuptools that a new environment starts with, as planning should see them.
std::map<std::string, CandidatePtr> seeds_of(const Python& python);

/// If a plan's interpreter is not the one in `root`, it makes an environment there with it.
class EnvironmentWriter final : public TargetWriter {
 public:
  /// `last_written` is as in Environment, and `local` is this machine.
  EnvironmentWriter(Path root, std::int64_t last_written, const Host& local,
                    const InstallOptions& options, Downloader& downloader, Reporter& reporter)
      : m_root(std::move(root)),
        m_last_written(last_written),
        m_local(&local),
        m_options(&options),
        m_downloader(&downloader),
        m_reporter(&reporter) {}

  void apply(Transaction& transaction, Plans& plans, const Policy& policy) override;
  std::optional<Installed> find(const std::string& name) const override;
  bool is_as_tested(const Installed& package) const override;
  const Host& host() override;
  SmokeResults test(const std::vector<const Installed*>& packages) override;
  std::vector<Dependent> dependents(const Plan& plan) const override;
  void after_rollback() override;
  void after_commit() override;

 private:
  Strings put_in(Transaction& transaction, const Environment& before, const Plan& plan,
                 const Policy& policy, bool is_new);
  WheelLister incoming(const std::shared_ptr<const Unpacked>& build, WheelLister list);

  Path m_root;
  std::int64_t m_last_written;
  const Host* m_local;
  const InstallOptions* m_options;
  Downloader* m_downloader;
  Reporter* m_reporter;
  std::optional<Environment> m_environment;
  std::optional<Host> m_host;
  std::optional<BytecodeKeeper> m_bytecode;
  /// The builds whose files were moved in.
  std::vector<std::shared_ptr<const Unpacked>> m_moved;
  bool m_is_new = false;
};

}  // namespace tfget::inline install
