#include "client/flow/places.hpp"

#include "client/host/detect.hpp"
#include "client/interpreter/series.hpp"

namespace tfget {

Places with_pythons_that_start(Places places, const Policy& policy) {
  Strings reasons;
  std::erase_if(places.at_hand, [&](const Destination& destination) {
    if (!destination.python_glibc) {
      return false;
    }
    const Build python{.tag = Tag::parse("py2.py3-none-any"), .glibc = destination.python_glibc};
    const Judgement judgement = judge_all(python, destination.hosts, Device::cpu, policy.ignored);
    if (judgement.verdict() != Verdict::fails) {
      return false;
    }
    reasons.push_back(fmt::format("{}: {}", destination.python.value().interpreter.path,
                                  judgement.findings.front().message));
    return true;
  });
  if (places.at_hand.empty() && !reasons.empty()) {
    places.lack = Error(ErrorKind::no_fit, "this machine's Python would not start on that host",
                        "name a new folder with --env and leave out --python, and tfget provides "
                        "a Python that does",
                        reasons);
  }
  return places;
}

MarkerEnvironment Places::markers() const {
  if (!at_hand.empty()) {
    return at_hand.front().markers;
  }
  return version ? supposed_destination(machines, *version).markers : markers_of(machines.front());
}

Places places_for(const Target& target, bool target_named, const HostOptions& options,
                  Purpose purpose) {
  Places places{.version = target.missing_python(),
                .is_here = options.is_local() || purpose == Purpose::install,
                .is_local = options.is_local(),
                .machines = options.hosts(target.config()),
                .prefix = target.prefix()};
  if (places.prefix != nullptr) {
    return places;
  }
  try {
    places.at_hand = destinations_for(target, target_named, options, purpose);
  } catch (const NoPython& lack) {
    places.lack = lack;
  }
  const bool is_new = target.environment() == nullptr || (!places.is_here && !target_named);
  if (is_new && !target.has_named_python()) {
    places.hosts = places.at_hand.empty() || places.is_local || places.is_here
                       ? places.machines
                       : places.at_hand.front().hosts;
    places.is_supposed = !places.lack && places.is_local && target.config().pythons().empty();
  }
  return places;
}

}  // namespace tfget
