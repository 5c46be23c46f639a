#include "registry/server/web/fit.hpp"

#include <algorithm>

#include "registry/choose/fleet.hpp"
#include "registry/choose/report.hpp"

namespace tfget::inline server {
namespace {

constexpr std::size_t most_gpus = 64;
constexpr std::size_t most_pythons = 32;

/// A build for another of the host's Pythons is judged under that one.
void judge_under_own_python(Judged& judged, const std::vector<Host>& hosts, Device device) {
  for (const Host& host : hosts) {
    if (!judged.is_foreign()) {
      return;
    }
    const Build& build = judged.candidate->build;
    if (!host.python || !python_distance(build.tag, {*host.python, host.python_abi})) {
      continue;
    }
    judged.judgement = judge(build, host, device);
    if (judged.reason.empty() && judged.judgement.verdict() != Verdict::fails) {
      judged.reason = fmt::format("it would run under Python {}", host.python->major_minor().str());
    }
  }
}

}  // namespace

void check_judgeable(const Host& host) {
  if (host.gpus.size() > most_gpus || host.interpreters.size() > most_pythons) {
    fail(ErrorKind::usage, "a host may have up to {} GPUs and {} Pythons, and this has {} and {}",
         most_gpus, most_pythons, host.gpus.size(), host.interpreters.size());
  }
}

Fit fit_of(const RegistrySnapshot& snapshot, const Requirement& requirement, Device device,
           const Host& host) {
  const std::vector<Host> hosts = with_each_python(host);
  Fit fit;
  std::optional<Selection> best;
  for (const Host& one : hosts) {
    Selection selection = snapshot.choose(requirement, {one}, device);
    if (!best || standing_of(selection) > standing_of(*best)) {
      best = std::move(selection);
      fit.python = one.python;
    }
  }
  fit.device = best->device;
  if (!best->ranked.empty()) {
    fit.chosen = best->ranked.front();
  }
  fit.others = rejected_in(*best);
  for (Judged& judged : fit.others) {
    judge_under_own_python(judged, hosts, fit.device);
  }
  std::ranges::stable_sort(fit.others, {}, [](const Judged& judged) {
    return std::pair(judged.is_foreign(), judged.judgement.verdict());
  });
  return fit;
}

}  // namespace tfget::inline server
