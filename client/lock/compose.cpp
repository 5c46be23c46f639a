#include "client/lock/compose.hpp"

#include <algorithm>
#include <ranges>

#include "client/conda/frameworks.hpp"
#include "client/lock/offer.hpp"
#include "registry/read/registry_reader.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline lock {
namespace {

/// Only wheels and source archives go in the standard part. What is kept comes from conda, with the
/// host's interpreter.
bool is_standard(const Step& step) {
  return step.candidate->build.kind == ArtifactKind::wheel && !step.is_kept();
}

LockedFile file_of(const Candidate& candidate) {
  const IndexFile& file = candidate.file;
  if (candidate.origin == Origin::direct && !candidate.source &&
      candidate.build.kind == ArtifactKind::wheel && file.url.filename() != file.filename) {
    throw Error(ErrorKind::usage,
                fmt::format("{} cannot be locked: a lock must name the wheel itself, {}",
                            file.url.shown(), file.filename),
                "unpack or rename it, or publish it to a registry");
  }
  // A download tells a size that an index may not list, and the lock must not depend on the cache.
  return {file.filename, file.url, file.sha256,
          candidate.origin == Origin::index ? candidate.id()->file.size : file.size, file.uploaded};
}

/// Without the libraries that the plan brings or that are optional, which no host is judged by.
Build needs_of(const Step& step, const Provides& provides) {
  Build build = with_supplied(step.candidate->build, provides, step.extras);
  std::erase_if(build.libraries, std::not_fn(&LibraryNeed::from_host));
  std::erase_if(build.provides, [&](const std::string& name) {
    return is_standard(step) && !name.starts_with("libstdc++");
  });
  return build;
}

LockedArtifact artifact_of(const Step& step, const Provides& provides) {
  const Candidate& candidate = *step.candidate;
  LockedArtifact artifact{
      .kind = candidate.is_sdist ? "sdist" : std::string(to_string(candidate.build.kind)),
      .name = candidate.build.name,
      .version = candidate.build.version,
      .sha256 = candidate.file.sha256.value(),
      .file = file_of(candidate),
      .is_direct = candidate.origin == Origin::direct,
      .is_vendors = candidate.origin == Origin::vendor};
  if (!candidate.is_sdist) {
    artifact.needs = needs_of(step, provides);
  }
  if (candidate.listed && candidate.registry != nullptr) {
    artifact.signer = {candidate.listed->listing.publisher,
                       candidate.listed->signed_statement.signer().id(),
                       candidate.registry->address().url, candidate.registry->root(),
                       candidate.listed->statement().manifest.sha256};
  }
  return artifact;
}

Judged judged_on(const Step& step, const Provides& provides, const HostPlan& host) {
  return {step.candidate, judge_all(with_supplied(step.candidate->build, provides, step.extras),
                                    host.plan.env.hosts, Device::cpu, {})};
}

/// Of hosts with one marker, the first whose files can be loaded on the most.
const HostPlan* most_portable(const std::vector<const HostPlan*>& alike) {
  return *std::ranges::max_element(alike, {}, [&](const HostPlan* own) {
    const auto served = std::ranges::count_if(alike, [&](const HostPlan* other) {
      return other == own || std::ranges::none_of(own->plan.steps, [&](const Step& step) {
               return std::ranges::any_of(
                   judged_on(step, own->plan.env.provides, *other).judgement.findings,
                   [&](const Finding& finding) {
                     return finding.effect == Verdict::fails &&
                            (step.requested || !includes(lenient_causes, finding.cause));
                   });
             });
    });
    // Other installers can take nothing from conda.
    return std::pair(own->plan.env.conda.projects.empty(), served);
  });
}

/// One entry of `packages` as it grows.
struct Entry {
  std::vector<std::pair<const Step*, const HostPlan*>> uses;
  std::set<std::string> markers;

  const Candidate& first() const { return *uses.front().first->candidate; }

  /// Whether every installer would still pick each host's own file from it, by tags alone.
  bool can_take(const Step& step, const HostPlan& host) const {
    const Candidate& added = *step.candidate;
    const auto is_plain_wheel = [](const Candidate& candidate) {
      return !candidate.is_sdist && candidate.origin != Origin::direct;
    };
    return (is_source_tree(added) ? added.build.name == first().build.name
                                  : added.build.title() == first().build.title()) &&
           std::ranges::all_of(uses, [&](const auto& use) {
             const auto& [other, its_host] = use;
             return other->candidate->file.sha256 == added.file.sha256 ||
                    (is_plain_wheel(added) && is_plain_wheel(*other->candidate) &&
                     other->candidate->file.filename != added.file.filename &&
                     judged_on(step, {}, *its_host).is_foreign() &&
                     judged_on(*other, {}, host).is_foreign());
           });
  }
};

class Composer {
 public:
  explicit Composer(const std::vector<HostPlan>& plans) {
    for (const HostPlan& host : plans) {
      m_groups[marker_for(host.plan.env.markers)].push_back(&host);
      for (const Step& step : host.plan.steps | std::views::filter(std::not_fn(&Step::is_kept))) {
        if (!is_source_tree(*step.candidate)) {
          m_lock.artifacts.emplace(step.candidate->file.sha256.value(),
                                   artifact_of(step, host.plan.env.provides));
        }
      }
    }
  }

  Lock compose() && {
    std::optional<NumericVersion> oldest;
    for (const auto& [marker, alike] : m_groups) {
      m_lock.environments.push_back(marker);
      const HostPlan& standard = *most_portable(alike);
      const NumericVersion python = standard.plan.env.hosts.front().python.value().major_minor();
      oldest = std::min(oldest.value_or(python), python);
      for (const Step& step : standard.plan.steps | std::views::filter(is_standard)) {
        add_standard(step, standard, marker);
      }
      for (const HostPlan* host : alike) {
        add_host(*host, standard, marker);
      }
    }
    m_lock.requires_python = ">=" + oldest.value().str();
    list_packages();
    return std::move(m_lock);
  }

 private:
  void add_standard(const Step& step, const HostPlan& host, const std::string& marker) {
    auto entry = std::ranges::find_if(
        m_entries, [&](const Entry& other) { return other.can_take(step, host); });
    if (entry == m_entries.end()) {
      entry = m_entries.emplace(entry);
    }
    entry->uses.emplace_back(&step, &host);
    entry->markers.insert(marker);
  }

  /// Whether `step` could join the standard entry for `marker`, as a wheel for another C library or
  /// ABI can.
  bool add_beside(const Step& step, const HostPlan& host, const std::string& marker) {
    const auto entry = std::ranges::find_if(m_entries, [&](const Entry& other) {
      return other.markers.contains(marker) && other.can_take(step, host);
    });
    if (entry != m_entries.end()) {
      entry->uses.emplace_back(&step, &host);
    }
    return entry != m_entries.end();
  }

  void add_host(const HostPlan& host, const HostPlan& standard, const std::string& marker) {
    LockedHost locked{host.name, marker};
    for (const Step& step : standard.plan.steps | std::views::filter(is_standard)) {
      locked.without.insert(step.candidate->build.name);
    }
    for (const Step& step : host.plan.steps) {
      if (step.candidate->build.kind != ArtifactKind::wheel) {
        continue;
      }
      const std::string& name = step.candidate->build.name;
      if (step.requested) {
        locked.requested.insert(name);
      }
      if (step.device == Device::gpu) {
        locked.gpu.insert(name);
      }
      if (step.is_kept()) {
        continue;
      }
      if (&host == &standard || add_beside(step, host, marker)) {
        locked.without.erase(name);
      } else {
        locked.with.insert(step.candidate->file.sha256.value());
      }
    }
    if (!locked.with.empty() || !locked.without.empty()) {
      m_lock.warnings.push_back(fmt::format(
          "environment markers cannot tell {0} from {1}, so installers other than tfget will give "
          "{0} the files of {1}",
          host.name, standard.name));
    }
    add_runtimes(host, locked);
    add_interpreter(host, locked);
    m_lock.hosts.push_back(std::move(locked));
  }

  void add_runtimes(const HostPlan& host, LockedHost& locked) {
    Strings titles;
    for (const Step& step : host.plan.steps) {
      const Build& build = step.candidate->build;
      if (step.is_kept() && conda_framework(build.name) != nullptr) {
        titles.push_back(build.title() + " from conda");
      } else if (!step.is_kept() && !is_standard(step)) {
        locked.with.insert(step.candidate->file.sha256.value());
        titles.push_back(build.title());
      }
    }
    if (!titles.empty()) {
      m_lock.warnings.push_back(fmt::format("installers other than tfget will not give {} its {}",
                                            host.name, join(titles, " or ")));
    }
  }

  void add_interpreter(const HostPlan& host, LockedHost& locked) {
    for (const CandidatePtr& part : host.plan.env.interpreter.value_or(ManagedPython()).parts) {
      locked.interpreter.insert(part->file.sha256.value());
      m_lock.artifacts.emplace(*part->file.sha256, artifact_of({part}, {}));
    }
  }

  std::string marker_of(const Entry& entry) const {
    if (entry.markers.size() == m_groups.size()) {
      return {};
    }
    return entry.markers.size() == 1 ? *entry.markers.begin()
                                     : "(" + join(entry.markers, ") or (") + ")";
  }

  void list_packages() {
    std::set<Digest> added;
    for (const LockedHost& host : m_lock.hosts) {
      added.insert(host.with.begin(), host.with.end());
    }
    for (const Entry& entry : m_entries) {
      LockedPackage package{.name = entry.first().build.name,
                            .version = entry.first().build.version,
                            .marker = marker_of(entry),
                            .is_direct = entry.first().origin == Origin::direct};
      if (const auto& source = entry.first().source) {
        package.source = *source;
      }
      if (package.is_tree()) {
        package.version.reset();  // PEP 751 leaves it to the tree.
        m_lock.packages.push_back(std::move(package));
        continue;
      }
      for (const auto& [step, host] : entry.uses) {
        const LockedFile file = file_of(*step->candidate);
        if (!includes(package.files, file.sha256, &LockedFile::sha256)) {
          package.files.push_back(file);
        }
        if (!added.contains(*file.sha256)) {
          m_lock.artifacts.at(*file.sha256).file.reset();
        }
      }
      std::ranges::sort(package.files, {}, &LockedFile::filename);
      m_lock.packages.push_back(std::move(package));
    }
    std::ranges::sort(m_lock.packages, {}, [](const LockedPackage& package) {
      return std::tie(package.name, package.version, package.marker);
    });
  }

  Lock m_lock{.created_by = "tfget"};
  std::map<std::string, std::vector<const HostPlan*>> m_groups;
  std::vector<Entry> m_entries;
};

/// A host that kept an earlier pin could also run a newer host's better builds, and would take
/// them. Only such hosts are marked, so that other locks are the same whoever writes them.
void mark_outranked_hosts(const std::vector<HostPlan>& plans, Lock& lock) {
  for (const HostPlan& host : plans) {
    std::vector envs{host.plan.env};
    envs.front().provides.carried.clear();
    const LockedHost& best = *offers_of(lock, {}, {.runtimes = true}, envs).front().host;
    LockedHost& own = *std::ranges::find(lock.hosts, host.name, &LockedHost::name);
    if (best.with != own.with || best.without != own.without) {
      own.hardware = hardware_of(host.plan.env.hosts.front());
    }
  }
}

void warn_of_queries(const std::vector<HostPlan>& plans, Lock& lock) {
  for (const HostPlan& host : plans) {
    for (const Step& step : host.plan.steps) {
      if (const Url& url = step.candidate->file.url;
          step.candidate->origin == Origin::direct && !url.query.empty()) {
        lock.warnings.push_back(fmt::format(
            "{} is locked without the part after its `?`, which may hold a secret", url.shown()));
      }
    }
  }
}

}  // namespace

Lock compose_lock(std::vector<HostPlan> plans) {
  std::ranges::sort(plans, {}, &HostPlan::name);
  Lock lock = Composer(plans).compose();
  mark_outranked_hosts(plans, lock);
  warn_of_queries(plans, lock);
  return lock;
}

}  // namespace tfget::inline lock
