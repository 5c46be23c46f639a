#include "client/resolve/exact.hpp"

#include <algorithm>

#include "client/env/environment.hpp"
#include "registry/choose/family.hpp"
#include "registry/choose/provides.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline resolve {
namespace {

bool is_removable(const Candidate& package, const TargetEnv& env) {
  const auto is_its_site = [&](const char* name) {
    return real_path(package.installed_info.parent_path()) == real_path(env.python->paths.at(name));
  };
  return env.python && !package.installed_info.empty() &&
         (is_its_site("purelib") || is_its_site("platlib")) && !is_condas(package) &&
         !includes(Literals{"pip", "setuptools", "wheel"}, package.build.name);
}

/// Its metadata need not name the runtime that tfget gave it, or a framework that it links.
bool relies_on(const Build& user, const Build& supplier, const std::set<std::string>& brought) {
  const auto is_supplied = [&](const LibraryNeed& need) {
    return supplier.provides.contains(need.name) && !brought.contains(need.name);
  };
  return std::ranges::any_of(user.libraries, is_supplied) ||
         (runs_ptxas(user) && is_runtime_package(supplier.name) && contains(supplier.name, "nvcc"));
}

bool declares(const Build& user, const Build& other, const MarkerEnvironment& markers) {
  return std::ranges::any_of(user.requires_dist, [&](const std::string& text) {
    const auto requirement = Requirement::try_parse_published(text);
    return requirement && requirement->name == other.name && requirement->applies(markers);
  });
}

}  // namespace

void remove_unneeded(Plan& plan) {
  std::vector<Build> staying =
      mapped(plan.steps, [](const Step& step) { return step.candidate->build; });
  std::set<std::string> brought;
  for (const Build& build : staying) {
    brought.insert(build.provides.begin(), build.provides.end());
  }
  std::vector<std::pair<CandidatePtr, Build>> spare;
  for (const auto& [key, package] : plan.env.installed) {
    const auto settles_it = [&, &held = package](const Step& step) {
      return step.replaces == held ||
             family_key(step.candidate->build.name) == family_key(held->build.name);
    };
    if (std::ranges::none_of(plan.steps, settles_it) && is_removable(*package, plan.env)) {
      const Build& build = package->build;
      spare.emplace_back(package,
                         package->knowledge == Knowledge::read
                             ? build
                             : Installed{{build.name, build.version, {}, build.requires_dist},
                                         package->installed_info}
                                   .as_supplier());
    }
  }
  for (std::size_t next = 0; next < staying.size(); ++next) {
    const Build user = staying[next];
    std::erase_if(spare, [&](const auto& each) {
      const bool stays =
          relies_on(user, each.second, brought) ||
          (next >= plan.steps.size() && declares(user, each.second, plan.env.markers));
      if (stays) {
        staying.push_back(each.second);
      }
      return stays;
    });
  }
  for (const auto& [package, build] : spare) {
    plan.removals.push_back(package);
    plan.env.installed.erase(family_key(build.name));
  }
}

}  // namespace tfget::inline resolve
