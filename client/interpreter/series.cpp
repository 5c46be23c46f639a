#include "client/interpreter/series.hpp"

#include <algorithm>

#include "client/host/detect.hpp"
#include "client/interpreter/provided.hpp"
#include "client/resolve/provider.hpp"

namespace tfget {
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

std::vector<Dotted> all_series(const std::optional<Dotted>& wanted) {
  if (wanted && wanted->size() > 1) {
    return {*wanted};
  }
  std::vector<Dotted> series;
  for (std::uint32_t minor = newest_minor; minor >= oldest_minor; --minor) {
    series.emplace_back(3, minor);
  }
  series.emplace_back(2, 7);
  std::erase_if(series, [&](const Dotted& one) { return wanted && !is_release_of(one, *wanted); });
  return series;
}

std::vector<Host> supposing(std::vector<Host> hosts, const Dotted& python) {
  for (Host& host : hosts) {
    host.python = python.size() > 2 ? python : Dotted::parse(python.str() + ".99");
    host.python_abi = usual_abi(python, host.os);
    host.interpreters.clear();
    host.unknown.erase("python");
  }
  return hosts;
}

Destination supposed_destination(const std::vector<Host>& hosts, const Dotted& python) {
  Destination destination{supposing(hosts, python)};
  destination.markers = markers_of(destination.hosts.front());
  return destination;
}

bool would_mend(const Selection& refusal, const Destination& destination) {
  return refusal.ranked.empty() && std::ranges::any_of(refusal.refused, [&](const Judged& judged) {
           return fails_for_python(judged) &&
                  !Judged{judged.candidate,
                          judge_all(judged.candidate->build, destination.hosts, Device::cpu, {})}
                       .is_foreign();
         });
}

std::string series_text(std::vector<Dotted> series) {
  std::ranges::sort(series, std::greater());
  if (series.size() > 1 && series.front() == Dotted(3, newest_minor)) {
    return fmt::format("Python {} or later", series.back().str());
  }
  std::string text = "Python";
  for (std::size_t i = 0; i < series.size(); ++i) {
    text += (i == 0 ? " " : (i + 1 < series.size() ? ", " : " or ")) + series[i].str();
  }
  return text;
}

}  // namespace tfget
