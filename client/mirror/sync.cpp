#include "client/mirror/sync.hpp"

#include <algorithm>

#include "client/interpreter/managed_python.hpp"
#include "client/sources/trees.hpp"
#include "registry/choose/built_from.hpp"
#include "registry/choose/project_source.hpp"
#include "schema/base/files.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline mirror {
namespace {

constexpr std::size_t parallel_downloads = 6;

/// The digest under which an index lists the file that a build is, or was built from.
Digest origin_of(const Statement& statement) {
  return claimed_archive(statement.build).value_or(statement.artifact.sha256);
}

/// Building twice gives other bytes, so a built wheel is known by its source and its tag.
bool is_same(const Statement& statement, const Candidate& candidate) {
  return candidate.file.sha256 == origin_of(statement) &&
         (!candidate.is_sdist || statement.build.tag == candidate.build.tag);
}

/// The files that no registry signed, each once.
std::vector<CandidatePtr> unsigned_among(const std::vector<CandidatePtr>& chosen) {
  std::vector<CandidatePtr> found;
  std::set<std::string> seen;
  for (const CandidatePtr& candidate : chosen) {
    const IndexFile& file = candidate->file;
    const std::string key = (file.sha256 ? file.sha256->hex() : file.url.str()) +
                            (candidate->is_sdist ? candidate->build.tag.str() : "");
    if (candidate->registry == nullptr && seen.insert(key).second) {
      found.push_back(candidate);
    }
  }
  return found;
}

/// What can be said of a file without downloading it.
Statement estimate(const Candidate& candidate, const Downloader& downloader, Fetcher& fetcher) {
  const IndexFile& file = candidate.file;
  const auto remote = file.size ? nullptr : fetcher.open(downloader.address_of(candidate));
  return {.filename = file.filename,
          .artifact = {file.sha256.value_or(Digest::of(file.url.str())),
                       remote ? remote->size() : file.size.value_or(0)},
          .build = candidate.build};
}

/// Fetches and reads a file, and leaves it and its manifest in `waiting`.
Statement describe(const CandidatePtr& chosen, Downloader& downloader, const Path& waiting) {
  const BlobId wheel = downloader.keep_original(chosen);
  const CandidatePtr candidate = downloader.acquire(chosen);
  const std::string& manifest = candidate->unpacked->manifest_text;
  Statement statement{candidate->file.filename, wheel, BlobId::of(manifest), candidate->build};
  write_file(waiting / statement.manifest.sha256.hex(), manifest, FileMode::plain,
             Durability::casual);
  if (Build& build = statement.build; candidate->is_sdist) {
    statement.filename = WheelName{build.name, build.version, "", build.tag}.str();
    build.evidence.push_back(
        {.fact = std::string(built_from_fact),
         .file = candidate->source ? candidate->source->str() : candidate->file.filename,
         .detail = candidate->file.sha256.value().hex()});
  }
  return statement;
}

/// What is to become of the administrator's tree.
struct OwnPlan {
  std::vector<OwnBuild> wanted;
  std::vector<OwnBuild> left_over;  ///< From earlier syncs, and still whole.
  std::vector<CandidatePtr> to_sign;
};

OwnPlan plan_own(std::vector<OwnBuild> earlier, const std::vector<CandidatePtr>& chosen,
                 const TreeCopy& copy) {
  // What it lists it must hold, or a reader would choose a build that is not there.
  std::erase_if(earlier, [&](const OwnBuild& build) {
    return !std::ranges::all_of(blobs_of(build.statement),
                                [&](const BlobId& blob) { return copy.holds(blob); });
  });
  OwnPlan plan;
  for (const CandidatePtr& candidate : chosen) {
    const auto same = std::ranges::find_if(
        earlier, [&](const OwnBuild& build) { return is_same(build.statement, *candidate); });
    if (same != earlier.end() && same->statement.build.inspector >= candidate->build.inspector &&
        part_sets(same->statement.build) == part_sets(candidate->build)) {
      plan.wanted.push_back(std::move(*same));
      plan.wanted.back().listing.yanked = candidate->file.yanked;
    } else {
      plan.to_sign.push_back(candidate);
    }
    if (same != earlier.end()) {
      earlier.erase(same);
    }
  }
  plan.left_over = std::move(earlier);
  return plan;
}

IndexEntry entry_of(const OwnBuild& own) {
  const Build& build = own.statement.build;
  const auto sdist = std::ranges::find(build.evidence, built_from_fact, &Evidence::fact);
  return {build.name, sdist != build.evidence.end() ? sdist->file : own.statement.filename,
          origin_of(own.statement), own.listing.yanked};
}

/// Asks the index about every file that was ever mirrored and is not chosen now, since a reader may
/// have installed any of them.
void follow_yanks(PrunedFiles& files, Sources& sources) {
  std::map<std::string, std::vector<IndexEntry*>> by_project;
  for (auto& [sha256, entry] : files) {
    by_project[entry.project].push_back(&entry);
  }
  const Indexes* index = files.empty() ? nullptr : sources.index();
  const std::vector projects(by_project.begin(), by_project.end());
  const auto follow = [&](std::size_t place) {
    const auto& [project, entries] = projects[place];
    for (const IndexFile& listed : index->files_of(project)) {
      for (IndexEntry* entry : entries) {
        if (listed.sha256 ? listed.sha256 == entry->sha256 : listed.filename == entry->filename) {
          entry->yanked = listed.yanked;
        }
      }
    }
  };
  parallel_for(index != nullptr ? projects.size() : 0, follow, parallel_downloads);
}

void check_signable(const Candidate& candidate, Sources& sources, Reporter& reporter) {
  if (candidate.origin == Origin::index && !candidate.index_gave_digest &&
      !candidate.file.url.is_file()) {
    reporter.warn(fmt::format("the index gives no digest for {}, so it is signed as it arrived",
                              candidate.file.filename));
  }
  if (const RegistryReader* holder = sources.holder_of(candidate.build.name);
      holder != nullptr && candidate.origin == Origin::direct) {
    throw Error(ErrorKind::usage,
                fmt::format("the mirror's users would never get {}, since they take that project "
                            "only from the registry {}",
                            candidate.file.filename, holder->address().name),
                "publish it to the registry instead");
  }
}

bool has_own_tree(const SyncOptions& options) {
  return !options.state.empty() && OwnTree(options.state).exists();
}

/// The wheels that were listed `before` or were pruned, and are not `wanted`.
PrunedFiles unwanted_among(PrunedFiles pruned, const std::vector<OwnBuild>& before,
                           const std::vector<OwnBuild>& wanted) {
  for (const OwnBuild& build : before) {
    if (build.statement.build.kind == ArtifactKind::wheel) {
      pruned[build.statement.artifact.sha256] = entry_of(build);
    }
  }
  for (const OwnBuild& build : wanted) {
    pruned.erase(build.statement.artifact.sha256);
  }
  return pruned;
}

}  // namespace

MirrorSync::MirrorSync(const MirrorFolder& mirror, Path waiting, Sources& sources,
                       Downloader& downloader, Fetcher& fetcher, Reporter& reporter)
    : m_mirror(&mirror),
      m_waiting(std::move(waiting)),
      m_sources(&sources),
      m_downloader(&downloader),
      m_fetcher(&fetcher),
      m_reporter(&reporter) {
  const Path own = mirror.path() / tree_prefix(sources.registries().size());
  downloader.keep_originals({m_waiting, (own / BlobId().path()).parent_path()});
}

std::vector<TreeUpdate> MirrorSync::from_registries(
    const std::optional<std::vector<CandidatePtr>>& chosen, std::vector<Error>& refusals) {
  std::vector<TreeUpdate> trees;
  for (const auto& registry : m_sources->registries()) {
    TreeUpdate& tree = trees.emplace_back(TreeUpdate{
        .source = registry.get(), .is_private = is_private_source(*registry, *m_fetcher)});
    if (!chosen) {
      auto [mirrored, left_out] = builds_in(*registry, *m_fetcher);
      tree.builds = std::move(mirrored);
      if (left_out > 0) {
        m_reporter->warn(fmt::format("{} is itself a mirror, and lacks {} that it lists",
                                     registry->address().name, count_of(left_out, "build")));
      }
      continue;
    }
    std::set<Digest> seen;
    for (const CandidatePtr& candidate : *chosen) {
      if (candidate->registry != registry.get() || !seen.insert(*candidate->file.sha256).second) {
        continue;
      }
      const Statement& statement = candidate->listed->statement();
      try {
        if (!is_file(m_mirror->path() / tree_prefix(trees.size() - 1) /
                     statement.artifact.path())) {
          m_sources->expect_mirrored(*candidate);
        }
        tree.builds.push_back(statement);
      } catch (const Error& error) {
        throw_if_interrupted();
        refusals.push_back(error);
      }
    }
  }
  return trees;
}

UpdateResult MirrorSync::update_with_own(std::vector<TreeUpdate> trees,
                                         const std::vector<OwnBuild>& builds,
                                         const PrunedFiles& earlier, const SyncOptions& options) {
  const OwnTree own(options.state);
  const Time now = current_time();
  own.list(builds, earlier, options.key_file, options.lifetime_days, now);
  const RegistryReader signed_now(own.address(), TrustStore::forgetful(), *m_fetcher, now);
  trees.back().source = &signed_now;
  return update_mirror(*m_mirror, trees, options.update, *m_fetcher);
}

UpdateResult MirrorSync::run(const std::optional<std::vector<CandidatePtr>>& chosen,
                             const SyncOptions& options) {
  std::vector<Error> refusals;
  const std::vector<TreeUpdate> trees = from_registries(chosen, refusals);
  if (!refusals.empty() && !options.goes_on) {
    throw Error(refusals.front());
  }
  SyncOptions step = options;
  step.update.prune = options.update.prune && refusals.empty();
  const auto files = unsigned_among(chosen.value_or(std::vector<CandidatePtr>()));
  UpdateResult result = files.empty() && !has_own_tree(options)
                            ? update_mirror(*m_mirror, trees, step.update, *m_fetcher)
                            : update_with_files(trees, files, step);
  extend(result.refusals, std::move(refusals));
  return result;
}

UpdateResult MirrorSync::update_with_files(std::vector<TreeUpdate> trees,
                                           const std::vector<CandidatePtr>& files,
                                           const SyncOptions& options) {
  const OwnTree own(options.state);
  const auto before = has_own_tree(options) ? own.builds() : std::vector<OwnBuild>();
  const TreeCopy copy(normal_path(m_mirror->path() / tree_prefix(trees.size())), *m_fetcher,
                      options.update.recheck);
  OwnPlan plan = plan_own(before, files, copy);
  for (const CandidatePtr& candidate : plan.to_sign) {
    check_signable(*candidate, *m_sources, *m_reporter);
  }
  const Time now = current_time();
  std::vector<OwnBuild> fresh(plan.to_sign.size());
  parallel_for(
      fresh.size(),
      [&](std::size_t index) {
        const CandidatePtr& candidate = plan.to_sign[index];
        fresh[index] = {{"", candidate->file.uploaded.value_or(now), candidate->file.yanked},
                        options.update.dry_run ? estimate(*candidate, *m_downloader, *m_fetcher)
                                               : describe(candidate, *m_downloader, m_waiting),
                        true};
      },
      parallel_downloads);
  extend(plan.wanted, std::move(fresh));

  TreeUpdate& tree = trees.emplace_back(TreeUpdate{.staged = m_waiting});
  std::ranges::transform(plan.wanted, std::back_inserter(tree.builds), &OwnBuild::statement);
  if (options.update.dry_run) {
    return update_mirror(*m_mirror, trees, options.update, *m_fetcher);
  }
  PrunedFiles unwanted = unwanted_among(own.pruned(), before, plan.wanted);
  follow_yanks(unwanted, *m_sources);
  for (OwnBuild& build : plan.left_over) {
    if (const auto known = unwanted.find(build.statement.artifact.sha256);
        known != unwanted.end()) {
      build.listing.yanked = known->second.yanked;
    }
  }
  // Until the registries' new moment is shown, their old builds need the files that are left over.
  const bool prunes_later = options.update.prune && !plan.left_over.empty() && wants_any(trees);
  std::vector<OwnBuild> listed = plan.wanted;
  extend(listed, std::move(plan.left_over));
  SyncOptions step = options;
  step.update.prune = options.update.prune && !prunes_later;
  UpdateResult result = update_with_own(trees, listed, unwanted, step);
  if (prunes_later) {
    step.update = {.prune = true};
    for (OwnBuild& build : plan.wanted) {
      build.is_new = false;
    }
    UpdateResult pruned = update_with_own(trees, plan.wanted, unwanted, step);
    result.trees = std::move(pruned.trees);
    result.surplus = pruned.surplus;
  }
  discard(m_waiting);
  return result;
}

}  // namespace tfget::inline mirror
