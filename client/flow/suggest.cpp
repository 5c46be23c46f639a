#include "client/flow/suggest.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "client/resolve/publishers.hpp"
#include "registry/choose/family.hpp"
#include "registry/choose/siblings.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"
#include "schema/diagnose/recipe/recipe.hpp"

namespace tfget::inline flow {
namespace {

class Adviser {
 public:
  Adviser(const Config& config, Planner& planner, const ChoiceOptions& options,
          const Request& request, const std::vector<TargetEnv>& envs, std::size_t place)
      : m_config(&config),
        m_planner(&planner),
        m_options(&options),
        m_request(&request),
        m_envs(&envs),
        m_place(place) {}

  std::optional<Suggestion> on_the_cpu() const {
    Request request = *m_request;
    request.policy.device = Device::cpu;
    const auto fitting = fits(request);
    if (fitting.empty()) {
      return std::nullopt;
    }
    request.requirements[m_place].name = fitting.front()->build.name;
    request.requirements[m_place].extras.clear();
    return confirmed("to run it on the CPU", request, *fitting.front());
  }

  std::optional<Suggestion> from_lock_on_the_cpu() const {
    Request request = *m_request;
    request.policy.device = Device::cpu;
    m_planner->plan(request, *m_envs, PlanDepth::preview);
    return Suggestion{"to run it on the CPU", command_for(request)};
  }

  /// The same version with the extra that brings its GPU libraries.
  std::optional<Suggestion> with_extra(const Selection& rejected) const {
    Request request = *m_request;
    for (const Judged& judged : rejected.refused) {
      for (const LibraryNeed& need : judged.candidate->build.libraries) {
        if (need.from_host() && !need.extra.empty() &&
            request.requirements[m_place].extras == m_request->requirements[m_place].extras) {
          request.requirements[m_place].extras.insert(need.extra);
        }
      }
    }
    const auto fitting = fits(request);
    return fitting.empty()
               ? std::nullopt
               : confirmed("to fetch NVIDIA's libraries with it", request, *fitting.front());
  }

  std::optional<Suggestion> nearest_version(const Selection& rejected) const {
    Request request = *m_request;
    request.requirements[m_place].specifiers = {};
    if (rejected.device == Device::gpu) {
      request.policy.device = Device::gpu;
    }
    const Version& wanted = rejected.refused.front().candidate->build.version;

    auto fitting = fits(request);
    // A version that has just been refused would fare no better under another Python.
    std::erase_if(fitting, [&](const CandidatePtr& listed) {
      const CandidatePtr candidate = m_planner->tools().downloader->recalled(listed);
      return (candidate->knowledge == Knowledge::name &&
              (!candidate->is_small || candidate->is_sdist)) ||
             m_request->requirements[m_place].specifiers.contains(candidate->build.version);
    });
    const auto distance = [&](const CandidatePtr& candidate) {
      const Version& version = candidate->build.version;
      const auto gap = [&](std::size_t part) {
        return std::max(version.part(part), wanted.part(part)) -
               std::min(version.part(part), wanted.part(part));
      };
      // Across major versions, the nearest is the last before or the first after.
      const auto across = version < wanted ? UINT64_MAX - version.part(1) : version.part(1);
      return std::tuple(gap(0), gap(0) == 0 ? gap(1) : across, UINT64_MAX - version.part(2));
    };
    std::ranges::stable_sort(fitting, {}, distance);
    // Only the best build's runtime has been looked for, so each version is asked for alone.
    const auto found = std::ranges::find_if(fitting, [&](const CandidatePtr& candidate) {
      request.requirements[m_place].specifiers =
          Specifiers::parse("==" + candidate->build.version.str());
      return !fits(request).empty();
    });
    if (found == fitting.end()) {
      return std::nullopt;
    }
    const CandidatePtr& nearest = *found;
    if (nearest->build.name == request.requirements[m_place].name ||
        m_request->policy.device != Device::automatic ||
        family_of(nearest->build.name) == nullptr) {
      request.policy.device = m_request->policy.device;
    }
    return confirmed(rejected.device == Device::gpu ? "the nearest version that suits this GPU"
                                                    : "the nearest version that fits",
                     request, *m_planner->tools().downloader->recalled(nearest));
  }

  /// Whether no build at all would do, as opposed to none that agrees with other requirements.
  bool nothing_fits() const { return fits(*m_request).empty(); }

  std::optional<Suggestion> recipe() const {
    const std::size_t files = options_named({"--host"}).size() / 2;
    for (const TargetEnv& env : *m_envs) {
      const std::optional<NumericVersion>& python = env.hosts.front().python;
      const auto found = find_recipe({.requirement = m_request->requirements[m_place],
                                      .hosts = env.hosts,
                                      .device = m_request->policy.device,
                                      .python = python,
                                      .symbols = m_options->symbols});
      // A lock chooses for each host on its own, but a recipe serves all that are named.
      if (found && files <= env.hosts.size()) {
        Strings command = command_about(
            "recipe", {"--host", "--gpu", "--driver", "--device", "--require-symbol"});
        if (python) {
          command.insert(command.end(), {"--python", found->python.str()});
        }
        return Suggestion{"for a script that builds it from source", shell_command(command)};
      }
    }
    return std::nullopt;
  }

  /// For siblings that no build serves together: one that covers them, one that replaces what is
  /// installed, or the request without one of its parts.
  std::optional<Suggestion> settling(const Strings& siblings) const {
    const std::string cover = cover_of(siblings, m_request->policy.device);
    if (auto found = cover.empty() ? std::nullopt : with_sibling(cover, false)) {
      return found;
    }
    for (const bool reinstall : {false, true}) {
      for (const std::string& name : std::views::reverse(siblings)) {
        if (auto found = with_sibling(name, reinstall)) {
          return found;
        }
      }
    }
    return without_a_requirement();
  }

  /// For a conflict: the request with any version of one of `names`, or else without one of them.
  std::optional<Suggestion> loosening(const Strings& names) const {
    constexpr std::size_t most_tried = 4;
    const auto& all = m_request->requirements;
    if (!m_options->requirement_files.empty() || !m_request->direct.empty()) {
      return std::nullopt;
    }
    for (const bool drops : {false, true}) {
      for (const std::string& name : names | std::views::reverse | std::views::take(most_tried)) {
        Request request = *m_request;
        const auto asked = std::ranges::find(request.requirements, name, &Requirement::name);
        // Another version of a framework is too large a download for a hint.
        if (asked == request.requirements.end() ||
            (drops ? all.size() == 1
                   : asked->specifiers.str().empty() || family_of(name) != nullptr)) {
          continue;
        }
        const std::string purpose =
            drops ? "to do without " + asked->str() : "to take any version of " + name;
        asked->specifiers = {};
        if (drops) {
          request.requirements.erase(asked);
        }
        if (can_plan(request)) {
          return Suggestion{purpose, command_asking_for(request)};
        }
      }
    }
    return std::nullopt;
  }

  /// These alone are not tried, since nobody is asked whom the user has not added.
  std::vector<Suggestion> other_publishers(const std::string& name) const {
    return mapped(offers_of_publishers(name, *m_planner->tools().sources, m_envs->front(),
                                       m_request->policy.device),
                  [&](const VendorOffer& offer) {
                    return Suggestion{
                        "to look among " + offer.publisher,
                        command_for(*m_request) + " " + shell_command({offer.option, offer.url})};
                  });
  }

  std::optional<Suggestion> in_another_flavour() const {
    const bool is_held = !Flavours(*m_request, m_envs->front()).roots().empty();
    auto found = is_held ? with_sibling(flavoured_framework(), true) : std::nullopt;
    if (found) {
      found->purpose = fmt::format("to let {} change its flavour", flavoured_framework());
    }
    return found;
  }

  std::optional<Suggestion> request_from_publishers() const {
    const auto is_server = [](const RegistryAddress& address) { return !address.url.is_file(); };
    if (std::ranges::none_of(m_config->registry_addresses(), is_server) ||
        options_named({"--host"}).size() > 2) {
      return std::nullopt;
    }
    return Suggestion{"to ask the registry's publishers for a build",
                      shell_command(command_about(
                          "request", {"--host", "--gpu", "--driver", "--device", "--env",
                                      "--python", "--registry", "--root", "--trusted-host"}))};
  }

 private:
  bool can_plan(const Request& request) const {
    try {
      m_planner->plan(request, *m_envs, PlanDepth::preview);
      return true;
    } catch (const NoFit&) {
      return false;
    }
  }

  std::optional<Suggestion> with_sibling(const std::string& name, bool reinstall) const {
    Request request = *m_request;
    Strings added;
    if (!includes(request.requirements, name, &Requirement::name)) {
      request.requirements.push_back({name});
      added.push_back(name);
    }
    if (reinstall && !std::exchange(request.reinstall, true)) {
      added.emplace_back("--reinstall");
    }
    if (added.empty() || !can_plan(request)) {
      return std::nullopt;
    }
    return Suggestion{"to use " + name, command_for(*m_request) + " " + shell_command(added)};
  }

  /// Later ones go first. What a file requires is spelt out, since the file must be left out.
  std::optional<Suggestion> without_a_requirement() const {
    constexpr std::size_t most_tried = 8;
    const auto& all = m_request->requirements;
    std::vector<std::size_t> places(all.size() > 1 && m_request->direct.empty() ? all.size() : 0);
    std::iota(places.rbegin(), places.rend(), 0);
    std::ranges::stable_partition(
        places, [&](std::size_t place) { return sibling_names(all[place].name).size() > 1; });
    for (const std::size_t place : places | std::views::take(most_tried)) {
      Request request = *m_request;
      request.requirements.erase(request.requirements.begin() + static_cast<std::ptrdiff_t>(place));
      if (can_plan(request)) {
        return Suggestion{"to do without " + all[place].str(), command_asking_for(request)};
      }
    }
    return std::nullopt;
  }

  /// The user's command, with these requirements in place of its own and its files'.
  std::string command_asking_for(const Request& request) const {
    Strings command = command_without(*m_config, {"-r", "--requirement"}, m_options->specs);
    for (const Requirement& requirement : request.requirements) {
      if (requirement.applies(m_envs->front().markers)) {
        command.push_back(requirement.str());
      }
    }
    return shell_command(command);
  }

  /// Those of the user's options that have one of `names`, each followed by its value.
  Strings options_named(const Strings& names) const {
    Strings options;
    const Strings& arguments = m_config->arguments;
    for (std::size_t at = 0; at < arguments.size(); ++at) {
      const auto [name, value] = cut(arguments[at], "=");
      const bool is_apart = name == arguments[at] && at + 1 < arguments.size();
      if (std::ranges::find(names, name) != names.end()) {
        options.emplace_back(name);
        options.push_back(is_apart ? arguments[at + 1] : std::string(value));
      }
    }
    return options;
  }

  /// Another command about the same requirement, with the user's options that it shares.
  Strings command_about(const std::string& name, const Strings& shared) const {
    Strings command = options_named(shared);
    command.insert(command.begin(), {"tfget", name, m_request->requirements[m_place].str()});
    return command;
  }

  /// Every build that would do for the requirement, the best environment's first.
  std::vector<CandidatePtr> fits(Request request) const {
    request.requirements = {request.requirements[m_place]};
    return m_planner->survey(request, *m_envs);
  }

  std::optional<Suggestion> confirmed(std::string purpose, const Request& request,
                                      const Candidate& expected) const {
    if ((expected.knowledge == Knowledge::read || expected.is_small) && !can_plan(request)) {
      return std::nullopt;
    }
    return Suggestion{std::move(purpose), command_for(request)};
  }

  std::string command_for(const Request& request) const {
    const bool new_device = request.policy.device != m_request->policy.device;
    const bool respell =
        m_place < m_options->specs.size() &&
        !m_request->direct.contains(family_key(request.requirements[m_place].name));
    Strings command = command_without(*m_config, new_device ? Strings{"--device"} : Strings(), {});
    for (std::size_t at = 1; respell && at < command.size(); ++at) {
      if (command[at] == m_options->specs[m_place] && !command[at - 1].starts_with("--env")) {
        command[at] = request.requirements[m_place].str();
      }
    }
    if (new_device) {
      command.insert(command.end(), {"--device", std::string(to_string(request.policy.device))});
    }
    return shell_command(command);
  }

  const Config* m_config;
  Planner* m_planner;
  const ChoiceOptions* m_options;
  const Request* m_request;
  const std::vector<TargetEnv>* m_envs;
  std::size_t m_place;  ///< Of the requirement that nothing fits.
};

}  // namespace

Strings command_without(const Config& config, const Strings& dropped, Strings specs) {
  Strings command{"tfget"};
  bool is_value = false;
  for (const std::string& argument : config.arguments) {
    const auto is_dropped = [&](const std::string& option) {
      return option.size() == 2 ? argument.starts_with(option) : cut(argument, "=").first == option;
    };
    const auto spec = std::ranges::find(specs, argument);
    if (std::exchange(is_value, includes(dropped, argument)) ||
        std::ranges::any_of(dropped, is_dropped) || argument == "--json") {
      continue;
    }
    if (spec != specs.end() && command.back() != "--env") {
      specs.erase(spec);
    } else {
      command.push_back(argument);
    }
  }
  return command;
}

NoFit with_suggestions(const NoFit& refusal, const Config& config, Planner& planner,
                       const ChoiceOptions& options, const Request& request,
                       const std::vector<TargetEnv>& envs) {
  const Selection& rejected = refusal.selection();
  const bool any_refused = !rejected.refused.empty();
  // The request for a lock has no requirements of its own.
  if ((options.specs.empty() && options.requirement_files.empty()) ||
      (!any_refused && request.requirements.empty())) {
    return refusal;
  }
  if (!any_refused && rejected.siblings.empty() && rejected.conflicting.empty() &&
      (request.requirements.size() != 1 || request.lock_file)) {
    return refusal;
  }
  const std::string key = family_key(any_refused ? rejected.refused.front().candidate->build.name
                                                 : request.requirements.front().name);
  const auto asked = std::ranges::find(
      request.requirements, key,
      [](const Requirement& requirement) { return family_key(requirement.name); });
  const auto place = static_cast<std::size_t>(asked - request.requirements.begin());
  const Adviser adviser(config, planner, options, request, envs,
                        asked != request.requirements.end() ? place : 0);
  const bool by_name =
      asked != request.requirements.end() && !request.direct.contains(key) && request.build.empty();
  const bool respellable = any_refused && by_name && place < options.specs.size();
  std::vector<Suggestion> suggestions;
  const auto offer = [&](const std::optional<Suggestion>& suggestion) {
    if (suggestion) {
      suggestions.push_back(*suggestion);
    }
  };
  try {
    if (!rejected.siblings.empty()) {
      offer(request.lock_file ? std::nullopt : adviser.settling(rejected.siblings));
      return {refusal, rejected, std::move(suggestions)};
    }
    offer(request.lock_file ? std::nullopt : adviser.in_another_flavour());
    if (rejected.device == Device::gpu && respellable) {
      offer(adviser.with_extra(rejected));
    }
    if (rejected.device == Device::gpu && any_refused) {
      offer(request.lock_file ? adviser.from_lock_on_the_cpu() : adviser.on_the_cpu());
    }
    if (respellable) {
      offer(adviser.nearest_version(rejected));
    }
    if (suggestions.empty() && !request.lock_file) {
      offer(adviser.loosening(rejected.conflicting));
    }
    if (!request.lock_file && !request.direct.contains(key)) {
      extend(suggestions, adviser.other_publishers(key));
    }
    if (by_name && !request.lock_file &&
        (any_refused || (rejected.conflicting.empty() && adviser.nothing_fits()))) {
      offer(adviser.recipe());
      offer(adviser.request_from_publishers());
    }
  } catch (const Error&) {
    throw_if_interrupted();  // Otherwise the refusal is still the answer, with fewer suggestions.
  }
  return {refusal, rejected, std::move(suggestions)};
}

}  // namespace tfget::inline flow
