#include "client/resolve/planner.hpp"

#include <algorithm>

#include "client/resolve/chooser.hpp"
#include "client/resolve/explain.hpp"
#include "client/resolve/lookahead.hpp"
#include "registry/choose/family.hpp"
#include "registry/choose/siblings.hpp"

namespace tfget {
namespace {

constexpr std::size_t destinations_tried = 3;

/// Planning for one destination.
class Attempt {
 public:
  Attempt(const Request& request, const Destination& destination, Sources& sources,
          Acquirer& acquirer)
      : m_request(&request),
        m_destination(&destination),
        m_sources(&sources),
        m_acquirer(&acquirer),
        m_chooser(request, destination, sources, acquirer) {}

  Chooser& chooser() { return m_chooser; }

  /// Whether another requirement may yet bring the sibling that is to be had.
  bool waits(const Demands& demands) {
    return m_request->requirements.size() > 1 && m_chooser.should_wait(demands);
  }

  /// Reads each requested build before its dependencies are looked at, so that a miss is cheap.
  void settle_requested(Planner::Depth depth) {
    for (const Demands& demands : m_chooser.requested()) {
      while (!m_chooser.kept(demands) && !waits(demands)) {
        const auto offers = m_chooser.offers(demands);
        if (offers.empty()) {
          m_chooser.refuse({demands});
        }
        if (offers.front()->knowledge == Knowledge::read || !wants_reading(demands)) {
          break;
        }
        if (depth == Planner::Depth::full && !m_request->no_dependencies &&
            is_worth_looking_ahead(*offers.front())) {
          Chooser scout(*m_request, *m_destination, *m_sources, *m_acquirer);
          acquire_looking_ahead(offers.front(), scout, *m_acquirer);
        }
        read({offers.front()});
      }
    }
  }

  Plan plan(Planner::Depth depth) {
    settle_requested(depth);
    for (;;) {
      const std::vector<Choice> choices = solve_with_bounds();
      std::vector<CandidatePtr> unread;
      std::vector<CandidatePtr> unfetched;
      for (const auto& [candidate, demands] : choices) {
        if (candidate->origin == Origin::installed) {
          continue;
        }
        if (candidate->knowledge != Knowledge::read &&
            (depth != Planner::Depth::preview ||
             (is_requested(demands) && wants_reading(demands)) || may_supply_needs(choices))) {
          unread.push_back(candidate);
        }
        if (depth == Planner::Depth::full && !candidate->unpacked) {
          unfetched.push_back(candidate);
        }
      }
      for (const Step& runtime : m_chooser.runtimes().steps_for(choices)) {
        const CandidatePtr& candidate = runtime.candidate;
        if (candidate->knowledge != Knowledge::read && depth != Planner::Depth::preview) {
          unread.push_back(candidate);
        } else if (depth == Planner::Depth::full && !runtime.is_kept()) {
          unfetched.push_back(candidate);
        }
      }
      if (!unread.empty()) {
        read(unread);
      } else if (attach_runtime(choices)) {
        continue;
      } else if (auto plan = assemble(choices)) {
        read(unfetched);
        return std::move(*plan);
      }
    }
  }

 private:
  /// Of a long list of requirements most are ordinary, and those are read together, later.
  bool wants_reading(const Demands& demands) const {
    constexpr std::size_t short_list = 4;
    return m_request->requirements.size() <= short_list ||
           family_of(first_request(demands)->requirement.name) != nullptr;
  }

  bool may_supply_needs(const std::vector<Choice>& choices) {
    return std::ranges::any_of(choices, [&](const Choice& choice) {
      return is_requested(choice.demands) &&
             m_chooser.runtimes().of(*choice.candidate) == nullptr &&
             m_chooser.reconsider(choice, m_chooser.runtimes().at_hand()).ranked.empty();
    });
  }

  /// Gives one build the runtime that it counts on, which the next may then share. False if none
  /// is waiting for one.
  bool attach_runtime(const std::vector<Choice>& choices) {
    const Supplies supplies = m_chooser.runtimes().supplies_with(choices);
    return std::ranges::any_of(choices, [&](const Choice& choice) {
      if (runtime_needs(choice.candidate->build).empty()) {
        return false;
      }
      const Selection selection = m_chooser.reconsider(choice, supplies);
      if (selection.ranked.empty() || selection.ranked.front().runtime.empty()) {
        return false;
      }
      m_chooser.runtimes().attach(selection.ranked.front(), extras_in(choice.demands), supplies);
      return true;
    });
  }

  void read(const std::vector<CandidatePtr>& candidates) {
    m_chooser.acquire(candidates);
    m_chooser.forget();
  }

  /// Known bounds give way to what the user or a wheel states outright.
  std::vector<Choice> solve_with_bounds() {
    for (;;) {
      auto outcome = solve(m_chooser.roots(), m_chooser);
      if (auto* choices = std::get_if<std::vector<Choice>>(&outcome)) {
        if (m_chooser.merge_siblings(*choices) || m_chooser.protect_bystanders(*choices)) {
          continue;
        }
        return std::move(*choices);
      }
      const Conflict& conflict = std::get<Conflict>(outcome);
      const auto bound = std::ranges::find_if(
          conflict.demands, [](const auto& demand) { return !demand->why.empty(); });
      if (bound == conflict.demands.end() || !m_chooser.waive_bounds((*bound)->requirement.name)) {
        m_chooser.refuse(conflict);
      }
      m_warnings.push_back(fmt::format(
          "{} is known to need {} ({}), which cannot be had together with the other requirements",
          (*bound)->by, (*bound)->requirement.str(), (*bound)->why));
    }
  }

  /// Nothing if a build turns out to lack a library that no other step brings.
  std::optional<Plan> assemble(const std::vector<Choice>& choices) {
    Plan plan{.destination = *m_destination, .warnings = m_warnings};
    const Runtimes& runtimes = m_chooser.runtimes();
    const Supplies& supplies = plan.destination.supplies = runtimes.supplies_with(choices);
    for (const Choice& choice : choices) {
      Step step{.candidate = choice.candidate,
                .extras = extras_in(choice.demands),
                .requested = is_requested(choice.demands)};
      Selection selection = m_chooser.reconsider(choice, supplies);
      if (selection.ranked.empty() && !step.is_kept()) {
        choice.candidate->ruled_out = join(reasons_against(selection.refused.front()), "; ");
        m_chooser.forget();
        return std::nullopt;
      }
      step.device = selection.device;
      step.judgement =
          (selection.ranked.empty() ? selection.refused : selection.ranked).front().judgement;
      for (const auto& demand : choice.demands) {
        if (!demand->by.empty() && !demand->only_limits &&
            std::ranges::count(step.needed_by, demand->by) == 0) {
          step.needed_by.push_back(demand->by);
        }
      }
      step.replaces = step.is_kept() ? nullptr : replaced_by(choice.candidate->build);
      plan.notes.push_back(sibling_note(choice.candidate->build, choice.demands,
                                        m_chooser.sibling_for(choice.demands)));
      if (step.requested && !step.is_kept()) {
        plan.notes.push_back(
            passed_over_note(m_chooser.selection(choice.demands), *choice.candidate));
      }
      step.is_runtime = !step.requested && runtimes.is_part(choice.candidate->build);
      if (const RuntimePlan* runtime = runtimes.of(*choice.candidate)) {
        step.borrowed = runtime->borrowed;
        std::ranges::copy(runtime->warnings, std::back_inserter(plan.warnings));
      }
      plan.steps.push_back(std::move(step));
    }
    std::ranges::move(runtimes.steps_for(choices), std::back_inserter(plan.steps));
    runtimes.protect_bystanders(plan);
    std::erase(plan.notes, "");
    follow_gpu_plugins(plan);
    require_gpu_if_asked(plan);
    add_warnings(plan);
    std::ranges::move(sibling_warnings(plan), std::back_inserter(plan.warnings));
    return plan;
  }

  CandidatePtr replaced_by(const Build& build) const {
    Strings keys = sibling_names(build.name);
    keys.insert(keys.begin(), family_key(build.name));
    for (const std::string& key : keys) {
      if (const auto found = m_destination->installed.find(key);
          found != m_destination->installed.end() &&
          displaces(build, found->second->build, m_destination->markers)) {
        return found->second;
      }
    }
    return nullptr;
  }

  /// A framework whose GPU code is in a dependency runs on the device that was chosen for that.
  static void follow_gpu_plugins(Plan& plan) {
    for (Step& step : plan.steps) {
      const Family* family = family_of(step.candidate->build.name);
      for (const Step& other : plan.steps) {
        if (family != nullptr && other.device == Device::gpu &&
            std::ranges::count(family->gpu_plugins, other.candidate->build.name) > 0) {
          step.device = Device::gpu;
        }
      }
    }
  }

  void require_gpu_if_asked(const Plan& plan) const {
    const auto may_use_gpu = [](const Step& step) {
      return step.device == Device::gpu ||
             (!step.is_kept() && step.candidate->knowledge == Knowledge::name);
    };
    if (m_request->policy.device != Device::gpu || plan.steps.empty() ||
        std::ranges::any_of(plan.steps, may_use_gpu)) {
      return;
    }
    const Step& first = plan.steps.front();
    const Selection losers{
        Device::gpu,
        {},
        {{first.candidate, judge_all(first.candidate->build, m_destination->hosts, Device::gpu, {}),
          ""}}};
    throw NoFit(Error(ErrorKind::no_fit,
                      fmt::format("--device gpu was given, but no build of {} uses CUDA",
                                  first.candidate->build.name),
                      "", describe_refusals(losers)),
                losers);
  }

  void add_warnings(Plan& plan) const {
    for (const Step& step : plan.steps) {
      const Candidate& candidate = *step.candidate;
      if (step.is_kept()) {
        continue;
      }
      if (candidate.file.yanked) {
        plan.warnings.push_back(fmt::format(
            "{} was yanked: {}", candidate.build.title(),
            candidate.file.yanked->empty() ? "no reason was given" : *candidate.file.yanked));
      }
      if (m_request->policy.exclude_newer && candidate.origin == Origin::index &&
          !candidate.file.uploaded) {
        plan.warnings.push_back(fmt::format(
            "the index gives no date for {}, so --exclude-newer could not be applied to it",
            candidate.file.filename));
      }
      if (const auto& problem = m_destination->hosts.front().gpu_problem;
          problem && step.requested && step.device == Device::cpu &&
          m_request->policy.device == Device::automatic && candidate.build.uses_cuda()) {
        plan.warnings.push_back(
            fmt::format("{} will run on the CPU: {}", candidate.build.title(), problem->detail));
      }
    }
  }

  const Request* m_request;
  const Destination* m_destination;
  Sources* m_sources;
  Acquirer* m_acquirer;
  Chooser m_chooser;
  Strings m_warnings;
};

}  // namespace

std::vector<const Destination*> Planner::best_first(const Request& request,
                                                    const std::vector<Destination>& destinations) {
  using Merits = std::vector<Merit>;
  std::vector<std::pair<std::pair<std::size_t, Merits>, const Destination*>> scored;
  for (const Destination& destination : destinations) {
    auto& [served, merits] =
        scored.emplace_back(std::pair<std::size_t, Merits>(), &destination).first;
    if (destinations.size() == 1) {
      break;
    }
    Chooser chooser(request, destination, *m_sources, *m_acquirer);
    std::vector<Demands> requested = chooser.requested();
    std::erase_if(requested, [&](const Demands& demands) {
      return request.requirements.size() > 1 && chooser.should_wait(demands);
    });
    chooser.list(requested);
    served = 2 * request.requirements.size();
    for (const Demands& demands : requested) {
      const Selection& selection = chooser.selection(demands);
      merits.push_back(merit(selection));
      served -=
          selection.ranked.empty() ? 2 : (selection.ranked.front().candidate->is_sdist ? 1 : 0);
    }
  }
  std::ranges::stable_sort(scored, std::greater(),
                           [](const auto& entry) -> const auto& { return entry.first; });
  std::vector<const Destination*> ordered;
  ordered.reserve(scored.size());
  for (const auto& [score, destination] : scored) {
    ordered.push_back(destination);
  }
  return ordered;
}

Plan Planner::plan(const Request& request, const std::vector<Destination>& destinations,
                   Depth depth) {
  if (request.preset) {
    return request.preset->plan(request, destinations, depth);
  }
  auto ordered = best_first(request, destinations);
  ordered.resize(std::min(ordered.size(), destinations_tried));
  std::exception_ptr first_refusal;
  for (const Destination* destination : ordered) {
    try {
      return Attempt(request, *destination, *m_sources, *m_acquirer).plan(depth);
    } catch (const NoFit& refusal) {
      // Another Python changes the dependencies on offer, but not what the hardware can run.
      const auto& refused = refusal.selection().refused;
      const bool hardware = std::ranges::any_of(
          refused, [](const Judged& judged) { return judged.candidate->inspected_now; });
      if (!first_refusal) {
        first_refusal = std::current_exception();
      }
      if (hardware) {
        break;
      }
    }
  }
  std::rethrow_exception(first_refusal);
}

Selection Planner::choose(const Request& request, const std::vector<Destination>& destinations) {
  Attempt attempt(request, *best_first(request, destinations).front(), *m_sources, *m_acquirer);
  if (attempt.chooser().requested().empty()) {
    fail(ErrorKind::usage, "the requirement's marker excludes this host");
  }
  const Demands demands = attempt.chooser().requested().front();
  attempt.settle_requested(Depth::preview);
  const Selection& selection = attempt.chooser().selection(demands);
  if (selection.ranked.empty()) {
    attempt.chooser().refuse({demands});
  }
  if (attempt.chooser()
          .reconsider({selection.ranked.front().candidate, demands},
                      attempt.chooser().runtimes().at_hand())
          .ranked.empty()) {
    attempt.plan(Depth::preview);
  }
  return attempt.chooser().selection(demands);
}

std::vector<CandidatePtr> Planner::survey(const Request& request,
                                          const std::vector<Destination>& destinations) {
  std::vector<CandidatePtr> fitting;
  for (const Destination* destination : best_first(request, destinations)) {
    Chooser chooser(request, *destination, *m_sources, *m_acquirer);
    if (const auto requested = chooser.requested(); !requested.empty()) {
      std::ranges::move(chooser.offers(requested.front()), std::back_inserter(fitting));
    }
  }
  return fitting;
}

}  // namespace tfget
