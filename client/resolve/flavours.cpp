#include "client/resolve/flavours.hpp"

#include <algorithm>

#include "schema/base/ranges.hpp"

namespace tfget::inline resolve {
namespace {

bool comes_in_flavours(const std::string& name) {
  return name == flavoured_framework() || is_of_flavoured_family(name);
}

}  // namespace

std::optional<Flavour> named_flavour(const Request& request) {
  for (const auto* list : {&request.requirements, &request.constraints}) {
    for (const Requirement& requirement : *list) {
      const std::string text =
          comes_in_flavours(requirement.name) ? requirement.specifiers.str() : "";
      for (const std::string& clause : split(text, ',')) {
        const auto version = clause.starts_with("==")
                                 ? Version::try_parse(replace_all(clause, "=", ""))
                                 : std::nullopt;
        if (auto flavour = version ? Flavour::of(*version) : std::nullopt) {
          return flavour;
        }
      }
    }
  }
  return std::nullopt;
}

Flavours::Flavours(const Request& request, const TargetEnv& env)
    : m_request(&request),
      m_env(&env),
      m_installed(lookup(env.installed, flavoured_framework()).value_or(nullptr)) {
  if (m_installed && !is_swap_asked()) {
    m_kept = FlavourNeed::to_keep(m_installed->build);
  }
}

/// One that can no longer use the host's GPU is as good as asked to go.
bool Flavours::is_swap_asked() const {
  const Request& request = *m_request;
  const Build& held = m_installed->build;
  const auto names_another = [&](const Requirement& requirement) {
    const bool is_exact_file = request.direct.contains(requirement.name) ||
                               request.hashes.contains(requirement.name) || !request.build.empty();
    return comes_in_flavours(requirement.name) && (request.reinstall || is_exact_file);
  };
  const auto own = Flavour::of(held.version);
  const std::optional<NumericVersion>& cuda = own ? own->cuda : held.cuda;
  return named_flavour(request) || std::ranges::any_of(request.requirements, names_another) ||
         (!cuda && request.policy.device == Device::gpu) ||
         (cuda && request.policy.device != Device::cpu &&
          !can_run_cuda(*cuda, "cu" + replace_all(cuda->str(), ".", ""), m_env->hosts));
}

Requirements Flavours::roots() const {
  if (!m_kept) {
    return {};
  }
  return {shared({{flavoured_framework()},
                  m_installed->build.title(),
                  true,
                  "its flavour changes only if you name another, or name it with --reinstall",
                  true,
                  m_kept})};
}

void Flavours::steer(Query& query) const {
  query.flavour = m_kept ? std::optional(m_kept->flavour) : named_flavour(*m_request);
  const bool is_to_go =
      (m_request->upgrade || m_request->reinstall) &&
      includes(m_request->requirements, flavoured_framework(), &Requirement::name);
  query.framework = is_to_go ? nullptr : m_installed;
}

RequirementPtr Flavours::requirement_of(const Candidate& candidate) const {
  // Someone's own build may use a flavour's label for anything.
  const auto need = candidate.origin == Origin::installed
                        ? std::nullopt
                        : FlavourNeed::on_framework(candidate.build, m_env->markers);
  if (!need || (candidate.is_curated() && !need->flavour.series)) {
    return nullptr;
  }
  // Some extensions do not state that they need it, and a limit alone would pass over one that is
  // installed.
  const bool only_limits = !need->flavour.series && !m_installed;
  return shared({{flavoured_framework()}, candidate.build.title(), only_limits, "", true, need});
}

Requirements Flavours::followers(const std::vector<Choice>& choices) {
  const auto choice_of = [&](const std::string& name) {
    return find_by(choices, name, [](const Choice& each) { return each.candidate->build.name; });
  };
  const Choice* framework = choice_of(flavoured_framework());
  if (framework == nullptr || framework->candidate == m_installed || m_request->no_dependencies) {
    return {};
  }
  const Build& next = framework->candidate->build;
  Requirements found;
  for (const auto& [key, package] : m_env->installed) {
    const std::string& name = package->build.name;
    const Choice* chosen = choice_of(name);
    const auto need = FlavourNeed::on_framework(package->build, m_env->markers);
    if (need && !need->is_met_by(next) && (chosen == nullptr || chosen->candidate == package) &&
        m_asked_to_follow.insert(name).second) {
      m_following.insert(name);
      found.push_back(
          shared({{name}, next.title(), false, "it is installed, and has to match that build"}));
    }
  }
  return found;
}

Strings flavour_warnings(const Plan& plan, const Request& request) {
  const auto packages = plan.outcome();
  const CandidatePtr framework = lookup(packages, flavoured_framework()).value_or(nullptr);
  if (!framework) {
    return {};
  }
  Strings warnings;
  const CandidatePtr earlier = lookup(plan.env.installed, flavoured_framework()).value_or(nullptr);
  if (const auto kept = earlier ? FlavourNeed::to_keep(earlier->build) : std::nullopt;
      kept && !kept->is_met_by(framework->build) && !named_flavour(request)) {
    warnings.push_back(fmt::format("{} replaces {}, which is of another flavour",
                                   framework->build.title(), earlier->build.title()));
  }
  for (const auto& [key, package] : packages) {
    const auto need = FlavourNeed::on_framework(package->build, plan.env.markers);
    if (need && !need->is_met_by(framework->build) &&
        (package->origin != Origin::installed || framework != earlier)) {
      warnings.push_back(fmt::format("{} needs {} {}, and may not load beside {}",
                                     package->build.title(), flavoured_framework(), need->str(),
                                     framework->build.title()));
    }
  }
  return warnings;
}

}  // namespace tfget::inline resolve
