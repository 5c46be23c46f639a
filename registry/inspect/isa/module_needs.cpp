#include "registry/inspect/isa/module_needs.hpp"

#include "registry/inspect/isa/baseline.hpp"
#include "registry/inspect/isa/declared.hpp"
#include "registry/inspect/isa/reach.hpp"
#include "registry/inspect/isa/startup.hpp"
#include "schema/base/limits.hpp"

namespace tfget::inline inspect {
namespace {

/// With more code, answers about the CPU travel in ways that a call graph does not show, and there
/// are enough functions to count instead. Without an unwind table the graph is rougher.
bool is_small(const Code& code, const Census& census) {
  constexpr std::uint64_t most_followed = 40'000;
  const bool listed = std::ranges::any_of(code.map().ranges(), &CodeRange::listed);
  return census.functions <= most_followed &&
         code.map().size() <= (listed ? 2 * limits::mib : 256 * limits::kib);
}

bool asks_by_name(const Code& code) {
  return mentions_any(code.source(), code.binary(), {"/proc/cpuinfo", "__cpu_features__"});
}

/// Where nothing can choose, any function may run.
void add_all_used(const Census& census, const Linkage& linkage, Proofs& proofs) {
  for (const std::string_view set : set_names) {
    if (census.of(set).listed > 0 && (set_named(set) & ~proofs.sets()) != 0) {
      proofs.add(set_named(set), linkage.name_of(census.of(set).example),
                 "the file uses it and never checks the CPU");
    }
  }
}

/// A vector maths library is all wrappers, one for each CPU, which count like a baseline.
bool is_mostly_variants(const Linkage& linkage) {
  const auto variants = std::ranges::count(linkage.exports(), true, &Export::variant);
  return 2 * static_cast<std::size_t>(variants) > linkage.exports().size();
}

}  // namespace

Proofs read_module_needs(const Code& code, const Census& census, const Neighbours& neighbours) {
  Proofs proofs;
  add_noted_level(code.source(), code.binary(), proofs);
  if (census.seen == 0 && census.asking_cpu == 0) {
    return proofs;
  }
  const bool small = is_small(code, census);
  Linkage linkage(code, small);
  if (!is_mostly_variants(linkage)) {
    add_baseline(census, code.binary().format, proofs);
  }
  add_startup_needs(code, linkage, proofs);

  const auto unexplained = [&] { return (census.seen & ~proofs.sets()) != 0; };
  const bool never_asks = census.asking_cpu == 0 && !linkage.asks_cpu() && !neighbours.user_asks &&
                          !neighbours.library_asks;
  if (unexplained() && small) {
    const Surroundings surroundings{.has_plain_vector_code = census.legacy > 0,
                                    .checks_unseen = neighbours.user_asks || asks_by_name(code)};
    add_reached_needs(code, linkage, surroundings, proofs);
  } else if (unexplained() && never_asks && !asks_by_name(code)) {
    add_all_used(census, linkage, proofs);
  }
  if (unexplained()) {
    add_recorded_flags(code.source(), code.binary(), census.held(), proofs);
  }
  return proofs;
}

}  // namespace tfget::inline inspect
