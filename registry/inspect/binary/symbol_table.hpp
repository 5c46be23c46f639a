#pragma once

// The names that a binary takes from others, and those that it gives them.

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "registry/inspect/binary/binary.hpp"

namespace tfget::inline inspect {

/// A name without which the loader refuses the file.
struct Import {
  std::string name;
  /// Its DLL, or the library that defines its ELF version; empty if any library may give it.
  std::string library;
};

void for_each_import(const ByteSource& source, const Binary& binary,
                     const std::function<void(Import)>& visit);

/// What the names of one library tend to share: the outermost namespace, or the first word of a C
/// name. It is empty for those of Python and of the C++ standard library.
std::string_view symbol_stem(std::string_view name);
bool is_cpp_symbol(std::string_view name);

/// A binary's exports, of which only hashes are kept.
class ExportSet {
 public:
  ExportSet(const ByteSource& source, const Binary& binary);

  bool has(std::string_view name) const;
  /// Whether it exports any name with the same stem.
  bool has_like(std::string_view name) const;

 private:
  std::vector<std::size_t> m_names;  ///< Sorted.
  std::unordered_set<std::size_t> m_stems;
};

}  // namespace tfget::inline inspect
