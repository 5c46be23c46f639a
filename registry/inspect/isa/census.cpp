#include "registry/inspect/isa/census.hpp"

#include <bit>
#include <mutex>

#include "schema/base/parallel.hpp"

namespace tfget::inline inspect {
namespace {

/// Constants among the code often decode as a few instructions of some rare set.
bool is_credible(const Function& function) {
  return function.valid &&
         (function.listed || function.sets == 0 || function.set_instructions >= 4);
}

void count(Census& census, const Function& function, std::size_t part) {
  census.asking_cpu += function.has(trait::asks_cpu) ? 1 : 0;
  census.functions += function.valid ? 1 : 0;
  census.seen |= function.valid ? function.sets : 0;
  if (!is_credible(function)) {
    return;
  }
  const bool ordinary = function.calls > 0 && !function.has(trait::vector_math);
  for (Sets rest = function.sets; rest != 0; rest &= rest - 1) {
    Census::Users& users = census.users.at(std::countr_zero(rest));
    ++users.all;
    users.ordinary += ordinary ? 1 : 0;
    users.spread.set(part);
    if (function.listed && users.listed++ == 0) {
      users.example = function.address;
    }
  }
  const auto lacks = [&](Sets sets) { return (function.sets & sets) == 0; };
  if (function.has(trait::legacy_vector) && !function.has(trait::vex_vector)) {
    ++census.legacy;
    census.legacy_ordinary += ordinary ? 1 : 0;
    census.legacy_spread.set(part);
  }
  census.without_bmi2 += function.has(trait::shift_by_cl) && lacks(sets_named("bmi2")) ? 1 : 0;
  census.without_lzcnt += function.has(trait::bit_scan_reverse) && lacks(sets_named("abm")) ? 1 : 0;
  census.without_fma += function.has(trait::vex_vector) && function.has(trait::float_multiply) &&
                                function.has(trait::float_add) && lacks(sets_named("fma", "fma4"))
                            ? 1
                            : 0;
}

void merge(Census& total, const Census& part) {
  for (std::size_t set = 0; set < total.users.size(); ++set) {
    Census::Users& sum = total.users[set];
    const Census::Users& more = part.users[set];
    if (more.listed > 0 && (sum.listed == 0 || more.example < sum.example)) {
      sum.example = more.example;
    }
    sum.all += more.all;
    sum.listed += more.listed;
    sum.ordinary += more.ordinary;
    sum.spread |= more.spread;
  }
  total.functions += part.functions;
  total.seen |= part.seen;
  total.asking_cpu += part.asking_cpu;
  total.legacy += part.legacy;
  total.legacy_ordinary += part.legacy_ordinary;
  total.legacy_spread |= part.legacy_spread;
  total.without_bmi2 += part.without_bmi2;
  total.without_lzcnt += part.without_lzcnt;
  total.without_fma += part.without_fma;
}

}  // namespace

const Census::Users& Census::of(std::string_view set) const {
  return users.at(std::countr_zero(set_named(set)));
}

Sets Census::held() const {
  Sets sets = 0;
  for (const std::string_view name : set_names) {
    sets |= of(name).listed > 0 || of(name).all >= 8 ? set_named(name) : 0;
  }
  return sets;
}

Census take_census(const Code& code) {
  const auto batches = code.map().batches();
  Census total;
  std::mutex mutex;
  parallel_for(batches.size(), [&](std::size_t index) {
    const CodeMap::Batch& batch = batches[index];
    Census census;
    code.for_each_function(batch.ranges, Code::Detail::counts, [&](const Function& function) {
      const auto position = batch.position + (function.address - batch.ranges.front().address);
      count(census, function,
            std::min<std::size_t>(position * Census::parts / code.map().size(), Census::parts - 1));
    });
    const std::lock_guard lock(mutex);
    merge(total, census);
  });
  return total;
}

}  // namespace tfget::inline inspect
