#include "client/runtime/finder.hpp"

#include <algorithm>
#include <ranges>

#include "client/runtime/catalogue.hpp"
#include "client/runtime/conda_runtime.hpp"
#include "client/runtime/off_path.hpp"
#include "client/runtime/vendor_runtime.hpp"
#include "client/runtime/wheel_finder.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline runtime {
namespace {

/// Its name tells which CUDA it is of. A build that has the CUDA runtime built in needs no cudart.
bool is_toolkit_core(const std::string& library, const Build& build) {
  return cuda_of_library(library) ||
         (LibraryName::parse(library).stem == "cublas" &&
          std::ranges::none_of(build.libraries, [](const LibraryNeed& need) {
            return cuda_of_library(need.name).has_value();
          }));
}

class Search {
 public:
  Search(const Build& build, Strings lacking, const RuntimeScope& scope)
      : m_build(&build),
        m_scope(&scope),
        m_request(scope.request),
        m_sources(scope.sources),
        m_wheels(build, scope, ban().empty()),
        m_lacking(std::move(lacking)),
        m_wanted(m_lacking),
        m_brings_cuda(has_core(m_lacking)) {}

  RuntimePlan run() && {
    want_the_rest();
    if (m_plan.cost.refusal = fault_of_named(); !m_plan.cost.refusal.empty()) {
      return std::move(m_plan);
    }
    borrow(true);
    for (const auto from : {&Search::from_registries, &Search::from_whole_wheels,
                            &Search::from_conda, &Search::from_vendors, &Search::from_wheels}) {
      if (!m_wanted.empty() && (ban().empty() || from == &Search::from_wheels)) {
        ask(from);
      }
    }
    borrow(false);
    if (const Strings unmet = still_lacking(); !unmet.empty()) {
      return {.cost = {.refusal = refusal_for(unmet)}};
    }
    ask(&Search::add_compiler);
    ask(&Search::limit_extras);
    for (const std::string& library : m_wanted) {
      if (hosts().front().libraries.contains(library)) {
        warn_of_doubt("the host's " + library);
      } else if (includes(companions_of(*m_build), library)) {
        warn_of_lack(library);
      }
    }
    return std::move(m_plan);
  }

 private:
  const std::vector<Host>& hosts() const { return m_scope->env->hosts; }

  bool has_core(const Strings& libraries) const {
    return std::ranges::any_of(
        libraries, [&](const std::string& library) { return is_toolkit_core(library, *m_build); });
  }

  bool is_on_hosts(const std::string& library) const {
    return std::ranges::all_of(hosts(), [&](const Host& host) {
      return host.unknown.contains("libraries") ||
             includes(std::views::keys(host.libraries), lower(library), lower);
    });
  }

  /// Whether the toolkit that it will run on is not the one on the loader's path.
  bool has_own_cuda() const {
    return m_brings_cuda || std::ranges::any_of(m_build->libraries, [&](const LibraryNeed& need) {
             return need.use == LibraryUse::dependency && is_toolkit_core(need.name, *m_build);
           });
  }

  /// A host without this CUDA has any library of the same name from another one.
  void want_the_rest() {
    for (const std::string& library : has_own_cuda() ? runtime_needs(*m_build) : Strings()) {
      if (LibraryName::parse(library).is_gpu()) {
        want(library);
      }
    }
    for (const std::string& library : companions_of(*m_build)) {
      const LibraryNeed* need = find_by(m_build->libraries, library, &LibraryNeed::name);
      if ((need == nullptr || need->use == LibraryUse::optional) &&
          !m_scope->provides->has(library, *m_build) && (has_own_cuda() || !is_on_hosts(library))) {
        want(library);
      }
    }
  }

  void want(const std::string& library) {
    if (!includes(m_wanted, library) && !m_met.contains(library)) {
      m_wanted.push_back(library);
    }
  }

  void settle(const std::string& library) {
    m_met.insert(library);
    std::erase(m_wanted, library);
  }

  Strings still_lacking() const {
    Strings unmet = m_lacking;
    std::erase_if(unmet, [&](const std::string& library) { return m_met.contains(library); });
    return unmet;
  }

  void warn_of_doubt(const std::string& copy) {
    m_plan.warnings.push_back(fmt::format("{} will use {}, which is not known to be for CUDA {}",
                                          m_build->title(), copy,
                                          cuda_of(*m_build).value_or(NumericVersion()).str()));
  }

  void warn_of_lack(const std::string& part) {
    m_plan.warnings.push_back(
        fmt::format("no source has {}, so parts of {} will not work", part, m_build->title()));
  }

  /// A source that is down matters only while something is still lacking.
  void ask(void (Search::*source)()) {
    try {
      (this->*source)();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unreachable) {
        throw;
      }
      if (const Strings unmet = still_lacking(); !unmet.empty()) {
        throw error.within(fmt::format("while looking for {}, for {}", join_briefly(unmet, 100),
                                       m_build->title()));
      }
    }
  }

  /// Why nothing may be fetched but the wheels that the request names; empty if it may.
  std::string ban() const {
    if (!m_request->roles.empty()) {
      return "a lock installs only what it lists, so lock again with this host";
    }
    return m_request->policy.require_hashes
               ? "the requirements are pinned by hash, and give none for a runtime"
               : "";
  }

  /// A file that the user named is never passed over for another.
  std::string fault_of_named() const {
    for (const CandidatePtr& named : m_request->runtimes) {
      for (const std::string& library : m_wanted) {
        if (const std::string* name = provided_as(named->build, library)) {
          return fmt::format("{} will not do for it: {}", named->file.filename,
                             why_unsuited(carried_by(named->build, *name), *m_build, hosts()));
        }
      }
    }
    return {};
  }

  void borrow(bool only_certain) {
    for (const std::string& library : only_certain ? Strings(m_wanted) : still_lacking()) {
      if (const auto copy = off_path_copy(library, *m_build, hosts());
          copy && (copy->is_certain || !only_certain)) {
        m_plan.borrowed[library] = copy->path;
        if (!copy->is_certain) {
          warn_of_doubt(copy->path);
        }
        settle(library);
      }
    }
  }

  /// Those of the wanted libraries that `runtime` has in a form that suits the build.
  Strings served_by(const Build& runtime) const {
    Strings served;
    for (const std::string& library : m_wanted) {
      if (const std::string* name = provided_as(runtime, library);
          name != nullptr && why_unsuited(carried_by(runtime, *name), *m_build, hosts()).empty()) {
        served.push_back(library);
      }
    }
    return served;
  }

  void take(const CandidatePtr& runtime) {
    m_plan.archives.push_back(runtime);
    m_plan.cost.bytes += runtime->file.size.value_or(0);
    std::ranges::for_each(served_by(runtime->build), std::bind_front(&Search::settle, this));
    // cuSOLVER needs cuSPARSE, whether or not the build does.
    for (const std::string& library :
         runtime_needs(with_provided(runtime->build, *m_scope->provides, {}))) {
      if (!hosts().front().libraries.contains(library) &&
          std::ranges::none_of(m_plan.archives, [&](const CandidatePtr& taken) {
            return provided_as(taken->build, library) != nullptr;
          })) {
        want(library);
      }
    }
  }

  /// Greater is better: one whose CUDA is known, that serves the most, and then one for the
  /// build's own minor or a later one.
  auto merit(const CandidatePtr& runtime) const {
    const NumericVersion own = runtime->build.cuda.value_or(NumericVersion()).major_minor();
    const NumericVersion built = cuda_of(*m_build).value_or(NumericVersion()).major_minor();
    const std::size_t served = served_by(runtime->build).size();
    return std::tuple(served > 0, runtime->build.cuda.has_value(), served, own == built,
                      own > built);
  }

  void from_registries() {
    std::set<std::string> projects;
    for (const auto& registry : m_sources->registries()) {
      std::ranges::copy_if(
          registry->projects(), std::inserter(projects, projects.end()),
          [](const std::string& name) { return name.starts_with(runtime_prefix); });
    }
    std::vector<CandidatePtr> offers;
    for (const std::string& name : projects) {
      extend(offers, loadable(m_sources->candidates(name), name, ArtifactKind::runtime, *m_scope));
    }
    while (!offers.empty()) {
      const CandidatePtr best =
          *std::ranges::max_element(offers, {}, std::bind_front(&Search::merit, this));
      if (served_by(best->build).empty()) {
        return;
      }
      take(best);
      std::erase_if(
          offers, [&](const CandidatePtr& offer) { return offer->build.name == best->build.name; });
    }
  }

  void take_wheel(const WheelChoice& wheel) {
    if (m_plan.expected.try_emplace(wheel.requirement.name).second) {
      m_plan.cost.bytes += wheel.likely->file.size.value_or(0);
    }
    m_plan.wheels.push_back(wheel.requirement);
  }

  void take_wheels(const Strings& libraries) {
    const std::vector<Requirement> own = extras_for(*m_build, libraries, m_scope->env->markers);
    for (const std::string& library : libraries) {
      if (const auto wheel = m_wheels.holding(library)) {
        take_wheel(*wheel);
        m_plan.expected[wheel->requirement.name].insert(library);
        settle(library);
        if (!wheel->has_code) {
          warn_of_lack(library + " with code for this GPU");
        }
        if (const auto limit = LibraryName::parse(library).group == LibraryGroup::cudnn
                                   ? m_wheels.limit_on_nvrtc()
                                   : std::nullopt) {
          m_plan.limits.push_back(*limit);
        }
      }
    }
    // The extra narrows the versions to those that its makers tested. With a whole toolkit it also
    // brings the rest of NVIDIA's wheels that it lists, such as NCCL.
    const bool takes_all = m_brings_cuda && has_core(libraries) && !has_core(m_wanted);
    for (const Requirement& requirement : own) {
      const bool is_needed = m_plan.expected.contains(requirement.name);
      if (const auto wheel = is_needed || (takes_all && is_runtime_package(requirement.name))
                                 ? m_wheels.meeting(requirement)
                                 : std::nullopt;
          wheel && (is_needed || wheel->has_code)) {
        take_wheel(*wheel);
      }
    }
  }

  /// Where wheels have only part of the toolkit, a later source may have it whole.
  void from_whole_wheels() {
    const bool is_whole = std::ranges::all_of(still_lacking(), [&](const std::string& library) {
      return !is_of_toolkit(library) || m_wheels.holding(library);
    });
    take_wheels(filtered(m_wanted, [&](const std::string& library) {
      return is_whole || !LibraryName::parse(library).is_gpu();
    }));
  }

  void from_wheels() { take_wheels(Strings(m_wanted)); }

  /// Whether a host has ptxas and libdevice where the build looks is not known, and they are small.
  void add_compiler() {
    const auto requirement =
        runs_ptxas(*m_build) ? wheel_for("ptxas", *m_build, hosts()) : std::nullopt;
    if (!requirement || m_plan.expected.contains(requirement->name) ||
        m_scope->provides->projects.contains(requirement->name)) {
      return;
    }
    if (const auto wheel = m_wheels.meeting(*requirement)) {
      take_wheel(*wheel);
    } else if (has_own_cuda() && m_plan.archives.empty() && m_plan.borrowed.empty()) {
      warn_of_lack(requirement->name + ", which contains ptxas and libdevice");
    }
  }

  void limit_extras() { extend(m_plan.limits, m_wheels.limits_on_extras()); }

  void from_conda() {
    Conda* conda = m_request->policy.require_signed ? nullptr : m_sources->conda();
    if (conda == nullptr) {
      return;
    }
    for (const CandidatePtr& runtime : conda_runtimes(*conda, m_wanted, *m_build, hosts())) {
      take(runtime);
    }
  }

  void from_vendors() {
    if (!m_request->policy.require_signed) {
      std::ranges::for_each(vendor_runtimes(*m_sources, m_wanted, *m_build, hosts()),
                            std::bind_front(&Search::take, this));
    }
  }

  std::string where_looked() const {
    Strings places;
    if (!m_sources->registries().empty()) {
      places.emplace_back("the registries");
    }
    if (m_sources->index() != nullptr) {
      places.emplace_back("the Python index");
    }
    const bool has_conda = m_sources->conda() != nullptr;
    if (has_conda && !m_request->policy.require_signed) {
      places.emplace_back("conda's channels");
    }
    std::string text = places.empty() ? "no source is in use" : "looked in " + join(places, ", ");
    if (m_request->policy.require_signed) {
      return text + ", for signed files only";
    }
    return has_conda ? text : text + ", and conda's channels are not in use";
  }

  std::string refusal_for(const Strings& unmet) const {
    if (const std::string why = ban(); !why.empty()) {
      return fmt::format("it lacks {}, and {}", join_briefly(unmet), why);
    }
    return fmt::format(
        "no source has its runtime ({}); download {}, and give each file with --runtime{}",
        where_looked(), join(downloads_for(unmet, *m_build, hosts()), " and "),
        vendor_advice(*m_sources, unmet, *m_build, hosts()));
  }

  const Build* m_build;
  const RuntimeScope* m_scope;
  const Request* m_request;
  Sources* m_sources;
  WheelFinder m_wheels;
  Strings m_lacking;
  /// What is still sought: the lacking, and what is better brought than taken from the host.
  Strings m_wanted;
  std::set<std::string> m_met;
  bool m_brings_cuda;
  RuntimePlan m_plan;
};

}  // namespace

RuntimePlan find_runtime(const Build& build, const Strings& lacking, const RuntimeScope& scope) {
  return Search(build, lacking, scope).run();
}

}  // namespace tfget::inline runtime
