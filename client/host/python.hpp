#pragma once

#include <string>
#include <vector>

#include "client/host/probe_cache.hpp"
#include "schema/base/process.hpp"
#include "schema/model/host.hpp"
#include "schema/model/marker.hpp"

namespace tfget::inline host {

/// An interpreter, in its own words.
struct Python {
  Interpreter interpreter;
  MarkerEnvironment markers;
  Path prefix;
  bool is_virtual = false;
  bool externally_managed = false;
  /// sysconfig's paths: "purelib", "platlib", "scripts", "data", "stdlib", "include". Outside a
  /// virtual environment, "user" is the user's own site-packages. In one of virtualenv's that
  /// has only part of a standard library, "base" is the interpreter that it was made from.
  std::map<std::string, Path> paths;
  /// The wheels of pip and setuptools that came with it.
  std::vector<Path> bundled_wheels;
  /// Its installation's site-packages, unless a virtual environment shuts them out.
  std::vector<Path> system_sites;
  /// As pip's --target: a plain directory that takes the place of its site-packages.
  Path target_directory;

  /// An Error if `executable` does not run as a Python from 2.7 on. No .pth file or
  /// sitecustomize is run. Only a virtual environment's is remembered.
  static Python query(const Path& executable, const ProbeCache& probe_cache = {});

  Python installing_into(const Path& directory) const;

  /// A command that runs it apart from the user's PYTHON* variables and user site, writing no
  /// bytecode.
  Command command(const Strings& arguments) const;
};

/// The Pythons on PATH and those of pyenv, conda and uv, in the order that a new environment should
/// prefer: the default `python3`, and then the newest first.
std::vector<Python> find_pythons();

}  // namespace tfget::inline host
