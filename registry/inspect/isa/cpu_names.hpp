#pragma once

#include <string>
#include <string_view>

#include "registry/inspect/isa/sets.hpp"

namespace tfget::inline inspect {

/// What `-march=NAME` allows a compiler; nothing for a name that is not known.
Sets sets_of_march(std::string_view name);

/// A path or a symbol, parted from the words that say which CPU it is for.
struct VariantName {
  std::string stem;  ///< The same for `libfoo_avx2.so`, `avx2/libfoo.so` and `libfoo.so`.
  bool for_newer_cpu = false;

  static VariantName parse(std::string_view name);
};

}  // namespace tfget::inline inspect
