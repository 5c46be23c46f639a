#pragma once

#include <optional>
#include <string>

#include "client/env/environment.hpp"
#include "client/env/transaction.hpp"
#include "client/session/session.hpp"

namespace tfget {

struct TargetOptions {
  std::string env;
  std::string python;

  bool is_named() const { return !env.empty() || !python.empty(); }
};

/// No Python on this machine is the one that is wanted.
class NoPython : public Error {
 public:
  using Error::Error;
};

CheckHistory history_of(const Session& session);

/// The environment that a command works on: the one named, or the active one, or else `.venv`.
/// Opening it to change it undoes what a killed tfget left unfinished. Opening it to read writes
/// nothing there.
class Target {
 public:
  enum class Access {
    look,    ///< To read. It may be missing.
    check,   ///< To read. It must exist.
    change,  ///< It must exist and be ours to write.
    create,  ///< The same, but it may be missing.
  };

  /// Asked before the environment's interpreter is run. If it says no, `environment` stays null.
  using Gate = std::function<bool(const Target&)>;

  Target(Session& session, const TargetOptions& options, Access access, const Gate& gate = {});

  const Path& root() const { return m_root; }
  /// Null if it does not exist yet.
  const Environment* environment() const { return m_environment ? &*m_environment : nullptr; }
  const EnvironmentLock* lock() const { return m_lock ? &*m_lock : nullptr; }
  /// Whether a killed tfget has left it half changed.
  bool is_unfinished() const { return m_unfinished != Unfinished::nothing; }
  /// As `Environment::look_for_files`, if it exists.
  void look_for_files();
  /// The interpreters that it could be made with: the one named, or else all that were found.
  /// Throws NoPython if a version was named that this machine lacks.
  std::vector<Python> base_pythons() const;
  bool has_named_python() const { return m_base.has_value(); }
  /// The version that was named, if neither this machine nor the environment has it.
  const std::optional<Dotted>& missing_python() const { return m_missing; }

 private:
  std::optional<Python> locate(const TargetOptions& options);
  void open(const std::optional<Python>& given, Access access, const Gate& gate);
  void read_packages(Python python);
  void expect_named_python();

  Session* m_session;
  Path m_root;
  std::optional<Python> m_base;
  std::optional<Dotted> m_missing;
  Unfinished m_unfinished = Unfinished::nothing;
  std::optional<EnvironmentLock> m_lock;
  std::optional<Environment> m_environment;
};

}  // namespace tfget
