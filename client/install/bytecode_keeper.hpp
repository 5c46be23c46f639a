#pragma once

#include "client/cache/cache.hpp"
#include "client/env/environment.hpp"
#include "client/env/wheel_files.hpp"
#include "client/smoke/bytecode_work.hpp"

namespace tfget::inline install {

/// Installs the bytecode that the cache has for the wheels of one install, and gives the cache what
/// is compiled anew. Python can do without any of it, so no failure here is an Error.
class BytecodeKeeper {
 public:
  BytecodeKeeper(const Cache& cache, const Environment& environment);

  void add(const Unpacked& build, const WheelFiles& wheel);
  /// Once the wheels are in place.
  void install();
  /// After that, unless there is nothing to compile.
  const BytecodeWork* work() const { return m_work ? &*m_work : nullptr; }
  void keep_compiled() const;

 private:
  struct Modules {
    Path bundle;
    std::set<std::string, std::less<>> sources;
  };
  Path bytecode_path(std::string_view source) const;
  void install(const Modules& modules) const;
  void keep(const Modules& modules, const Strings& compiled) const;

  Path m_bundles;
  Path m_site;
  Interpreter m_interpreter;
  std::vector<Modules> m_wheels;
  std::optional<BytecodeWork> m_work;
};

}  // namespace tfget::inline install
