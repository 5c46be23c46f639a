#include "schema/model/isa.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "schema/base/ranges.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline model {
namespace {

struct Known {
  std::string_view name;
  std::string_view label;
  std::string_view implies;
  int width;
};

// Oldest first; a set implies only one above it. The widths make each step of vector size count
// for more than all that came before it.
constexpr auto known = std::to_array<Known>({
    {"sse", "SSE", "", 0},
    {"sse2", "SSE2", "sse", 0},
    {"pni", "SSE3", "sse2", 1},
    {"ssse3", "SSSE3", "pni", 2},
    {"sse4_1", "SSE4.1", "ssse3", 4},
    {"sse4_2", "SSE4.2", "sse4_1", 4},
    {"popcnt", "POPCNT", "", 1},
    {"avx", "AVX", "sse4_2", 100},
    {"f16c", "F16C", "avx", 10},
    {"fma", "FMA", "avx", 100},
    {"avx2", "AVX2", "avx", 1000},
    {"bmi1", "BMI1", "", 1},
    {"bmi2", "BMI2", "", 1},
    {"abm", "LZCNT", "", 1},
    {"avx512f", "AVX-512F", "avx2", 10000},
});

const Known* find_known(std::string_view name) {
  return find_by(known, name, &Known::name);
}

}  // namespace

std::string normal_isa(std::string_view name) {
  static const std::map<std::string, std::string> spellings = {
      {"sse3", "pni"},
      {"lzcnt", "abm"},
      {"sse41", "sse4_1"},
      {"sse42", "sse4_2"},
      {"fma3", "fma"},
      {"bmi", "bmi1"},
      {"pclmul", "pclmulqdq"},
      {"sha", "sha_ni"},
      {"rdrnd", "rdrand"},
      {"avx512", "avx512f"},
      {"avx512vnni", "avx512_vnni"},
      {"avx512bf16", "avx512_bf16"},
      {"avx512fp16", "avx512_fp16"},
      {"avx512vbmi2", "avx512_vbmi2"},
      {"avx512bitalg", "avx512_bitalg"},
      {"avx512vpopcntdq", "avx512_vpopcntdq"},
      {"avxvnni", "avx_vnni"}};
  const std::string plain = replace_all(
      replace_all(replace_all(lower(trim(name)), "avx-512", "avx512"), ".", "_"), "-", "_");
  return lookup(spellings, plain).value_or(plain);
}

std::string isa_label(std::string_view name) {
  const Known* set = find_known(name);
  return set != nullptr ? std::string(set->label) : replace_all(upper(name), "AVX512", "AVX-512");
}

std::string isa_labels(const IsaSet& isa) {
  Strings labels;
  for (const Known& set : known) {
    if (isa.contains(std::string(set.name))) {
      labels.emplace_back(set.label);
    }
  }
  for (const auto& name : isa) {
    if (find_known(name) == nullptr) {
      labels.push_back(isa_label(name));
    }
  }
  return labels.empty() ? "baseline" : join(labels, ", ");
}

IsaSet with_implied(IsaSet isa) {
  if (std::ranges::any_of(isa,
                          [](const std::string& name) { return name.starts_with("avx512"); })) {
    isa.emplace("avx512f");
  }
  for (const Known& set : std::views::reverse(known)) {
    if (!set.implies.empty() && isa.contains(std::string(set.name))) {
      isa.emplace(set.implies);
    }
  }
  return isa;
}

int isa_width(const IsaSet& isa) {
  return sum_of(with_implied(isa), [](const std::string& name) {
    const Known* set = find_known(name);
    return set != nullptr ? set->width : 1;
  });
}

}  // namespace tfget::inline model
