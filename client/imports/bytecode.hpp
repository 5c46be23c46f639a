#pragma once

#include "client/env/damage.hpp"

namespace tfget::inline imports {

/// A source, and a file that Python may load in its place.
struct CachedSource {
  Path source;
  Path bytecode;
};

/// The bytecode that a Python of this version has for `sources`, which must be undamaged.
std::vector<CachedSource> bytecode_for(const Strings& sources, const NumericVersion& version);

/// The places in `files` of those that Python would load, and that their source does not compile
/// to. `python` starts that Python, and lacks only the script and its arguments.
std::set<std::size_t> find_false_bytecode(const std::vector<CachedSource>& files,
                                          const Command& python);

Damage false_bytecode(const CachedSource& file);

}  // namespace tfget::inline imports
