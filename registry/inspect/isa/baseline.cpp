#include "registry/inspect/isa/baseline.hpp"

#include "registry/inspect/isa/cpu_names.hpp"
#include "schema/base/error.hpp"

// Each threshold lies between the highest figure seen in a library that dispatches and the lowest
// seen in one that does not. tools/isa-oracle checks them.

namespace tfget::inline inspect {
namespace {

/// Whether `some` is at least `percent` of itself and `others` together.
bool is_share(std::uint64_t some, std::uint64_t others, std::uint64_t percent) {
  return some * 100 >= (some + others) * percent;
}

class Baseline {
 public:
  Baseline(const Census& census, Proofs& proofs) : m_census(census), m_proofs(proofs) {}

  void find_avx() {
    const auto ordinary = m_census.of("avx").ordinary;
    // numpy's wrappers for every SIMD target reach 68%, of 2,600. A far larger module may have a
    // low share as it links libraries, or CUDA host code, built with other flags.
    const bool vast = ordinary >= 2500 && spread("avx") >= 48;
    if (ordinary >= 12 && is_share(ordinary, m_census.legacy_ordinary, vast ? 50 : 85)) {
      add("avx", fmt::format("{} of {} functions that only move data do it with AVX", ordinary,
                             ordinary + m_census.legacy_ordinary));
    }
  }

  void find_sse(BinaryFormat format) {
    for (const auto* set : {"sse4_1", "ssse3", "pni"}) {
      const auto ordinary = m_census.of(set).ordinary;
      const bool in_ordinary_code = ordinary >= 10 && ordinary * 8 >= m_census.legacy_ordinary;
      const bool wherever_sse_is =
          spread(set) >= 24 && spread(set) * 4 >= m_census.legacy_spread.count() * 3;
      if (!has("avx") && (in_ordinary_code || wherever_sse_is)) {
        add_by_spread(set, 0);
      }
    }
    if (has("sse4_1")) {
      for (const auto* set : {"pni", "ssse3", "sse4_2"}) {
        add_by_spread(set, 10);
      }
    }
    // Microsoft's library tests for POPCNT inline, wherever it is used.
    if (has("sse4_1") || has("avx") ||
        (format == BinaryFormat::elf && m_census.of("popcnt").ordinary >= 24)) {
      add_by_spread("popcnt", 10);
    }
  }

  void find_haswell() {
    add_by_rivals("bmi2", m_census.without_bmi2, 85, has("avx") ? 12 : 40, "shift by a variable");
    if (!has("avx")) {
      return;
    }
    add_by_rivals("fma", m_census.without_fma, 60, 8, "multiply and add");
    add_by_rivals("abm", m_census.without_lzcnt, 70, 12, "count leading zeros");
    add_by_spread("avx2", 14);
    if (has("bmi2")) {
      for (const auto& set : names_of(sets_of_march("x86-64-v3") & ~sets_of_march("sandybridge"))) {
        add_by_spread(set, 1);
      }
    }
  }

  void find_avx512() {
    if (has("avx2")) {
      add_by_spread("avx512f", m_census.of("avx512f").ordinary >= 10 ? 16 : 32);
    }
    for (const std::string_view set : set_names) {
      if (has("avx512f") && set.starts_with("avx512")) {
        add_by_spread(set, 12);
      }
    }
  }

 private:
  bool has(std::string_view set) const { return (m_found & set_named(set)) != 0; }
  std::size_t spread(std::string_view set) const { return m_census.of(set).spread.count(); }

  void add(std::string_view set, std::string detail) {
    m_found |= set_named(set);
    m_proofs.add(set_named(set), "code", std::move(detail));
  }

  void add_by_spread(std::string_view set, std::size_t least) {
    if (spread(set) >= least) {
      add(set, fmt::format("{} functions use it, in {} of {} parts of the code",
                           m_census.of(set).all, spread(set), Census::parts));
    }
  }

  void add_by_rivals(std::string_view set, std::uint64_t rivals, std::uint64_t percent,
                     std::size_t least_spread, std::string_view job) {
    const auto users = m_census.of(set).all;
    if (spread(set) >= least_spread && is_share(users, rivals, percent)) {
      add(set, fmt::format("{} of {} functions that {} use it", users, users + rivals, job));
    }
  }

  const Census& m_census;
  Proofs& m_proofs;
  Sets m_found = 0;
};

}  // namespace

void add_baseline(const Census& census, BinaryFormat format, Proofs& proofs) {
  Baseline baseline(census, proofs);
  baseline.find_avx();
  baseline.find_sse(format);
  baseline.find_haswell();
  baseline.find_avx512();
}

}  // namespace tfget::inline inspect
