#include "client/verify/examine.hpp"

#include <algorithm>

#include "client/linker/agreement.hpp"
#include "client/linker/linker.hpp"
#include "client/verify/dependencies.hpp"
#include "registry/choose/family.hpp"
#include "registry/choose/select.hpp"
#include "schema/base/file.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline verify {
namespace {

/// A reading is remembered by the identity of the files, which installers share by hard links.
Build inspect_in_place(const NativePackage& package, const ProbeCache& probe_cache) {
  const Contents& contents = package.contents;
  if (is_runtime_package(package.build.name)) {
    return inspect_contents(package.build, {contents.folder});
  }
  if (package.native_files().empty()) {
    return inspect_contents(package.build, contents);
  }
  std::string identity = package.build.to_json().dump();
  std::vector<Path> paths;
  for (const ContentFile& file : package.native_files()) {
    const Path& path = paths.emplace_back(contents.folder / file.path);
    identity += fmt::format("\n{} {}", file.path,
                            stamp_of(path, Links::followed).value_or(FileStamp()).inode);
  }
  const std::string question = "inspect " + Digest::of(identity).hex();
  if (const auto answer = probe_cache.recall(question)) {
    return Build::from_json(answer->view());
  }
  Build build = inspect_contents(package.build, contents);
  probe_cache.keep(question, build.to_json(), paths);
  return build;
}

bool is_editable(const Installed& package) {
  return unless_error([&] {
           const Json origin = read_json(package.info / "direct_url.json");
           return origin.view()["dir_info"]["editable"].boolean();
         })
      .value_or(false);
}

bool has_gpu_plugin(const Family& family, const std::vector<NativePackage>& all) {
  return std::ranges::any_of(all, [&](const NativePackage& other) {
    return other.build.uses_cuda() && includes(family.gpu_plugins, other.build.name);
  });
}

/// Where a set of packages is to run.
struct Surroundings {
  std::vector<Host> hosts;
  MarkerEnvironment markers;
  Provides provides;
  std::optional<SystemSearch> search;
  Device device = Device::automatic;

  bool wants_gpu() const {
    return device != Device::cpu &&
           std::ranges::any_of(hosts, [](const Host& host) { return !host.gpus.empty(); });
  }
};

/// A framework's CUDA build is held to the GPU whenever the host has one.
Examined judge_alone(const NativePackage& package, const std::vector<NativePackage>& all,
                     const Surroundings& around) {
  const Build& build = package.build;
  const Family* family = family_of(build.name);
  const bool through_plugin = family != nullptr && has_gpu_plugin(*family, all);
  const bool strict = is_held_strictly(build.name, false, false);
  const bool is_for_gpu = around.wants_gpu() && family != nullptr && build.uses_cuda();
  Examined examined{
      build, family != nullptr, !is_passive(package) && !package.native_files().empty(),
      around.wants_gpu() && (build.uses_cuda() || through_plugin) ? Device::gpu : Device::cpu};
  const Device device =
      is_for_gpu ? Device::gpu
                 : (strict && build.uses_cuda() && around.device != Device::cpu ? Device::automatic
                                                                                : Device::cpu);
  examined.judgement = judge_all(with_supplied(build, around.provides, {}), around.hosts, device,
                                 strict ? std::set<Cause>() : to_set(lenient_causes));
  if (around.wants_gpu() && !through_plugin) {
    note_idle_gpu(build, examined.judgement);
  }
  return examined;
}

/// Whether the judge, or the linker, has said as much of that package already.
bool is_said(const Mismatch& mismatch, const Judgement& judgement,
             const std::vector<Mismatch>& earlier) {
  const auto says_it = [&](const Finding& finding) {
    const std::string stem = LibraryName::parse(mismatch.library).stem;
    return finding.effect == Verdict::fails &&
           (includes(finding.missing, mismatch.library) ||
            (finding.cause == Cause::glibcxx && stem == "stdc++") ||
            (finding.cause == Cause::glibc && (stem == "c" || stem == "m")));
  };
  return std::ranges::any_of(judgement.findings, says_it) ||
         std::ranges::any_of(earlier, [&](const Mismatch& other) {
           return other.is_fatal && other.package == mismatch.package && other.need &&
                  mismatch.need && other.need->name == mismatch.need->name;
         });
}

/// Of `packages`, the first `count` are judged, and the others only supply them.
Examination judge_together(const std::vector<NativePackage>& packages, std::size_t count,
                           const Surroundings& around) {
  std::vector<const NativePackage*> subjects = addresses_in(packages);
  subjects.resize(count);
  Linker linker(packages, around.search, around.wants_gpu());
  std::vector<Mismatch> mismatches = linker.link(subjects);
  Examination examination;
  for (const NativePackage* package : subjects) {
    examination.packages.push_back(judge_alone(*package, packages, around));
    extend(mismatches, version_mismatches(*package, linker.files(), around.markers));
    extend(mismatches, label_mismatches(*package, linker.files(), around.markers));
  }
  for (Mismatch& mismatch : mismatches) {
    Judgement& judgement =
        find_by(examination.packages, mismatch.package, [](const Examined& each) {
          return each.build.name;
        })->judgement;
    if (!is_said(mismatch, judgement, examination.mismatches)) {
      std::erase_if(judgement.findings, [&](const Finding& note) {
        return note.effect == Verdict::works && note.missing == Strings{mismatch.library};
      });
      judgement.findings.push_back(mismatch.finding());
      std::ranges::stable_sort(judgement.findings, std::greater(), &Finding::effect);
    }
    examination.mismatches.push_back(std::move(mismatch));
  }
  return examination;
}

}  // namespace

void note_idle_gpu(const Build& build, Judgement& judgement) {
  if (const Family* family = family_of(build.name); family != nullptr && !build.uses_cuda()) {
    judgement.findings.push_back(
        {Cause::no_gpu, Verdict::works,
         fmt::format("built without CUDA, so the GPU sits idle; a CUDA build of {} would use it",
                     family->gpu.empty() ? build.name : family->gpu)});
  }
}

bool Examined::cannot_load() const {
  return judgement.verdict() == Verdict::fails || (smoke && smoke->cannot_load);
}

Strings Examination::broken() const {
  return mapped(filtered(packages, std::mem_fn(&Examined::cannot_load)),
                [](const Examined& each) { return each.build.name; });
}

Examination examine(const Environment& environment, const std::vector<Host>& hosts, bool is_local,
                    const ProbeCache& probe_cache) {
  const std::vector<Installed>& own = environment.installed();
  std::vector<NativePackage> packages = mapped(
      environment.importable(), [](const Installed* each) { return NativePackage::of(*each); });
  std::map<std::size_t, Finding> unreadable;
  for (std::size_t index = 0; index < own.size(); ++index) {
    NativePackage& package = packages[index];
    try {
      package.build = own[index].receipt ? package.build : inspect_in_place(package, probe_cache);
      package.read_needs();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::usage) {
        throw error.within(package.build.title());
      }
      unreadable[index] = {Cause::platform, Verdict::fails, error.what(), "install it again"};
    }
  }
  Examination examination = judge_together(
      packages, own.size(),
      {hosts, environment.python().markers, environment.provides(),
       is_local ? std::optional(SystemSearch::of(environment.python())) : std::nullopt});
  for (std::size_t index = 0; index < own.size(); ++index) {
    Examined& examined = examination.packages[index];
    examined.problems = dependency_problems(own[index], environment);
    examined.unmet = examined.problems.empty() ? std::vector<Requirement>()
                                               : unmet_requirements(own[index], environment);
    if (is_editable(own[index])) {
      examined.judgement.findings.push_back(
          {Cause::link, Verdict::works,
           "it is editable, so the files of its checkout were not examined"});
    }
    if (const auto finding = lookup(unreadable, index)) {
      examined.judgement.findings.insert(examined.judgement.findings.begin(), *finding);
    }
  }
  return examination;
}

Examination examine(const Plan& plan, Device device) {
  std::vector<NativePackage> packages;
  for (const auto& [key, candidate] : plan.outcome()) {
    if (candidate->build.kind == ArtifactKind::wheel) {
      packages.emplace_back(NativePackage::planned(*candidate)).read_needs();
    }
  }
  Surroundings around{plan.env.hosts, plan.env.markers, plan.env.provides, std::nullopt, device};
  for (const Step& step : plan.steps) {
    around.provides.borrowed[step.candidate->build.name] = to_set(keys_in(step.borrowed));
  }
  return judge_together(packages, packages.size(), around);
}

void smoke_test_all(Examination& examination, const Environment& environment, const Host& host,
                    const std::function<bool(const std::string&)>& is_wanted, Reporter& reporter) {
  std::vector<Installed> subjects;
  std::vector<Examined*> owners;
  for (std::size_t index = 0; index < examination.packages.size(); ++index) {
    Examined& examined = examination.packages[index];
    if ((examined.is_framework || ((examined.is_native || !examined.unmet.empty()) &&
                                   is_smoke_tested(examined.build.name, true))) &&
        is_wanted(examined.build.name)) {
      Installed& subject = subjects.emplace_back(environment.installed()[index]);
      subject.receipt = subject.receipt.value_or(Receipt{.build = examined.build});
      subject.receipt->device = examined.device;
      owners.push_back(&examined);
    }
  }
  SmokeResults results =
      smoke_test_each(addresses_in(subjects), {environment, host}, AfterFailure::go_on, reporter);
  for (std::size_t index = 0; index < owners.size(); ++index) {
    owners[index]->smoke = std::move(results[index]);
  }
}

}  // namespace tfget::inline verify
