#include "registry/inspect/isa/startup.hpp"

#include <map>
#include <unordered_set>

#include "schema/base/limits.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline inspect {
namespace {

/// The bytes of code to read before giving up, which no real library comes near.
constexpr std::uint64_t most_code = 64 * limits::mib;
constexpr std::size_t most_candidates = 16;

/// The sets in TensorFlow's `CPUFeature`, by value.
Sets guarded_set(std::int32_t feature) {
  static const std::map<std::int32_t, std::string_view> names = {
      {3, "pni"},          {4, "ssse3"},        {5, "sse4_1"},    {6, "sse4_2"},
      {12, "avx"},         {14, "avx2"},        {15, "fma"},      {27, "avx512f"},
      {38, "avx512_vnni"}, {39, "avx512_bf16"}, {40, "avx_vnni"}, {41, "amx_tile"},
      {42, "amx_int8"},    {43, "amx_bf16"}};
  return set_named(lookup(names, feature).value_or(""));
}

/// The guard calls one function for each set that it was built with, starting with SSE and SSE2.
Sets sets_asked_like_the_guard(const Function& function) {
  std::map<std::uint64_t, std::vector<std::int32_t>> arguments;
  for (const Reference& call : function.references) {
    if (call.argument && (call.use == Use::call || call.use == Use::call_through)) {
      arguments[call.target].push_back(*call.argument);
    }
  }
  for (const auto& [target, features] : arguments) {
    if (features.size() >= 3 && features[0] == 1 && features[1] == 2 &&
        std::all_of(features.begin() + 2, features.end(), guarded_set)) {
      Sets sets = 0;
      for (const auto feature : features) {
        sets |= guarded_set(feature);
      }
      return sets;
    }
  }
  return 0;
}

/// Whether the guard's message is used by a function, or by one of the nearest that it calls.
bool can_complain(const Code& code, Linkage& linkage, std::uint64_t address) {
  constexpr std::size_t nearest = 32;
  std::vector<std::uint64_t> found{address};
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Function function = code.function_at(found[i]);
    if (code.uses_text(function, {"was compiled to use"})) {
      return true;
    }
    for (const Reference& call : function.first_references()) {
      const auto callee =
          call.use == Use::call && found.size() < nearest ? linkage.callee(call) : std::nullopt;
      if (callee) {
        add_once(found, *callee);
      }
    }
  }
  return false;
}

Sets sets_run_by(const Function& function, BinaryFormat format) {
  // GCC and Clang build a whole function for one CPU, and moving data with AVX is their doing.
  const bool built_for_avx =
      format == BinaryFormat::elf && function.listed && function.calls > 0 &&
      function.has(trait::vex_vector) &&
      !function.has(trait::legacy_vector | trait::vector_math | trait::asks_cpu);
  return function.certain_sets | (built_for_avx ? sets_named("avx") : 0);
}

}  // namespace

void add_startup_needs(const Code& code, Linkage& linkage, Proofs& proofs) {
  std::vector<std::uint64_t> pending = linkage.module_entries();
  pending.insert(pending.end(), linkage.initialisers().rbegin(), linkage.initialisers().rend());
  std::unordered_set<std::uint64_t> seen;
  std::size_t candidates = 0;
  for (std::uint64_t read = 0; !pending.empty() && read < most_code;) {
    const auto address = pending.back();
    pending.pop_back();
    if (!seen.insert(address).second) {
      continue;
    }
    const Function function = code.function_at(address);
    const CodeRange* range = code.map().range_at(address);
    // Fetching a range costs a little even where decoding it stops at once.
    read += function.end - function.address +
            (range != nullptr ? std::min(range->size / 64, 4096U) : 0);
    if (!function.valid) {
      continue;
    }
    if (const Sets asked = sets_asked_like_the_guard(function);
        (asked & ~proofs.sets()) != 0 && ++candidates <= most_candidates &&
        can_complain(code, linkage, address)) {
      proofs.add(asked, linkage.name_of(address), "TensorFlow's CPU guard insists on it");
    }
    if (const Sets sets = sets_run_by(function, code.binary().format);
        (sets & ~proofs.sets()) != 0) {
      proofs.add(sets, linkage.name_of(address), "loading the file runs it");
    }
    for (const Reference& call : function.references) {
      if (call.certain && (call.use == Use::call || call.use == Use::call_through)) {
        if (const auto callee = linkage.callee(call)) {
          pending.push_back(*callee);
        }
      }
    }
  }
}

}  // namespace tfget::inline inspect
