#pragma once

#include <optional>
#include <string>

#include "client/env/environment.hpp"
#include "client/env/transaction.hpp"
#include "client/prefix/prefix.hpp"
#include "client/session/config.hpp"

namespace tfget::inline session {

struct TargetOptions {
  std::string env;
  std::string python;
  std::string prefix;
  /// As pip's --target and uv's --system.
  std::string directory;
  bool system = false;

  bool is_named() const { return !env.empty() || !python.empty() || !directory.empty() || system; }
};

/// No Python on this machine is the one that is wanted.
class NoPython : public Error {
 public:
  using Error::Error;
};

/// What a command works on: a prefix, or the environment that is named or active, or else `.venv`.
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
  using InterpreterCheck = std::function<bool(const Target&)>;

  Target(Config config, const TargetOptions& options, Access access,
         const InterpreterCheck& may_run = {});

  const Path& root() const { return m_root; }
  /// The one that it was given, with this target filled in.
  const Config& config() const { return m_config; }
  /// "prefix" or "environment".
  std::string_view kind() const { return m_prefix ? "prefix" : "environment"; }
  bool exists() const { return m_prefix ? m_prefix_existed : m_environment.has_value(); }
  /// Whether --env or --python chose it.
  bool is_named() const { return m_is_named; }
  /// Null for an environment.
  const Prefix* prefix() const { return m_prefix ? &*m_prefix : nullptr; }
  /// Null for a prefix, and if it does not exist yet.
  const Environment* environment() const { return m_environment ? &*m_environment : nullptr; }
  const EnvironmentLock* lock() const { return m_lock ? &*m_lock : nullptr; }
  /// Whether a killed tfget has left it half changed.
  bool is_unfinished() const { return m_unfinished != Unfinished::nothing; }
  /// All that it holds, whoever installed it.
  std::vector<const Installed*> packages() const;
  /// The packages that go by one of `names`, or by its family. A name with none is a usage Error.
  std::vector<const Installed*> named(const Strings& names) const;
  /// As `Environment::look_for_files`, if it exists.
  void look_for_files();
  /// The interpreters that it could be made with: the one named, or else all that were found.
  /// Throws NoPython if a version was named that this machine lacks.
  std::vector<Python> base_pythons() const;
  bool has_named_python() const { return m_base.has_value(); }
  /// What --python named, if that was a version.
  const std::optional<NumericVersion>& named_version() const { return m_version; }
  /// The version that was named, if neither this machine nor the environment has it.
  const std::optional<NumericVersion>& missing_python() const { return m_missing; }

 private:
  void lock_or_wait(Access access);
  void open_prefix(const TargetOptions& options, Access access);
  void open_directory(const TargetOptions& options, Access access);
  std::optional<Python> locate(const TargetOptions& options);
  void open(const std::optional<Python>& given, Access access, const InterpreterCheck& may_run);
  void read_packages(Python python);
  void expect_named_python();

  Config m_config;
  bool m_is_named;
  Path m_root;
  std::optional<Python> m_base;
  std::optional<NumericVersion> m_version;
  std::optional<NumericVersion> m_missing;
  Unfinished m_unfinished = Unfinished::nothing;
  std::optional<EnvironmentLock> m_lock;
  std::optional<Environment> m_environment;
  std::optional<Prefix> m_prefix;
  bool m_prefix_existed = false;
};

}  // namespace tfget::inline session
