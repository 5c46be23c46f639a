#pragma once

#include "client/builder/toolkit.hpp"
#include "client/config/pyproject.hpp"

namespace tfget::inline builder {

/// A project's build backend, as PEP 517 and 660 call it.
class BuildBackend {
 public:
  /// `settings` are each KEY=VALUE. `title` is for messages.
  BuildBackend(Path directory, std::string title, BuildEnvironment& environment,
               const Strings& settings, Reporter& reporter);

  const Pyproject& project() const { return m_project; }
  /// For every later hook.
  Variables variables;

  /// The hook's answer; nothing if the backend has no such hook.
  std::optional<Json> call(const std::string& hook, const Strings& arguments = {});

 private:
  ProcessResult run(const Path& task) const;

  Path m_directory;
  std::string m_title;
  Pyproject m_project;
  BuildEnvironment* m_environment;
  Json m_settings;
  Reporter* m_reporter;
};

}  // namespace tfget::inline builder
