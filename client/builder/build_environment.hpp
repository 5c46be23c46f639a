#pragma once

#include "client/resolve/planner.hpp"
#include "schema/base/files.hpp"

namespace tfget::inline builder {

/// Where what a build needs comes from, and the machine that it runs on.
struct BuildSupplies {
  Sources* sources;
  Downloader* downloader;
  Host host;
};

/// A temporary environment for one build. tfget fills it as it would any other, so the same
/// sources, pins and checks hold, and the build learns none of their secrets.
class BuildEnvironment {
 public:
  /// `base` has the limits for all that is added. With `sees`, that Python's packages are there
  /// too.
  BuildEnvironment(const Python& python, const Python* sees, BuildSupplies supplies, Request base,
                   Reporter& reporter);

  const Python& python() const { return m_python; }
  /// Has the backend run by that Python, with what is added here on its path. An editable build may
  /// remember its interpreter.
  void run_with(const Python& target) { m_runner = &target; }
  const Python* runner() const { return m_runner; }
  const Path& scratch() const { return m_folder.path(); }
  const BuildSupplies& supplies() const { return m_supplies; }
  /// Its own, and then those that it sees.
  const std::vector<Path>& sites() const { return m_sites; }
  const std::vector<Path>& program_folders() const { return m_programs; }
  /// All that was put in.
  const std::vector<CandidatePtr>& packages() const { return m_packages; }

  /// Those of earlier calls go on counting.
  void add(const Strings& requirements);
  /// Each that its sources have.
  void add_if_listed(const Strings& requirements);
  /// Large packages are linked in, and an install may yet move the same files to the user. This
  /// writes again any that the build has changed.
  void restore_linked() const;

 private:
  BuildSupplies m_supplies;
  Request m_request;
  Reporter* m_reporter;
  TempDir m_folder;
  Python m_python;
  const Python* m_runner = nullptr;
  std::vector<Path> m_sites;
  std::vector<Path> m_programs;
  Planner m_planner;
  std::vector<CandidatePtr> m_packages;
};

}  // namespace tfget::inline builder
