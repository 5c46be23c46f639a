#include "client/prefix/library_planner.hpp"

#include <algorithm>

#include "client/host/detect.hpp"
#include "client/prefix/arrange.hpp"
#include "client/prefix/assemble.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/files.hpp"
#include "schema/base/system.hpp"
#include "schema/model/library.hpp"

namespace tfget {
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
Destination self_contained(Destination destination, bool is_local) {
  for (Host& host : destination.hosts) {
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
  return destination;
}

}  // namespace

bool is_library_project(const std::string& project, Sources& sources) {
  std::set<ArtifactKind> kinds;
  for (const std::string& name :
       sources.holder_of(project) != nullptr ? family_names(project) : Strings()) {
    for (const CandidatePtr& candidate : sources.candidates(name)) {
      kinds.insert(candidate->build.kind);
    }
  }
  return kinds == std::set{ArtifactKind::library};
}

LibraryPlanner::LibraryPlanner(LibraryRequest wanted, const Prefix* prefix, Planner& planner,
                               Sources& sources, Acquirer& acquirer)
    : m_wanted(std::move(wanted)),
      m_prefix(prefix),
      m_planner(&planner),
      m_sources(&sources),
      m_acquirer(&acquirer) {
  for (Host& host : m_wanted.hosts) {
    // A library needs no Python, and NVIDIA's wheels are only unpacked.
    host.python.reset();
    host.interpreters.clear();
    host.unknown.emplace("python");
    if (m_wanted.place.is_windows()) {
      host.off_path.clear();  // They could be borrowed only through links.
    }
    if (prefix != nullptr && m_wanted.is_local) {
      forget_folder(host, real_path(prefix->root() / m_wanted.place.folder));
    }
  }
}

std::vector<CandidatePtr> LibraryPlanner::builds_of(const std::string& project) const {
  if (const auto direct = m_wanted.request.direct.find(family_key(project));
      direct != m_wanted.request.direct.end()) {
    return {direct->second};
  }
  std::vector<CandidatePtr> all;
  for (const std::string& name :
       m_sources->holder_of(project) != nullptr ? family_names(project) : Strings()) {
    std::ranges::move(m_sources->candidates(name), std::back_inserter(all));
  }
  return all;
}

Request LibraryPlanner::request_for(const Requirement& requirement) const {
  Request request = m_wanted.request;
  request.requirements = {requirement};
  if (requirement.name != m_wanted.request.requirements.front().name) {
    request.build.clear();
  }
  // An index has no libraries, and is not told their names.
  request.listing = [this, key = family_key(requirement.name)](const std::string& name) {
    return family_key(name) == key && m_sources->holder_of(name) == nullptr
               ? std::vector<CandidatePtr>()
               : m_sources->candidates(name, &m_wanted.hosts.front());
  };
  for (const CandidatePtr& candidate : builds_of(requirement.name)) {
    const Strings missing = m_wanted.symbols.missing_by(candidate->build).value_or(Strings());
    if (!missing.empty() && candidate->ruled_out.empty()) {
      candidate->ruled_out = lack_text(missing);
    }
  }
  return request;
}

Request LibraryPlanner::cautious_request() const {
  Request request = m_wanted.request;
  request.listing = [this](const std::string& name) {
    const bool is_asked_for = std::ranges::any_of(
        m_wanted.request.requirements,
        [&](const Requirement& each) { return family_key(each.name) == family_key(name); });
    if (!is_asked_for) {
      return m_sources->candidates(name, &m_wanted.hosts.front());
    }
    std::vector<CandidatePtr> sure = builds_of(name);
    std::erase_if(sure, [&](const CandidatePtr& candidate) {
      return candidate->build.name != name ||
             m_wanted.symbols.missing_by(candidate->build) != Strings();
    });
    return sure;
  };
  return request;
}

Destination LibraryPlanner::destination(const std::string& project) const {
  Destination destination{m_wanted.hosts, markers_of(m_wanted.hosts.front())};
  destination.kind = ArtifactKind::library;
  if (m_prefix != nullptr) {
    destination.supplies =
        m_prefix->supplies(m_wanted.place.folder, m_prefix->library_for(project));
  }
  return destination;
}

void LibraryPlanner::expect_known(const Requirement& requirement) const {
  const std::string& name = requirement.name;
  const std::vector<CandidatePtr> builds = builds_of(name);
  if (std::ranges::any_of(builds, [](const CandidatePtr& build) {
        return build->build.kind == ArtifactKind::library;
      })) {
    return;
  }
  const std::string hint = family_of("lib" + name) != nullptr
                               ? fmt::format("its C library is lib{}", name)
                               : "publish its archive to a registry, or name the file or its URL";
  throw NoFit(
      Error(ErrorKind::no_fit,
            builds.empty()
                ? fmt::format("no registry has {}, and a Python index holds no C libraries", name)
                : fmt::format("{} is a {}, and a prefix takes only C libraries", name,
                              to_string(builds.front()->build.kind)),
            hint),
      {});
}

bool LibraryPlanner::exports_enough(const CandidatePtr& candidate) {
  if (m_wanted.symbols.missing_by(candidate->build) == Strings() ||
      m_export_enough.contains(candidate.get())) {
    return true;
  }
  m_acquirer->acquire({candidate}, nullptr);
  const Build& build = candidate->build;
  const Strings missing =
      m_wanted.symbols.missing_in(build, library_files(build, *candidate->unpacked));
  if (missing.empty()) {
    m_export_enough.insert(candidate.get());
  } else {
    candidate->ruled_out = lack_text(missing);
  }
  return missing.empty();
}

CandidatePtr LibraryPlanner::keepable(const PrefixPackage& installed) const {
  if (!installed.receipt || installed.placement.layout != m_wanted.place.layout ||
      m_failed.contains(installed.receipt->sha256)) {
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
  const auto missing = m_wanted.symbols.missing_by(build);
  return (missing ? *missing : m_wanted.symbols.missing_in(build, libraries)).empty()
             ? as_candidate(installed)
             : nullptr;
}

Plan LibraryPlanner::plan_afresh(const Request& request, Planner::Depth depth) {
  // No runtime is fetched for a build until it is known to export enough.
  const auto plan_for = [&](const Destination& place) {
    for (;;) {
      Plan plan = m_planner->plan(request, {place}, Planner::Depth::preview);
      if (depth != Planner::Depth::preview && exports_enough(library_step(plan).candidate)) {
        plan = m_planner->plan(request, {place}, depth);
      }
      if (const CandidatePtr& chosen = library_step(plan).candidate;
          chosen->ruled_out.empty() && exports_enough(chosen)) {
        return plan;
      }
    }
  };
  const Destination place = destination(request.requirements.front().name);
  if (m_wanted.place.layout.empty() || !request.policy.runtimes) {
    return plan_for(place);
  }
  try {
    return plan_for(self_contained(place, m_wanted.is_local));
  } catch (const NoFit&) {
    return plan_for(place);
  }
}

Plan LibraryPlanner::plan_one(const Requirement& requirement, Planner::Depth depth) {
  Request request = request_for(requirement);
  const std::string family = family_key(requirement.name);
  const PrefixPackage* installed =
      m_prefix != nullptr ? m_prefix->library_for(requirement.name) : nullptr;
  if (const CandidatePtr kept = installed != nullptr ? keepable(*installed) : nullptr;
      kept && family_key(kept->build.name) == family) {
    Destination as_it_is = destination(requirement.name);
    as_it_is.installed[family] = kept;
    as_it_is.supplies = m_prefix->supplies(m_wanted.place.folder);
    try {
      Plan plan = m_planner->plan(request, {as_it_is}, Planner::Depth::preview);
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
  expect_known(requirement);
  Plan plan = plan_afresh(request, depth);
  if (installed != nullptr) {
    std::ranges::find_if(plan.steps, &Step::requested)->replaces = as_candidate(*installed);
  }
  return plan;
}

std::vector<Plan> LibraryPlanner::plan(Planner::Depth depth) {
  std::vector<Plan> plans;
  std::set<std::string> names;
  for (const Requirement& requirement : m_wanted.request.requirements) {
    if (!requirement.applies(markers_of(m_wanted.hosts.front()))) {
      continue;
    }
    if (!names.insert(short_name_of(requirement.name)).second) {
      fail(ErrorKind::usage, "{} is asked for twice, and a prefix holds one of each library",
           requirement.name);
    }
    plans.push_back(plan_one(requirement, depth));
  }
  return plans;
}

Selection LibraryPlanner::choose() {
  const Requirement& requirement = m_wanted.request.requirements.at(0);
  expect_known(requirement);
  const Request request = request_for(requirement);
  Destination place = destination(requirement.name);
  place.hosts = plan_afresh(request, Planner::Depth::preview).destination.hosts;
  return m_planner->choose(request, {place});
}

void LibraryPlanner::rule_out(const Candidate& candidate, const std::string& why) {
  m_failed.insert(candidate.file.sha256.value());
  for (const CandidatePtr& other : builds_of(candidate.build.name)) {
    if (other->file.sha256 == candidate.file.sha256) {
      other->ruled_out = why;
    }
  }
}

}  // namespace tfget
