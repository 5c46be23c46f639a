#include "registry/choose/select.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "registry/choose/built_from.hpp"
#include "registry/choose/family.hpp"
#include "registry/choose/flavour.hpp"
#include "registry/choose/project_source.hpp"
#include "registry/choose/ranking.hpp"
#include "registry/inspect/library_facts.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline choose {
namespace {

/// By one of pip's options such as --no-binary, whose `:all:` yields to a name in its opposite.
bool is_named_in(const std::set<std::string>& option, const std::set<std::string>& opposite,
                 const std::string& project) {
  return option.contains(project) || (option.contains(":all:") && !opposite.contains(project));
}

bool has_gpu(const std::vector<Host>& hosts) {
  return std::ranges::any_of(hosts, [](const Host& host) { return !host.gpus.empty(); });
}

std::string with_article(ArtifactKind kind) {
  return fmt::format("{} {}", kind == ArtifactKind::interpreter ? "an" : "a", to_string(kind));
}

bool surely_lacks_gpu(const Host& host) {
  return host.gpus.empty() && !host.unknown.contains("gpus");
}

bool suits_platform(const Build& build, const Host& host) {
  return std::ranges::any_of(build.tag.platforms, [&](const std::string& tag) {
    const Platform platform = Platform::parse(tag);
    return platform.os == host.os && platform.arch == host.arch;
  });
}

bool suits_python(const Build& build, const Host& host) {
  return !host.python || python_distance(build.tag, {*host.python, host.python_abi});
}

/// Whether its flavours leave no GPU to want. Those of a dependency must be chosen for the GPU too.
bool keeps_to_the_cpu(const std::vector<CandidatePtr>& candidates, const Query& query) {
  const auto is_chosen = [&](const CandidatePtr& each) {
    return has_chosen_flavour(each->build, query);
  };
  const auto has_kinds = [](const CandidatePtr& each) { return each->variant || each->flavour(); };
  return (query.flavour && !query.flavour->cuda && std::ranges::any_of(candidates, is_chosen)) ||
         (!query.strict && std::ranges::none_of(candidates, has_kinds));
}

/// An extension of another package, such as one that links libtorch.so, gets its libraries from
/// that package. Whether it does is known only once the dependencies have been read.
bool dependencies_may_supply(const Build& build, const Judgement& judgement, bool has_company) {
  const bool depends_on_mkl = std::ranges::any_of(build.requires_dist, [](const std::string& text) {
    return text.starts_with("mkl") || text.starts_with("intel");
  });
  const auto may_be_supplied = [&](const std::string& name) {
    const LibraryGroup group = LibraryName::parse(name).group;
    return (group == LibraryGroup::other &&
            (has_company || !build.requires_dist.empty() || provider_rule(name).plugin)) ||
           (group == LibraryGroup::mkl && depends_on_mkl);
  };
  return std::ranges::any_of(judgement.findings, [&](const Finding& finding) {
    return std::ranges::any_of(finding.missing, may_be_supplied);
  });
}

/// `build` is the candidate's, without the needs that are met.
Judgement judge_candidate(const Candidate& candidate, const Build& build, const Query& query,
                          const Policy& policy, const std::vector<Host>& hosts, Device device) {
  std::set<Cause> ignored = policy.ignored;
  if (!query.strict) {
    ignored.insert(lenient_causes.begin(), lenient_causes.end());
  }
  const bool unread = candidate.knowledge == Knowledge::name;
  Judgement judgement = judge_all(build, hosts, unread ? Device::cpu : device, ignored);
  if (unread && device == Device::gpu && !ignored.contains(Cause::no_gpu) &&
      std::ranges::any_of(hosts, surely_lacks_gpu)) {
    judgement.findings.insert(
        judgement.findings.begin(),
        {Cause::no_gpu, Verdict::fails, "a GPU is wanted, and this host has none that CUDA can use",
         "`tfget host` shows what was found"});
  }
  if (query.dependencies_may_supply &&
      dependencies_may_supply(build, judgement, query.has_company)) {
    ignored.insert(Cause::library);
    return judge_all(build, hosts, device, ignored);
  }
  return judgement;
}

/// A host's copy of a library may be wrong for the build, or, as cuDNN can be, for the GPU.
bool may_blame_a_copy(const Finding& finding) {
  return finding.effect == Verdict::fails &&
         (finding.cause == Cause::library_version || finding.cause == Cause::gpu_arch);
}

/// The runtime libraries that some host lacks, or has at a version that will not do.
Strings lacking_libraries(const Build& build, const Judgement& judgement,
                          const std::vector<Host>& hosts, Device device) {
  const Strings needs = runtime_needs(build);
  const auto is_lacking = [&](const std::string& library) {
    const auto names_it = [&](const Finding& finding) {
      return finding.effect == Verdict::fails && includes(finding.missing, library);
    };
    const auto is_refused_alone = [&] {
      Strings others = needs;
      std::erase(others, library);
      return std::ranges::any_of(judge_all(with_brought(build, others), hosts, device, {}).findings,
                                 may_blame_a_copy);
    };
    return std::ranges::any_of(judgement.findings, names_it) ||
           (std::ranges::any_of(judgement.findings, may_blame_a_copy) && is_refused_alone());
  };
  return filtered(needs, is_lacking);
}

/// Takes a runtime as brought, if that is all that stands in the build's way and it can be had.
void count_on_runtime(Judged& judged, const Build& build, const Query& query, const Policy& policy,
                      const std::vector<Host>& hosts, Device device) {
  const auto is_mendable = [](const Finding& finding) {
    return finding.effect != Verdict::fails || finding.cause == Cause::library ||
           may_blame_a_copy(finding);
  };
  if (!std::ranges::all_of(judged.judgement.findings, is_mendable) ||
      judge_candidate(*judged.candidate, with_brought(build, runtime_needs(build)), query, policy,
                      hosts, device)
              .verdict() == Verdict::fails) {
    return;
  }
  Strings lacking = lacking_libraries(build, judged.judgement, hosts, device);
  Judgement mended = judge_candidate(*judged.candidate, with_brought(build, lacking), query, policy,
                                     hosts, device);
  if (mended.verdict() == Verdict::fails) {
    return;
  }
  const RuntimeCost cost =
      lookup(query.runtimes, runtime_key(build, lacking)).value_or(RuntimeCost{1});
  judged.reason = cost.refusal;
  if (cost.refusal.empty()) {
    judged = {judged.candidate, std::move(mended), {}, std::move(lacking), cost.bytes};
  }
}

/// Why a candidate is refused whatever the host is like; empty if it is not.
std::string policy_refusal(const Candidate& candidate, const Query& query, const Policy& policy) {
  const IndexFile& file = candidate.file;
  const Family* family = family_of(query.name);
  if (std::string why = query.excluded.against(candidate); !why.empty()) {
    return why;
  }
  if (!query.digest_prefix.empty() &&
      !(file.sha256 && file.sha256->hex().starts_with(query.digest_prefix))) {
    return "it is not the build that --build names";
  }
  if (!query.hashes.sha256.empty() && file.sha256 &&
      !has_digest_among(candidate, query.hashes.sha256)) {
    return "its digest is not among the requirement's hashes";
  }
  // A directory is the user's own, and a commit's name is a hash.
  const bool needs_no_hash =
      candidate.origin == Origin::installed ||
      (is_source_tree(candidate) && candidate.source->revision == candidate.source->commit);
  if (policy.require_hashes && query.hashes.empty() && !needs_no_hash) {
    return "the requirements are pinned by hash, and give none for this project";
  }
  // An index yanks releases, so a pin overrides it. A registry yanks one build among several of a
  // version.
  if (file.yanked && query.digest_prefix.empty() && (!query.exact || !candidate.is_of_index())) {
    return file.yanked->empty() ? "it was yanked" : "it was yanked: " + *file.yanked;
  }
  if (policy.require_signed && candidate.trust() != "signed") {
    return "it is not signed, and --require-signed was given";
  }
  if (policy.exclude_newer && file.uploaded > policy.exclude_newer) {
    return fmt::format("it was published on {}, after the cut-off of {}",
                       format_date(*file.uploaded), format_date(*policy.exclude_newer));
  }
  const auto& barring = candidate.is_sdist ? policy.only_binary : policy.no_binary;
  const auto& allowing = candidate.is_sdist ? policy.no_binary : policy.only_binary;
  if ((candidate.origin == Origin::index || (candidate.listed && candidate.is_sdist)) &&
      is_named_in(barring, allowing, query.name)) {
    return candidate.is_sdist ? "it is a source archive, and the requirements say --only-binary"
                              : "it is a wheel, and the requirements say --no-binary";
  }
  if (candidate.build.kind != query.kind) {
    return fmt::format("it is {}, not {}", with_article(candidate.build.kind),
                       with_article(query.kind));
  }
  if (candidate.is_sdist && candidate.origin != Origin::direct && is_never_built(query.name)) {
    return "it is a source archive, and tfget does not build this framework from source";
  }
  if (family != nullptr && query.name == family->cpu && candidate.build.uses_cuda()) {
    return fmt::format("it is a CUDA build, and {} was asked for", query.name);
  }
  return {};
}

/// Why it is not for this kind of machine, where the judge cannot say; empty if it may be.
std::string hardware_refusal(const Candidate& candidate, const Query& query, const Policy& policy,
                             const std::vector<Host>& hosts, Device device) {
  const bool is_listed = candidate.origin == Origin::index || candidate.origin == Origin::registry;
  if (!is_listed || !query.digest_prefix.empty()) {
    return {};
  }
  // A dependency may only carry another vendor's libraries, for whoever has that GPU.
  const bool must_use_gpu = (query.strict || candidate.flavour()) && has_gpu(hosts) &&
                            policy.device != Device::cpu && !query.names_flavour &&
                            !has_chosen_flavour(candidate.build, query);
  if (const std::string toolkit = must_use_gpu ? other_toolkit_of(candidate.build) : "";
      !toolkit.empty()) {
    return fmt::format("it is for {}, and this host's GPU is NVIDIA's", toolkit);
  }
  return candidate.variant && query.hashes.empty()
             ? variant_refusal(*candidate.variant, hosts, device)
             : "";
}

CandidatePtr by_name_alone(const CandidatePtr& candidate) {
  Candidate bare = revision_of(candidate);
  const Build& build = candidate->build;
  bare.build = {build.name, build.version, build.tag, build.requires_python, build.requires_dist};
  bare.build.kind = build.kind;
  bare.knowledge = Knowledge::name;
  return shared(std::move(bare));
}

template <class Test>
void refuse_if(Selection& selection, std::string_view reason, Test test) {
  const auto dropped = std::ranges::stable_partition(
      selection.ranked, [&](const Judged& judged) { return !test(*judged.candidate); });
  for (Judged& judged : dropped) {
    judged.reason = reason;
    selection.refused.push_back(std::move(judged));
  }
  selection.ranked.erase(dropped.begin(), dropped.end());
}

/// As in pip, pre-releases and yanked files are taken only where nothing else was made for the
/// host.
void keep_last_resorts_last(Selection& selection, const Query& query, const Policy& policy) {
  const auto any = [](const std::vector<Judged>& all, auto test) {
    return std::ranges::any_of(all, test);
  };
  const auto is_final = [](const Judged& judged) {
    return !judged.candidate->build.version.is_prerelease() && !judged.candidate->file.yanked &&
           !judged.is_foreign() && judged.reason.empty();
  };
  if (!policy.prereleases && !query.names_prerelease && query.digest_prefix.empty() &&
      (any(selection.ranked, is_final) || any(selection.refused, is_final))) {
    refuse_if(selection, "it is a pre-release, which needs --pre",
              [](const Candidate& candidate) { return candidate.build.version.is_prerelease(); });
  }
  if (any(selection.ranked, [](const Judged& judged) { return !judged.candidate->file.yanked; })) {
    refuse_if(selection, "it was yanked",
              [](const Candidate& candidate) { return candidate.file.yanked.has_value(); });
  }
}

}  // namespace

Device wanted_device(const std::vector<CandidatePtr>& candidates, const Query& query,
                     const Policy& policy, const std::vector<Host>& hosts) {
  const Family* family = family_of(query.name);
  if (policy.device == Device::cpu || keeps_to_the_cpu(candidates, query) ||
      (family != nullptr && query.name == family->cpu)) {
    return Device::cpu;
  }
  if (family != nullptr && !family->gpu.empty() &&
      (query.name == family->gpu || policy.device == Device::gpu)) {
    return Device::gpu;
  }
  // Where its makers have given up the GPU on a system, a newer Python is no reason to refuse.
  const Host& host = hosts.front();
  const bool has_ended =
      family != nullptr && !host.os.empty() && includes(family->for_a_gpu, host.os, &GpuAdvice::os);
  const bool offered = std::ranges::any_of(candidates, [&](const CandidatePtr& candidate) {
    const Build& build = candidate->build;
    return build.name == query.name && !candidate->file.yanked && build.uses_cuda() &&
           suits_platform(build, host) &&
           (!has_ended || !candidate->is_of_index() || suits_python(build, host));
  });
  return offered && (policy.device == Device::gpu || has_gpu(hosts)) ? Device::gpu : Device::cpu;
}

Judged judge_one(const CandidatePtr& candidate, const Query& query, const Policy& policy,
                 const std::vector<Host>& hosts, const Provides& provides, Device device) {
  const Build build =
      candidate->origin == Origin::installed
          ? with_supplied(candidate->build, provides, query.extras)
          : with_provided(with_brought(candidate->build, query.borrowed), provides, query.extras);
  Judged judged{candidate, judge_candidate(*candidate, build, query, policy, hosts, device),
                policy_refusal(*candidate, query, policy)};
  if (judged.reason.empty()) {
    judged.reason = hardware_refusal(*candidate, query, policy, hosts, device);
  }
  if (policy.runtimes && judged.reason.empty() && judged.judgement.verdict() == Verdict::fails) {
    count_on_runtime(judged, build, query, policy, hosts, device);
  }
  return judged;
}

std::set<Version> compiled_versions(const std::vector<CandidatePtr>& candidates) {
  // What an sdist has given here is no wheel that its makers offer.
  const auto binaries = filtered(candidates, [](const CandidatePtr& candidate) {
    return !candidate->is_sdist && !candidate->build.tag.is_pure();
  });
  const bool has_flavours = std::ranges::any_of(
      binaries, [](const CandidatePtr& candidate) { return candidate->flavour().has_value(); });
  std::set<Version> versions;
  for (const CandidatePtr& candidate : candidates) {
    if (candidate->is_sdist ? has_flavours || (!binaries.empty() && candidate->compiles_extension())
                            : !candidate->build.tag.is_pure()) {
      versions.insert(candidate->build.version);
    }
  }
  // A release with no wheel at all is taken to be like the next one that has any.
  std::map<Version, bool> has_pure_wheel;
  for (const CandidatePtr& candidate : candidates) {
    if (!candidate->is_sdist) {
      has_pure_wheel[candidate->build.version] |= candidate->build.tag.is_pure();
    }
  }
  for (const CandidatePtr& candidate : candidates) {
    if (const auto next = has_pure_wheel.lower_bound(candidate->build.version);
        next != has_pure_wheel.end() && !next->second) {
      versions.insert(candidate->build.version);
    }
  }
  return versions;
}

bool Judged::is_foreign() const {
  return std::ranges::any_of(judgement.findings, [](const Finding& finding) {
    return finding.effect == Verdict::fails &&
           (finding.cause == Cause::platform || finding.cause == Cause::python ||
            finding.cause == Cause::libc);
  });
}

bool Judged::was_read_in_vain() const {
  return candidate->origin == Origin::index && candidate->knowledge == Knowledge::read &&
         (!reason.empty() || std::ranges::any_of(judgement.findings, [](const Finding& finding) {
           return finding.effect == Verdict::fails && finding.cause != Cause::python;
         }));
}

bool is_held_strictly(const std::string& name, bool requested, bool from_registry) {
  return !is_runtime_package(name) &&
         (requested || from_registry || family_of(name) != nullptr || is_gpu_plugin(name));
}

Strings names_to_search(const std::string& name, Device device) {
  const Family* family = family_of(name);
  if (family == nullptr || family->plain.empty()) {
    return {name};
  }
  Strings names{name};
  if (name == family->gpu && device == Device::cpu) {
    names = {family->plain, family->cpu};
  } else if (name == family->cpu || (name == family->gpu && family->plain_may_use_cuda)) {
    names.push_back(family->plain);
  } else if (name == family->plain && device == Device::gpu && !family->gpu.empty()) {
    names = {family->gpu, family->plain_may_use_cuda ? name : ""};
  }
  std::erase(names, "");
  return names;
}

Judgement judge_all(const Build& build, const std::vector<Host>& hosts, Device device,
                    const std::set<Cause>& ignored) {
  Judgement all;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    // In a mixed cluster, a node without a GPU has only to import the build.
    Judgement one = judge(
        build, hosts[i],
        device == Device::gpu && hosts[i].gpus.empty() && has_gpu(hosts) ? Device::cpu : device);
    for (Finding& finding : one.findings) {
      if (ignored.contains(finding.cause)) {
        finding.effect = Verdict::works;
      }
      if (hosts.size() > 1) {
        finding.message = fmt::format("on {}, {}", host_label(hosts, i), finding.message);
      }
      all.findings.push_back(std::move(finding));
    }
    if (i == 0) {
      all.usable_gpus = std::move(one.usable_gpus);
    }
  }
  std::ranges::stable_sort(all.findings, std::greater(), &Finding::effect);
  return all;
}

Selection select(const std::vector<CandidatePtr>& candidates, const Query& query,
                 const Policy& policy, const std::vector<Host>& hosts, const Provides& provides) {
  Selection selection{wanted_device(candidates, query, policy, hosts)};
  std::vector<const Candidate*> misses;
  for (const CandidatePtr& listed : candidates) {
    Judged judged = judge_one(listed, query, policy, hosts, provides, selection.device);
    if (listed->knowledge == Knowledge::series && query.names_release && !judged.would_do()) {
      judged = judge_one(by_name_alone(listed), query, policy, hosts, provides, selection.device);
    }
    if (judged.was_read_in_vain() && !listed->file.reading) {
      misses.push_back(listed.get());
    }
    (judged.would_do() ? selection.ranked : selection.refused).push_back(std::move(judged));
  }
  keep_last_resorts_last(selection, query, policy);
  const auto large = std::ranges::count(misses, false, &Candidate::is_small);
  if (misses.size() >= most_misses || std::cmp_greater_equal(large, most_large_misses)) {
    refuse_if(selection,
              fmt::format("it was not tried: {} other builds were downloaded and did not fit; name "
                          "a version to try it",
                          misses.size()),
              [](const Candidate& candidate) { return candidate.knowledge != Knowledge::read; });
  }
  const std::set<Version> compiled = is_named_in(policy.no_binary, policy.only_binary, query.name)
                                         ? std::set<Version>()
                                         : compiled_versions(candidates);
  refuse_if(selection, "it would have to be compiled", [&](const Candidate& candidate) {
    return !policy.may_compile && candidate.is_sdist && !candidate.unpacked &&
           (candidate.compiles_extension() || compiled.contains(candidate.build.version));
  });
  rank(selection, query, hosts.front(), misses, compiled);
  std::ranges::stable_sort(
      selection.refused, std::greater(),
      [](const Judged& judged) -> const Version& { return judged.candidate->build.version; });
  return selection;
}

std::vector<Interpreter> described_pythons(const Host& host) {
  if (!host.interpreters.empty() && host.python == host.interpreters.front().version) {
    return host.interpreters;
  }
  return host.python ? std::vector<Interpreter>{{.version = *host.python, .abi = host.python_abi}}
                     : std::vector<Interpreter>();
}

const Judged* closest_among(const std::vector<Judged>& refused, Device device) {
  const auto closest = std::ranges::min_element(refused, {}, [&](const Judged& judged) {
    const auto& findings = judged.judgement.findings;
    const bool is_for_another_system = std::ranges::any_of(findings, [](const Finding& finding) {
      return finding.effect == Verdict::fails && finding.cause == Cause::platform;
    });
    const Candidate& candidate = *judged.candidate;
    const bool is_for_cpu = device == Device::gpu && candidate.knowledge != Knowledge::name &&
                            !candidate.build.uses_cuda();
    return std::tuple(is_for_another_system, candidate.is_sdist, is_for_cpu, judged.is_foreign(),
                      std::ranges::count(findings, Verdict::fails, &Finding::effect) +
                          (judged.reason.empty() ? 0 : 1),
                      !candidate.file.yanked);
  });
  return closest != refused.end() ? &*closest : nullptr;
}

std::string obstacle_of(const Judged& refused) {
  // A library can be installed, so what takes another build is said first.
  const auto gravest =
      std::ranges::min_element(refused.judgement.findings, {}, [](const Finding& finding) {
        return std::pair(finding.effect != Verdict::fails, finding.cause == Cause::library);
      });
  return refused.judgement.verdict() == Verdict::fails &&
                 (refused.reason.empty() || gravest->cause != Cause::library)
             ? gravest->message
             : refused.reason;
}

}  // namespace tfget::inline choose
