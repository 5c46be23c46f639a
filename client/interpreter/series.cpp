#include "client/interpreter/series.hpp"

#include <algorithm>

#include "client/host/detect.hpp"
#include "client/interpreter/managed_python.hpp"
#include "client/resolve/provider.hpp"

namespace tfget::inline interpreter {
namespace {

constexpr std::uint32_t oldest_minor = 5;
/// Some years ahead: what exists is for the sources to say.
constexpr std::uint32_t newest_minor = 24;

bool fails_for_python(const Judged& judged) {
  return std::ranges::any_of(judged.judgement.findings, [](const Finding& finding) {
    return finding.effect == Verdict::fails && finding.cause == Cause::python;
  });
}

}  // namespace

std::vector<NumericVersion> all_series(const std::optional<NumericVersion>& wanted) {
  if (wanted && wanted->size() > 1) {
    return {*wanted};
  }
  std::vector<NumericVersion> series;
  for (std::uint32_t minor = newest_minor; minor >= oldest_minor; --minor) {
    series.emplace_back(3, minor);
  }
  series.emplace_back(2, 7);
  std::erase_if(series,
                [&](const NumericVersion& one) { return wanted && !is_release_of(one, *wanted); });
  return series;
}

std::vector<Host> assuming(std::vector<Host> hosts, const NumericVersion& python) {
  for (Host& host : hosts) {
    host.python = python.size() > 2 ? python : NumericVersion::parse(python.str() + ".99");
    host.python_abi = usual_abi(python, host.os);
    host.interpreters.clear();
    host.unknown.erase("python");
  }
  return hosts;
}

TargetEnv assumed_env(const std::vector<Host>& hosts, const NumericVersion& python) {
  TargetEnv env{assuming(hosts, python)};
  env.markers = markers_of(env.hosts.front());
  return env;
}

bool would_mend(const Selection& refusal, const TargetEnv& env) {
  return refusal.ranked.empty() && std::ranges::any_of(refusal.refused, [&](const Judged& judged) {
           return fails_for_python(judged) &&
                  !Judged{judged.candidate,
                          judge_all(judged.candidate->build, env.hosts, Device::cpu, {})}
                       .is_foreign();
         });
}

std::string series_text(std::vector<NumericVersion> series) {
  std::ranges::sort(series, std::greater());
  if (series.size() > 1 && series.front() == NumericVersion(3, newest_minor)) {
    return fmt::format("Python {} or later", series.back().str());
  }
  std::string text = "Python";
  for (std::size_t i = 0; i < series.size(); ++i) {
    text += (i == 0 ? " " : (i + 1 < series.size() ? ", " : " or ")) + series[i].str();
  }
  return text;
}

}  // namespace tfget::inline interpreter
