#include "client/prefix/library_planner.hpp"

#include <algorithm>

#include "client/host/detect.hpp"
#include "client/prefix/arrange.hpp"
#include "client/prefix/assemble.hpp"
#include "client/prefix/conda_library.hpp"
#include "client/prefix/library_sources.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline prefix {
namespace {

/// A prefix may be on the loader's path, and what is in it is not the host's to count on.
void forget_folder(Host& host, const Path& folder) {
  const auto is_there = [&](const Path& path) { return real_path(path.parent_path()) == folder; };
  for (const auto& [name, path] : host.library_paths) {
    if (is_runtime_library(name) && is_there(path)) {
      host.libraries.erase(name);
    }
  }
  std::erase_if(host.off_path,
                [&](const OffPathLibrary& library) { return is_there(library.path); });
}

/// A binding's folder is shipped whole, so it should hold even what this host's loader would find.
TargetEnv self_contained(TargetEnv env, bool is_local) {
  for (Host& host : env.hosts) {
    std::erase_if(host.libraries, [&](const auto& library) {
      const auto& [name, version] = library;
      if (is_runtime_library(name) && host.library_paths.contains(name)) {
        host.off_path.push_back({name, version, host.library_paths.at(name)});
      }
      return is_runtime_library(name);
    });
    host.unknown.erase("libraries");
    if (!is_local) {
      host.off_path.clear();
    }
  }
  return env;
}

bool is_library(const CandidatePtr& candidate) {
  return candidate->build.kind == ArtifactKind::library;
}

LibraryPlace place_on(const std::vector<Host>& hosts, const std::string& layout) {
  const std::string& os = hosts.front().os;
  if (os.empty() || std::ranges::count(hosts, os, &Host::os) != std::ssize(hosts)) {
    fail(ErrorKind::usage, "a library is for one system, so every host must give the same `os`");
  }
  return LibraryPlace::find(layout, os);
}

NoFit with_details(const NoFit& refusal, const Strings& more) {
  Strings details = refusal.details();
  extend(details, more);
  return {Error(refusal.kind(), refusal.what(), refusal.hint(), details), refusal.selection(),
          refusal.suggestions()};
}

Strings with_exports(Strings symbols, const LibraryPlace& place) {
  extend(symbols, place.exports);
  return symbols;
}

}  // namespace

bool asks_for_libraries(const Request& request, Sources& sources) {
  return !request.requirements.empty() &&
         std::ranges::all_of(request.requirements, [&](const Requirement& requirement) {
           const auto direct = request.direct.find(family_key(requirement.name));
           return direct != request.direct.end() ? is_library(direct->second)
                                                 : is_library_name(requirement.name, sources);
         });
}

LibraryPlanner::LibraryPlanner(std::vector<Host> hosts, bool is_local, const Prefix* prefix,
                               const std::string& layout, Strings symbols, Planner& planner)
    : m_hosts(std::move(hosts)),
      m_is_local(is_local),
      m_prefix(prefix),
      m_place(place_on(m_hosts, layout)),
      m_symbols(with_exports(std::move(symbols), m_place)),
      m_planner(&planner) {
  for (Host& host : m_hosts) {
    // A library needs no Python, and NVIDIA's wheels are only unpacked.
    host.python.reset();
    host.interpreters.clear();
    host.unknown.emplace("python");
    if (m_place.is_windows()) {
      host.off_path.clear();  // They could be borrowed only through links.
    }
    if (prefix != nullptr && m_is_local) {
      forget_folder(host, real_path(prefix->root() / m_place.folder));
    }
  }
}

std::vector<CandidatePtr> LibraryPlanner::builds_of(const std::string& project,
                                                    const Request& request) const {
  const auto direct = request.direct.find(family_key(project));
  return direct != request.direct.end()
             ? std::vector{direct->second}
             : library_builds(project, *m_planner->tools().sources, m_hosts);
}

Request LibraryPlanner::cautious(const Request& request) const {
  Request sure = request;
  sure.listing = [this, &request](const std::string& name) {
    const bool is_asked_for = std::ranges::any_of(
        request.requirements,
        [&](const Requirement& each) { return family_key(each.name) == family_key(name); });
    auto builds =
        is_asked_for ? builds_of(name, request) : m_planner->tools().sources->candidates(name);
    std::erase_if(builds, [&](const CandidatePtr& candidate) {
      return is_asked_for &&
             (candidate->build.name != name || m_symbols.missing_by(candidate->build) != Strings());
    });
    return builds;
  };
  return sure;
}

TargetEnv LibraryPlanner::env(const std::string& project) const {
  TargetEnv env{m_hosts, markers_of(m_hosts.front())};
  env.kind = ArtifactKind::library;
  if (m_prefix != nullptr) {
    env.provides = m_prefix->provides(m_place.folder, m_prefix->library_for(project));
  }
  return env;
}

void LibraryPlanner::expect_known(const Request& request) const {
  const std::string& name = request.requirements.front().name;
  const std::vector<CandidatePtr> builds = builds_of(name, request);
  if (std::ranges::any_of(builds, is_library)) {
    return;
  }
  if (builds.empty()) {
    throw NoFit(no_source_has(request.requirements.front(), *m_planner->tools().sources, m_hosts),
                {});
  }
  throw NoFit(Error(ErrorKind::no_fit,
                    fmt::format("{} is a {}, and a prefix takes only C libraries", name,
                                to_string(builds.front()->build.kind)),
                    not_a_library_hint(name)),
              {});
}

Strings LibraryPlanner::lacked_by(const CandidatePtr& candidate) {
  if (auto missing = m_symbols.missing_by(candidate->build)) {
    return std::move(*missing);
  }
  const CandidatePtr read = m_planner->tools().downloader->acquire(candidate);
  return m_symbols.missing_in(read->build, library_files(read->build, *read->unpacked));
}

CandidatePtr LibraryPlanner::keepable(const PrefixPackage& installed) const {
  if (!installed.receipt || installed.placement.layout != m_place.layout) {
    return nullptr;
  }
  std::vector<Path> libraries;
  for (const PrefixPackage* package : m_prefix->with_runtimes(installed)) {
    for (const auto& [path, file] : package->placement.files) {
      if (!stamp_of(m_prefix->root() / path)) {
        return nullptr;
      }
      if (package == &installed && !file.from.empty() && is_library_filename(path)) {
        libraries.push_back(m_prefix->root() / path);
      }
    }
  }
  const Build& build = installed.receipt->build;
  const auto missing = m_symbols.missing_by(build);
  return (missing ? *missing : m_symbols.missing_in(build, libraries)).empty()
             ? as_candidate(installed)
             : nullptr;
}

Plan LibraryPlanner::plan_afresh(Request request, const SupportPackages& support, PlanDepth depth) {
  // No runtime is fetched for a build until it is known to export enough.
  const auto plan_for = [&](const TargetEnv& place) {
    const Candidate* approved = nullptr;
    for (PlanDepth next = PlanDepth::preview;;) {
      Plan plan = m_planner->plan(request, {place}, next);
      const CandidatePtr& chosen = library_step(plan).candidate;
      if (const Strings missing = chosen->id() == approved ? Strings() : lacked_by(chosen);
          !missing.empty()) {
        request.excluded.add(*chosen, lack_text(missing));
        next = PlanDepth::preview;
      } else if (std::exchange(next, depth) == depth) {
        add_support_steps(support, request.policy, plan);
        return plan;
      } else {
        approved = chosen->id();
      }
    }
  };
  TargetEnv place = env(request.requirements.front().name);
  for (const CandidatePtr& package : support) {
    place.provides.libraries.insert(package->build.provides.begin(), package->build.provides.end());
  }
  if (m_place.layout.empty() || !request.policy.runtimes) {
    return plan_for(place);
  }
  try {
    return plan_for(self_contained(place, m_is_local));
  } catch (const NoFit&) {
    return plan_for(place);
  }
}

Plan LibraryPlanner::plan_from_listing(const Request& request, PlanDepth depth) {
  Sources& sources = *m_planner->tools().sources;
  const Requirement& requirement = request.requirements.front();
  expect_known(request);
  try {
    return plan_afresh(request, support_in_registries(request, sources, m_hosts), depth);
  } catch (const NoFit& refusal) {
    throw request.direct.contains(family_key(requirement.name))
        ? refusal
        : with_details(refusal, other_downloads(requirement, sources, m_hosts));
  }
}

std::optional<Plan> LibraryPlanner::plan_from_conda(Request request, PlanDepth depth,
                                                    Strings& reasons) {
  const PlanningTools& tools = m_planner->tools();
  while (const auto found = conda_library(request, *tools.sources, m_hosts)) {
    request.listing = [library = found->library](const std::string& name) {
      return name == library->build.name ? std::vector{library} : std::vector<CandidatePtr>();
    };
    try {
      return plan_afresh(request,
                         depth == PlanDepth::preview
                             ? found->support
                             : read_support(found->support, *tools.downloader),
                         depth);
    } catch (const NoFit& refusal) {
      reasons.push_back(fmt::format("from conda: {}", refusal.what()));
      extend(reasons, refusal.details());
      request.excluded.add(*found->library, refusal.what());
    }
  }
  return std::nullopt;
}

/// Only CPU builds are taken from conda, and one must not stand in for a GPU's.
Plan LibraryPlanner::plan_from_any(const Request& request, PlanDepth depth) {
  Strings reasons;
  try {
    return plan_from_listing(request, depth);
  } catch (const NoFit& refusal) {
    const bool wants_gpu =
        !refusal.selection().refused.empty() && refusal.selection().device == Device::gpu;
    if (auto plan = wants_gpu ? std::nullopt : plan_from_conda(request, depth, reasons)) {
      return std::move(*plan);
    }
    throw with_details(refusal, reasons);
  } catch (const Error& error) {
    const bool goes_on = error.code() == maker_down_code &&
                         (m_hosts.front().gpus.empty() || request.policy.device == Device::cpu);
    auto plan = goes_on ? plan_from_conda(request, depth, reasons) : std::nullopt;
    if (!plan) {
      throw;
    }
    plan->warnings.push_back(fmt::format("going on with conda's build: {}", error.what()));
    return std::move(*plan);
  }
}

void LibraryPlanner::finish(const Request& request, PlanDepth depth, Plan& plan) {
  const PlanningTools& tools = m_planner->tools();
  CandidatePtr& chosen = std::ranges::find_if(plan.steps, &Step::requested)->candidate;
  if (chosen->origin == Origin::vendor && depth == PlanDepth::preview) {
    chosen = tools.sources->downloads().measured(chosen);
    for (Judged& judged : plan.selection.ranked) {
      judged.candidate = judged.candidate->id() == chosen->id() ? chosen : judged.candidate;
    }
  }
  if (chosen->origin == Origin::vendor || chosen->origin == Origin::conda) {
    extend(plan.warnings, download_warnings(plan, request, *tools.sources));
  }
  for (Step& step : plan.steps) {
    if (depth == PlanDepth::full && !step.is_kept() && !step.candidate->unpacked) {
      step.candidate = tools.downloader->acquire(step.candidate);
    }
  }
}

Plan LibraryPlanner::plan_one(Request request, PlanDepth depth) {
  const Requirement requirement = request.requirements.front();
  const std::string family = family_key(requirement.name);
  request.listing = [this, family,
                     &sources = *m_planner->tools().sources](const std::string& name) {
    return family_key(name) == family ? library_listing(name, sources, m_hosts)
                                      : sources.candidates(name);
  };
  for (const CandidatePtr& candidate : builds_of(requirement.name, request)) {
    if (const auto missing = m_symbols.missing_by(candidate->build); missing && !missing->empty()) {
      request.excluded.add(*candidate, lack_text(*missing));
    }
  }
  const PrefixPackage* installed =
      m_prefix != nullptr ? m_prefix->library_for(requirement.name) : nullptr;
  if (const CandidatePtr kept = installed != nullptr ? keepable(*installed) : nullptr;
      kept && family_key(kept->build.name) == family &&
      (!request.upgrade || installed->receipt->origin != Origin::conda)) {
    TargetEnv as_it_is = env(requirement.name);
    as_it_is.installed[family] = kept;
    as_it_is.provides = m_prefix->provides(m_place.folder);
    try {
      Plan plan = m_planner->plan(request, {as_it_is}, PlanDepth::preview);
      const Step& step = library_step(plan);
      if (step.is_kept() && plan.steps.size() == 1 &&
          std::ranges::includes(installed->receipt->borrowed, step.borrowed)) {
        return plan;
      }
    } catch (const NoFit&) {
      throw_if_interrupted();  // Planning afresh says why.
    }
  }
  if (installed != nullptr && installed->receipt && !request.upgrade) {
    request.pins[family] = {installed->metadata.version, {installed->receipt->sha256}};
  }
  Plan plan = plan_from_any(request, depth);
  finish(request, depth, plan);
  if (installed != nullptr) {
    std::ranges::find_if(plan.steps, &Step::requested)->replaces = as_candidate(*installed);
  }
  return plan;
}

Plans LibraryPlanner::plan(const Request& request, PlanDepth depth) {
  if (request.lock_file) {
    fail(ErrorKind::usage,
         "a lock file lists Python packages, and --prefix takes only C libraries");
  }
  Plans plans;
  std::set<std::string> names;
  for (const Requirement& requirement : request.requirements) {
    if (!requirement.applies(markers_of(m_hosts.front()))) {
      continue;
    }
    if (!names.insert(short_name_of(requirement.name)).second) {
      fail(ErrorKind::usage, "{} is asked for twice, and a prefix holds one of each library",
           requirement.name);
    }
    Request alone = request;
    alone.requirements = {requirement};
    alone.build = &requirement == &request.requirements.front() ? request.build : "";
    plans.push_back(plan_one(std::move(alone), depth));
  }
  return plans;
}

}  // namespace tfget::inline prefix
