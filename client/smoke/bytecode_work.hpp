#pragma once

#include "client/host/python.hpp"
#include "schema/base/files.hpp"

namespace tfget::inline smoke {

/// The modules that an install has added, for Python to compile, and what it has compiled of them.
/// Their paths are relative to site-packages.
class BytecodeWork {
 public:
  BytecodeWork(const Path& site, const Strings& sources);

  /// Whether its bytecode can be tied to a source's hash, and so serve in any environment.
  static bool suits(const Python& python);

  /// As tfget_bytecode.py takes it.
  const Path& folder() const { return m_folder.path(); }
  /// On all cores, and with no code of the environment's.
  void compile_all(const Python& python) const;
  std::set<std::string> compiled() const;

 private:
  TempDir m_folder;
};

}  // namespace tfget::inline smoke
