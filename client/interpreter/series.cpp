#include "client/interpreter/series.hpp"

#include <algorithm>

#include "client/host/detect.hpp"

namespace tfget::inline interpreter {
namespace {

bool fails_for_python(const Judged& judged) {
  return std::ranges::any_of(judged.judgement.findings, [](const Finding& finding) {
    return finding.effect == Verdict::fails && finding.cause == Cause::python;
  });
}

}  // namespace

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
  if (series.size() > 1 && series.front() == all_series(std::nullopt).front()) {
    return fmt::format("Python {} or later", series.back().str());
  }
  std::string text = "Python";
  for (std::size_t i = 0; i < series.size(); ++i) {
    text += (i == 0 ? " " : (i + 1 < series.size() ? ", " : " or ")) + series[i].str();
  }
  return text;
}

}  // namespace tfget::inline interpreter
