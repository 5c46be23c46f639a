#include "client/plan/rivals.hpp"

#include <algorithm>

#include "registry/choose/family.hpp"
#include "registry/choose/siblings.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline plan {
namespace {

/// An installed package's requirement for a project.
struct InstalledNeed {
  CandidatePtr by;
  std::string name;
};

/// Those that `held` meets, of packages outside its family.
std::vector<InstalledNeed> needs_met_by(const Build& held, const TargetEnv& env) {
  std::vector<InstalledNeed> needs;
  const std::string own_key = family_key(held.name);
  for (const auto& [key, package] : env.installed) {
    for (const std::string& text : package->build.requires_dist) {
      const auto requirement = Requirement::try_parse_published(text);
      if (key != own_key && requirement && family_key(requirement->name) == own_key &&
          requirement->applies(env.markers) && stands_for(held, requirement->name)) {
        needs.push_back({package, requirement->name});
      }
    }
  }
  return needs;
}

/// The user's come first, so that they win among equals.
Strings names_required(const Requirements& requirements) {
  Strings names;
  for (const bool by_user : {true, false}) {
    for (const std::string& name : sibling_names(requirements.front()->name)) {
      const auto asks = [&](const auto& requirement) {
        return !requirement->only_limits && requirement->by.empty() == by_user &&
               requirement->name == name;
      };
      if (std::ranges::any_of(requirements, asks) && !includes(names, name)) {
        names.push_back(name);
      }
    }
  }
  return names;
}

bool is_asked_for(const Build& build, const Request& request) {
  return includes(request.requirements, build.name, &Requirement::name);
}

/// Whether what the user names leaves a fuller sibling in its place.
bool outlasts_request(const Build& held, const std::string& name, const Requirements& requirements,
                      const Request& request) {
  const Family* family = family_of(name);
  const bool picks_own_device = family != nullptr && family->plain_may_use_cuda;
  return !request.reinstall && !picks_own_device && stands_for(held, name) &&
         !is_declined_by(held, name) && meets(held, requirements);
}

/// Adds to `choice` what the environment would lose with `held`.
void defend_installed(const Build& held, const Requirements& requirements, const Request& request,
                      const TargetEnv& env, SiblingChoice& choice) {
  const std::string asked = choice.name;
  const bool by_user = first_request(requirements)->by.empty();
  const bool has_gpu =
      std::ranges::any_of(env.hosts, [](const Host& host) { return !host.gpus.empty(); });
  const Device device = has_gpu ? request.policy.device : Device::cpu;
  const auto require = [&](const std::string& name, std::string reason) {
    std::erase(choice.names, name);
    choice.names.insert(choice.names.begin(), name);
    choice.reasons.push_back(std::move(reason));
  };

  const std::vector<InstalledNeed> needs = needs_met_by(held, env);
  for (const auto& [by, name] : needs) {
    const bool overruled = by_user && request.reinstall && !covers(name, asked, device);
    if (!covers(asked, name, device) && !overruled && !is_asked_for(by->build, request)) {
      require(name, fmt::format("{} is installed, and needs {}", by->build.title(), name));
    }
  }
  // A package that is being chosen afresh may move from one sibling to another.
  const bool is_let_go = !needs.empty() && !stands_for(held, asked, device) &&
                         std::ranges::all_of(needs, [&](const InstalledNeed& need) {
                           return is_asked_for(need.by->build, request);
                         });
  if (offers_more(held, asked, device) &&
      (by_user ? outlasts_request(held, asked, requirements, request) : !is_let_go)) {
    require(held.name, held.title() + " is installed");
  }
  choice.name = fullest_of(choice.names, request.policy.device);
  // Only the user can ask to be rid of CUDA, even where no GPU is in sight.
  if (const Family* family = family_of(choice.name);
      !by_user && family != nullptr && choice.name == family->cpu && held.name != choice.name) {
    choice.name = family->plain;
  }
}

/// Another tool leaves no receipt, but the framework pins the runtime of its CUDA.
CandidatePtr with_pinned_cuda(CandidatePtr package, const MarkerEnvironment& markers) {
  if (package->build.name != flavoured_framework() || package->knowledge == Knowledge::read) {
    return package;
  }
  for (const std::string& text : package->build.requires_dist) {
    const auto pin = Requirement::try_parse_published(text);
    if (pin && (pin->name == "cuda-toolkit" || pin->name.starts_with("nvidia-cuda-runtime")) &&
        pin->specifiers.is_exact() && pin->applies(markers)) {
      const auto cuda = NumericVersion::leading(pin->specifiers.str().substr(2));
      Candidate known = *package;
      known.build.cuda = cuda ? std::optional(cuda->major_minor()) : std::nullopt;
      return shared(std::move(known));
    }
  }
  return package;
}

}  // namespace

void add_installed(TargetEnv& env, CandidatePtr package) {
  package = with_pinned_cuda(std::move(package), env.markers);
  CandidatePtr& place = env.installed[family_key(package->build.name)];
  if (!place || place->build.name == package->build.name ||
      is_stub_of(place->build, package->build, env.markers)) {
    place = std::move(package);
    return;
  }
  if (is_stub_of(package->build, place->build, env.markers)) {
    return;
  }
  const bool is_ours = place->knowledge == Knowledge::read || package->knowledge == Knowledge::read;
  if (!stands_for(place->build, package->build.name)) {
    std::swap(place, package);
  }
  if (is_ours && stands_for(place->build, package->build.name)) {
    Candidate damaged = *place;
    damaged.defect = fmt::format("{} was installed over the same files", package->build.title());
    place = shared(std::move(damaged));
  }
}

SiblingChoice choose_sibling(const Requirements& requirements, const Request& request,
                             const TargetEnv& env) {
  const std::string& first = first_request(requirements)->name;
  if (sibling_names(first).size() == 1) {
    return {first, {first}};
  }
  SiblingChoice choice{.names = names_required(requirements)};
  choice.name = fullest_of(choice.names, request.policy.device);
  const std::string key = family_key(first);
  if (choice.name.empty()) {
    return choice;
  }
  // A file or a digest that was given cannot be exchanged for a sibling.
  if (const auto file = request.direct.find(key); file != request.direct.end()) {
    if (!stands_for(file->second->build, choice.name, request.policy.device)) {
      choice.name.clear();
      choice.reasons.push_back("you named the file " + file->second->file.filename);
    }
    return choice;
  }
  const bool by_digest =
      request.hashes.contains(key) ||
      (!request.build.empty() && key == family_key(request.requirements.front().name));
  if (const auto held = env.installed.find(key); held != env.installed.end() && !by_digest) {
    defend_installed(held->second->build, requirements, request, env, choice);
  }
  return choice;
}

std::string sibling_note(const Build& chosen, const Requirements& requirements,
                         const SiblingChoice& choice) {
  Strings others = names_required(requirements);
  std::erase(others, chosen.name);
  return choice.names.size() < 2 || others.empty()
             ? ""
             : fmt::format(
                   "{} also satisfies the requirement for {}, which would install the same files; "
                   "pip does not know that, and would overwrite them",
                   chosen.title(), join(others, " and "));
}

Strings sibling_warnings(const Plan& plan) {
  Strings warnings;
  for (const Step& step : plan.steps) {
    const Build& build = step.candidate->build;
    if (!step.replaces || !are_siblings(step.replaces->build.name, build.name)) {
      continue;
    }
    for (const auto& [by, name] : needs_met_by(step.replaces->build, plan.env)) {
      if (!stands_for(build, name) && !includes(plan.steps, by, &Step::replaces)) {
        warnings.push_back(fmt::format("{} needs {}, and {} does not offer all that it does",
                                       by->build.title(), name, build.name));
      }
    }
  }
  return warnings;
}

}  // namespace tfget::inline plan
