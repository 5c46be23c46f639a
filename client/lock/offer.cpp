#include "client/lock/offer.hpp"

#include <algorithm>

#include "client/conda/frameworks.hpp"
#include "registry/choose/family.hpp"
#include "registry/choose/siblings.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline lock {
namespace {

void expect_installable(const LockedPackage& package) {
  if (!package.unsupported.empty()) {
    throw Error(ErrorKind::usage,
                fmt::format("{} is locked as {}, which tfget cannot install", package.name,
                            package.unsupported),
                "lock a wheel or a Git checkout of it instead");
  }
  if (!package.is_tree() && (package.files.empty() || (!package.version && !package.source))) {
    fail(ErrorKind::usage, "the entry for {} has no {}", package.name,
         package.files.empty() ? "file" : "version");
  }
}

CandidatePtr candidate_of(const LockedPackage& package, const LockedFile& file) {
  const auto wheel = WheelName::try_parse(file.filename);
  if (!wheel && package.is_direct) {
    return shared(candidate_from(package.source.value_or(ProjectSource{.url = file.url.str()}),
                                 package.name, package.version, as_locked(file, {}, {}).file));
  }
  Candidate candidate =
      as_locked(file, package.is_direct ? Origin::direct : Origin::index,
                {.name = package.name,
                 .version = wheel ? wheel->version : package.version.value(),
                 .tag = wheel ? wheel->tag : Tag{{"py2", "py3"}, {"none"}, {"any"}}});
  candidate.is_sdist = !wheel;
  candidate.build_tag = wheel ? wheel->build : "";
  return shared(std::move(candidate));
}

std::vector<CandidatePtr> runtimes_of(const Lock& lock, const LockedHost& host) {
  std::vector<CandidatePtr> runtimes;
  for (const Digest& digest : host.with) {
    const LockedArtifact& artifact = lock.artifacts.at(digest);
    if (artifact.kind != to_string(ArtifactKind::runtime)) {
      continue;
    }
    if (!artifact.needs || !artifact.name.starts_with(runtime_prefix)) {
      fail(ErrorKind::usage, "the runtime {} lacks its `needs`, or a name that starts with {}",
           artifact.name, runtime_prefix);
    }
    Build build = *artifact.needs;
    build.kind = ArtifactKind::runtime;
    const Origin found = artifact.is_vendors ? Origin::vendor : Origin::conda;
    runtimes.push_back(shared(
        as_locked(artifact.file.value(), artifact.is_direct ? Origin::direct : found, build)));
  }
  return runtimes;
}

/// Of the siblings that a lock has under one family, the one that covers the others.
std::string sibling_to_keep(const std::vector<LockedPackage>& packages, const std::string& key,
                            Device device) {
  Strings names = sibling_names(key);
  std::erase_if(names, [&](const std::string& name) {
    return family_key(name) != key || !includes(packages, name, &LockedPackage::name);
  });
  std::string fullest = fullest_of(names, device);
  if (fullest.empty()) {
    const std::string cover = cover_of(names, device);
    throw Error(ErrorKind::no_fit,
                fmt::format("it has {}, which install the same files, and none offers all that "
                            "the others do",
                            join(names, " and ")),
                cover.empty() ? "lock again with only one of them"
                              : fmt::format("lock again with {}, which does", cover));
  }
  return fullest;
}

/// Projects that install the same files cannot both go in.
void drop_rivals(std::vector<LockedPackage>& packages, Device device, Strings& warnings) {
  if (const auto twice = std::ranges::adjacent_find(packages, {}, &LockedPackage::name);
      twice != packages.end()) {
    fail(ErrorKind::usage, "it has two entries for {} whose markers both match this environment",
         twice->name);
  }
  std::map<std::string, std::string> kept;
  for (const LockedPackage& package : packages) {
    const std::string key = family_key(package.name);
    kept[key] = kept.contains(key) ? sibling_to_keep(packages, key, device) : package.name;
  }
  std::erase_if(packages, [&](const LockedPackage& package) {
    const std::string& name = kept.at(family_key(package.name));
    if (name != package.name) {
      warnings.push_back(
          fmt::format("{} is left out: it installs the same files as {}", package.name, name));
    }
    return name != package.name;
  });
  std::ranges::stable_partition(packages, [&](const LockedPackage& package) {
    const Family* family = family_of(package.name);
    return family != nullptr && (package.name == family->gpu) != (device == Device::cpu);
  });
}

Device device_for(const std::string& name, const LockedHost* host, Device asked) {
  if (host == nullptr || asked == Device::cpu || (asked == Device::gpu && host->gpu.empty())) {
    return asked;
  }
  return host->gpu.contains(name) ? Device::gpu : Device::cpu;
}

void add_pick(const Lock& lock, const LockedPackage& package, const Policy& policy,
              LockedOffer& offer) {
  expect_installable(package);
  const TargetEnv& env = *offer.env;
  std::vector<CandidatePtr> files =
      mapped(package.files, [&](const LockedFile& file) { return candidate_of(package, file); });
  if (package.is_tree()) {
    files = {shared(candidate_from(package.source.value(), package.name, package.version))};
  }
  const auto choose = [&](const std::vector<CandidatePtr>& among, bool strict, Device device) {
    Selection selection = select(among, {.name = package.name, .strict = strict},
                                 {.device = device,
                                  .ignored = policy.ignored,
                                  .prereleases = true,
                                  .runtimes = policy.runtimes},
                                 env.hosts, env.provides);
    if (selection.ranked.empty()) {
      if (offer.refusals.refused.empty() || selection.device == Device::gpu) {
        offer.refusals.device = selection.device;
      }
      extend(offer.refusals.refused, std::move(selection.refused));
    }
    return selection.ranked;
  };
  const auto by_tag = choose(files, false, Device::cpu);
  if (by_tag.empty()) {
    return;
  }
  LockedPick pick{by_tag.front().candidate,
                  offer.host != nullptr ? offer.host->requested.contains(package.name)
                                        : family_of(package.name) != nullptr,
                  device_for(package.name, offer.host, policy.device), by_tag.front()};
  const auto& sha256 = pick.candidate->file.sha256;
  if (!sha256) {
    fail(ErrorKind::usage, "it gives no sha256 for {}, by which tfget finds a locked file",
         pick.candidate->file.filename);
  }
  if (const auto artifact = lock.artifacts.find(*sha256);
      artifact != lock.artifacts.end() && artifact->second.needs) {
    Candidate described = *pick.candidate;
    described.learn(*artifact->second.needs);
    const auto by_needs = choose(
        {shared(std::move(described))},
        is_held_strictly(package.name, pick.requested, pick.device == Device::gpu), pick.device);
    pick.judged = by_needs.empty() ? pick.judged : by_needs.front();
  }
  offer.picks.push_back(std::move(pick));
}

LockedOffer offer_of(const Lock& lock, const LockParts& parts, const Policy& policy,
                     const TargetEnv& env, const LockedHost* host) {
  LockedOffer offer{&env, host};
  std::vector<LockedPackage> packages = packages_for(lock, env.markers, parts, host);
  drop_rivals(packages, policy.device, offer.warnings);
  for (const LockedPackage& package : packages) {
    add_pick(lock, package, policy, offer);
  }
  std::ranges::stable_partition(offer.picks, &LockedPick::requested);
  if (host != nullptr && policy.runtimes) {
    offer.runtimes = runtimes_of(lock, *host);
  }
  for (const auto& [key, held] : env.installed) {
    const std::string& name = held->build.name;
    if (host != nullptr && held->file.sha256 && host->interpreter.contains(*held->file.sha256) &&
        is_smoke_tested(name, host->requested.contains(name))) {
      offer.from_conda.push_back(
          {held, host->requested.contains(name), device_for(name, host, policy.device)});
    }
  }
  return offer;
}

/// A lock states the needs of all its files.
SortKey key_of(const LockedPick& pick) {
  const Build& build = pick.judged.candidate->build;
  return {.works = pick.judged.judgement.verdict() == Verdict::works,
          .version = build.version,
          .is_wheel = !pick.candidate->is_sdist,
          .isa_width = isa_width(build.isa),
          .spares_cuda = pick.device == Device::cpu && !build.uses_cuda(),
          .cuda = build.cuda,
          .usable_isa_width = isa_width(build.isa_usable),
          .libc = build.glibc};
}

bool is_for_gpu(const LockedHost* host) {
  return host != nullptr && !host->gpu.empty();
}

/// The first project that the two share and take differently decides, requested ones first.
bool is_better(const LockedOffer& offer, const LockedOffer& other) {
  const auto standing = [](const LockedOffer& each) {
    const bool lacks_wheel = std::ranges::any_of(each.refusals.refused, &Judged::is_foreign);
    const bool is_own =
        each.host != nullptr && each.host->hardware == hardware_of(each.env->hosts.front());
    return std::tuple(
        !each.refusals.refused.empty(), lacks_wheel, is_for_gpu(each.host),
        std::ranges::any_of(each.picks,
                            [](const LockedPick& pick) { return !pick.judged.runtime.empty(); }),
        !is_own,
        each.host != nullptr ? 0 : std::ranges::count_if(each.picks, [](const LockedPick& pick) {
          return pick.candidate->is_sdist;
        }));
  };
  if (standing(offer) != standing(other) || offer.env != other.env) {
    return standing(offer) < standing(other);
  }
  const auto family = [](const LockedPick& pick) { return family_key(pick.candidate->build.name); };
  for (const LockedPick& pick : offer.picks) {
    const auto rival = std::ranges::find(other.picks, family(pick), family);
    if (rival != other.picks.end() && key_of(pick) != key_of(*rival)) {
      return key_of(pick) > key_of(*rival);
    }
  }
  return offer.runtimes.size() < other.runtimes.size();
}

/// `is_better` is not a strict order where offers hold different projects, so no library sort will
/// do.
std::vector<LockedOffer> best_first(std::vector<LockedOffer> offers) {
  for (auto next = offers.begin(); next != offers.end(); ++next) {
    auto best = next;
    for (auto other = next + 1; other != offers.end(); ++other) {
      best = is_better(*other, *best) ? other : best;
    }
    std::rotate(next, best, best + 1);
  }
  return offers;
}

/// A host whose framework is from conda serves only an environment that has that framework, and no
/// other host serves one that is about to get it.
bool agrees_on_conda(const Lock& lock, const LockedHost& host, const TargetEnv& env) {
  const auto frameworks = filtered(host.interpreter, [&](const Digest& part) {
    return framework_in(lock.artifacts.at(part).name) != nullptr;
  });
  return frameworks.empty()
             ? env.conda.projects.empty()
             : std::ranges::all_of(frameworks, [&](const Digest& part) {
                 return includes(env.installed, std::optional(part),
                                 [](const auto& held) { return held.second->file.sha256; });
               });
}

/// Empty if none of the lock's hosts is for `env`. Another tool's lock has one, which is null.
std::vector<const LockedHost*> hosts_for(const Lock& lock, const Policy& policy,
                                         const TargetEnv& env) {
  auto hosts = hosts_like(lock, env.markers);
  if (hosts.empty()) {
    return {nullptr};
  }
  const bool has_gpu =
      std::ranges::any_of(env.hosts, [](const Host& host) { return !host.gpus.empty(); });
  if ((policy.device == Device::gpu || (policy.device == Device::automatic && has_gpu)) &&
      std::ranges::any_of(hosts, is_for_gpu)) {
    std::erase_if(hosts, std::not_fn(is_for_gpu));
  }
  return filtered(hosts, [&](const LockedHost* host) { return agrees_on_conda(lock, *host, env); });
}

}  // namespace

std::string why_no_offer(const Lock& lock, const LockParts& parts, const Policy& policy,
                         const TargetEnv& env) {
  const std::string why = why_not_for(lock, env.markers, parts);
  return why.empty() && hosts_for(lock, policy, env).empty()
             ? "its framework is from conda, and comes only with the locked Python, in a new "
               "environment"
             : why;
}

Candidate as_locked(const LockedFile& file, Origin origin, Build build) {
  return {.origin = origin,
          .build = std::move(build),
          .file = {.filename = file.filename,
                   .url = file.url,
                   .sha256 = file.sha256,
                   .size = file.size,
                   .uploaded = file.uploaded,
                   .hashes = file.hashes},
          .index_gave_digest = true};
}

std::string hardware_of(const Host& host) {
  std::set<std::string> gpus;
  for (const Gpu& gpu : host.gpus) {
    gpus.insert(gpu.cc ? gpu.cc->str() : gpu.name);
  }
  return Digest::of(
             Json::object({{"isa", host.isa}, {"libc", host.libc}, {"gpus", gpus}}).canonical())
      .short_hex();
}

std::vector<LockedOffer> offers_of(const Lock& lock, const LockParts& parts, const Policy& policy,
                                   const std::vector<TargetEnv>& envs) {
  std::vector<LockedOffer> offers;
  std::map<std::string, Strings> mismatches;
  for (const TargetEnv& env : envs) {
    if (const std::string why = why_no_offer(lock, parts, policy, env); !why.empty()) {
      mismatches[why].push_back(env.markers.at("python_full_version"));
      continue;
    }
    for (const LockedHost* host : hosts_for(lock, policy, env)) {
      offers.push_back(offer_of(lock, parts, policy, env, host));
    }
  }
  if (offers.empty()) {
    const MarkerEnvironment& markers = envs.front().markers;
    Strings details;
    for (const auto& [why, pythons] : mismatches) {
      details.push_back(fmt::format("with Python {}: {}", join(pythons, ", "), why));
    }
    throw Error(ErrorKind::no_fit,
                fmt::format("it was not made for this host, which is {} on {}",
                            markers.at("sys_platform"), markers.at("platform_machine")),
                "use a Python that it names, or lock again with this host among the --host files",
                details);
  }
  return best_first(std::move(offers));
}

}  // namespace tfget::inline lock
