#include "client/interpreter/finder.hpp"

#include <algorithm>
#include <ranges>

#include "client/conda/conda.hpp"
#include "client/conda/frameworks.hpp"

namespace tfget::inline interpreter {
namespace {

/// A library that the host lacks costs only the module that needs it, such as tkinter.
std::string why_not_on(const Build& build, const std::vector<Host>& hosts) {
  const Judgement judgement =
      judge_all(build, hosts, Device::cpu, {lenient_causes.begin(), lenient_causes.end()});
  const auto failure = std::ranges::find(judgement.findings, Verdict::fails, &Finding::effect);
  return failure != judgement.findings.end() ? failure->message : "";
}

std::vector<CandidatePtr> builds_in(const RegistryReader& registry, const std::string& name) {
  std::vector<CandidatePtr> builds;
  for (ListedBuild& listed : registry.holds(name) ? registry.builds_of(name, Distrusted::kept)
                                                  : std::vector<ListedBuild>()) {
    if (listed.statement().build.kind == ArtifactKind::interpreter) {
      builds.push_back(candidate_from(registry, std::move(listed)));
    }
  }
  return builds;
}

bool is_wanted(const Version& version, const NumericVersion& wanted) {
  return !version.is_prerelease() && is_release_of(numeric_release(version), wanted);
}

}  // namespace

bool runs_on(const ManagedPython& managed, const std::vector<Host>& hosts) {
  return std::ranges::all_of(managed.parts, [&](const CandidatePtr& part) {
    return why_not_on(part->build, hosts).empty();
  });
}

std::string PythonFinder::objection_to(const Candidate& part) {
  if (!part.defect.empty()) {
    return part.defect;
  }
  if (part.file.yanked) {
    return "it was yanked";
  }
  if (std::string why = why_not_on(part.build, m_hosts); !why.empty()) {
    return why;
  }
  return m_sources->absence_of(part) ? "it was not mirrored" : "";
}

std::vector<ManagedPython> PythonFinder::with_parts(const CandidatePtr& python,
                                                    bool of_frameworks) {
  const auto is_usable = [&](const CandidatePtr& part) {
    const std::string objection = objection_to(*part);
    if (!objection.empty()) {
      m_reasons.insert(fmt::format("{} in {} will not do: {}", part->build.title(),
                                   part->registry_name, objection));
    }
    return objection.empty();
  };
  std::vector<ManagedPython> whole;
  for (const auto& set : part_sets(python->build)) {
    if (std::ranges::any_of(std::views::values(set), framework_in) != of_frameworks) {
      continue;
    }
    std::vector<CandidatePtr> parts{python};
    for (const auto& [sha256, name] : set) {
      for (const CandidatePtr& listed : builds_in(*python->registry, name)) {
        if (listed->file.sha256 == sha256) {
          parts.push_back(listed);
        }
      }
    }
    if (parts.size() != set.size() + 1) {
      m_reasons.insert(fmt::format("{} lacks packages that its {} needs", python->registry_name,
                                   python->build.title()));
    } else if (std::ranges::all_of(parts, is_usable)) {
      whole.push_back(ManagedPython::of(std::move(parts)));
    }
  }
  return whole;
}

std::optional<ManagedPython> PythonFinder::in_registries(const NumericVersion& version) {
  for (const auto& registry : m_sources->registries()) {
    std::vector<CandidatePtr> builds = builds_in(*registry, std::string(interpreter_name));
    std::ranges::stable_sort(builds, std::greater(), [](const CandidatePtr& build) {
      return std::pair(build->build.version, build->file.uploaded);
    });
    for (const CandidatePtr& python : builds) {
      if (auto found = is_wanted(python->build.version, version) ? with_parts(python, false)
                                                                 : std::vector<ManagedPython>();
          !found.empty()) {
        return std::move(found.front());
      }
    }
  }
  return std::nullopt;
}

std::vector<ManagedPython> PythonFinder::with_frameworks() {
  std::vector<ManagedPython> found;
  for (const auto& registry : m_sources->registries()) {
    for (const CandidatePtr& python : builds_in(*registry, std::string(interpreter_name))) {
      extend(found, with_parts(python, true));
    }
  }
  return found;
}

std::optional<ManagedPython> PythonFinder::through_conda(const NumericVersion& version) {
  Conda* conda = m_sources->conda();
  const bool pinned = m_sources->trust().is_pinned(std::string(interpreter_name));
  if (conda == nullptr || m_policy->require_signed || pinned) {
    m_reasons.insert(
        conda == nullptr
            ? "no registry has one that will do, and no conda is in use"
            : fmt::format("no registry has one that will do, and conda's are not signed, as {}",
                          pinned ? "a pinned publisher requires" : "--require-signed requires"));
    return std::nullopt;
  }
  const Host host = weakest_of(m_hosts);
  if (std::ranges::none_of(conda->search("python", host), [&](const CondaPackage& package) {
        return is_wanted(version_from_conda(package.version), version);
      })) {
    m_reasons.insert(fmt::format("neither a registry nor the channels of {} have one that will do",
                                 conda->name()));
    return std::nullopt;
  }
  try {
    auto parts = parts_from(needed_by_python(conda->solve({"python=" + version.str()}, host)));
    if (parts.empty()) {
      fail(ErrorKind::unreachable, "{} left Python out of its answer", conda->name());
    }
    return ManagedPython::of(std::move(parts));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::no_fit) {
      throw;
    }
    m_reasons.insert(join(Strings{error.what(), join(error.details(), " ")}, ": "));
    return std::nullopt;
  }
}

std::string PythonFinder::hint() const {
  const std::string publish = "publish a standalone CPython to a registry";
  return m_sources->conda() == nullptr && !m_policy->require_signed
             ? "to have tfget provide it, name micromamba, mamba, conda or py-rattler in "
               "TFGET_CONDA, or " +
                   publish
             : "install that Python, or " + publish;
}

}  // namespace tfget::inline interpreter
