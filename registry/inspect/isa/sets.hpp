#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "schema/model/isa.hpp"

namespace tfget::inline inspect {

/// The sets beyond SSE2 that code is searched for, under Linux's names.
inline constexpr auto set_names = std::to_array<std::string_view>(
    {"pni",         "ssse3",        "sse4_1",      "sse4_2",        "popcnt",
     "avx",         "f16c",         "fma",         "avx2",          "bmi1",
     "bmi2",        "abm",          "movbe",       "adx",           "aes",
     "pclmulqdq",   "sha_ni",       "sse4a",       "fma4",          "xop",
     "gfni",        "vaes",         "vpclmulqdq",  "avx_vnni",      "avx512f",
     "avx512cd",    "avx512bw",     "avx512dq",    "avx512vl",      "avx512ifma",
     "avx512vbmi",  "avx512_vbmi2", "avx512_vnni", "avx512_bitalg", "avx512_vpopcntdq",
     "avx512_bf16", "avx512_fp16",  "amx_tile",    "amx_int8",      "amx_bf16"});

/// A bit for each of `set_names`.
using Sets = std::uint64_t;

/// The bit of a set; 0 for any other name.
constexpr Sets set_named(std::string_view name) {
  const auto* found = std::ranges::find(set_names, name);
  return found != set_names.end() ? Sets{1} << (found - set_names.begin()) : 0;
}

template <class... Names>
consteval Sets sets_named(Names... names) {
  return (set_named(names) | ...);
}

inline IsaSet names_of(Sets sets) {
  IsaSet names;
  for (const std::string_view name : set_names) {
    if ((sets & set_named(name)) != 0) {
      names.emplace(name);
    }
  }
  return names;
}

/// One reason to hold a module to some sets.
struct Proof {
  Sets sets = 0;
  std::string where;
  std::string detail;
};

/// Reasons, the strongest first, each for sets that no earlier one covers.
class Proofs {
 public:
  void add(Sets sets, std::string where, std::string detail) {
    if ((sets & ~m_sets) != 0) {
      m_list.push_back({sets & ~m_sets, std::move(where), std::move(detail)});
      m_sets |= sets;
    }
  }
  Sets sets() const { return m_sets; }
  const std::vector<Proof>& list() const { return m_list; }

 private:
  Sets m_sets = 0;
  std::vector<Proof> m_list;
};

}  // namespace tfget::inline inspect
