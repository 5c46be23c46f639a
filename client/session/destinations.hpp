#pragma once

#include <string>
#include <vector>

#include "client/session/target.hpp"

// The options that say which machines to choose for, and the places that follow from them.

namespace tfget::inline session {

struct HostOptions {
  Strings files;
  std::string gpus;
  std::string driver;
  /// Hosts that are at hand already, each with a name. They come after those in `files`.
  std::vector<std::pair<std::string, Host>> given;

  bool is_local() const { return files.empty() && given.empty(); }
  bool describes() const { return !is_local() || !gpus.empty() || !driver.empty(); }
  /// `files`, with each directory replaced by the .json files in it.
  std::vector<Path> paths() const;
  /// The hosts in the files, or else this one, with any described GPUs.
  std::vector<Host> hosts(const Config& config) const;
};

/// Whether it has another system or architecture than this machine.
bool is_foreign(const Host& host);

/// With all its Pythons, as `tfget host` describes it.
Host this_machine(const Config& config);

/// The judgement on whichever environment suits `build` best.
Judgement judge_on_best(const Build& build, const std::vector<TargetEnv>& envs, Device device);

enum class Purpose {
  install,
  plan,   ///< Nothing is installed, but dependencies may be resolved.
  judge,  ///< Builds are only judged.
};

/// One place for each Python that the described `hosts` have. `here` are this machine's, which may
/// build source archives for them.
std::vector<TargetEnv> described_envs(const std::vector<Host>& hosts,
                                      const std::vector<Python>& here);

/// Where a request could go: the target if it exists, or else one place for each interpreter that
/// it could be made with. Short of installing, a described host's interpreter need not be on this
/// machine.
std::vector<TargetEnv> envs_for(const Target& target, bool target_named, const HostOptions& options,
                                Purpose purpose);

}  // namespace tfget::inline session
