#include "client/mirror/update.hpp"

#include <algorithm>
#include <array>

#include "client/sources/trees.hpp"
#include "registry/publish/privacy.hpp"
#include "registry/store/own_names.hpp"
#include "schema/base/files.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline mirror {
namespace {

constexpr std::size_t parallel_copies = 6;

struct Transfer {
  std::size_t tree;
  BlobId blob;
  std::string label;
};

/// A disk that was only formatted has hidden files and a lost+found.
bool is_vacant(const Path& folder) {
  return !stamp_of(folder) ||
         (is_folder(folder) && std::ranges::all_of(list_folder(folder), [](const Path& entry) {
            const std::string name = entry.filename().string();
            return name.starts_with('.') || name == "lost+found" ||
                   name == "System Volume Information";
          }));
}

void expect_same_sources(const Path& folder, const std::vector<TreeUpdate>& trees,
                         const std::vector<TreeCopy>& copies) {
  if (trees.size() > most_mirror_trees) {
    fail(ErrorKind::usage, "a mirror may hold at most {} trees", most_mirror_trees);
  }
  if (count_trees(folder) > trees.size()) {
    throw Error(ErrorKind::usage,
                fmt::format("{} holds {}, and the sources give only {}", folder.string(),
                            count_of(count_trees(folder), "tree"), trees.size()),
                "the mirror's users have pinned all of its sources; use the same sources, or make "
                "a new mirror");
  }
  for (std::size_t tree = 0; tree < trees.size(); ++tree) {
    if (trees[tree].source != nullptr) {
      copies[tree].expect_successor(*trees[tree].source);
    }
  }
}

/// Old files are deleted, and the disk may have been in anyone's hands.
void expect_no_way_out(const Path& mirror, std::size_t tree, bool prune) {
  for (const std::string_view name : std::to_array<std::string_view>(
           {"metadata", "targets/projects", partial_name, blob_folder_name})) {
    const std::string inner = tree_prefix(tree).append(name);
    if ((prune || name != blob_folder_name) && is_behind_link(mirror, inner)) {
      throw Error(
          ErrorKind::integrity,
          fmt::format("{} leads out of the mirror", (mirror / inner).string()),
          name == blob_folder_name ? "remove the link, or leave out --prune" : "remove the link");
    }
  }
}

/// What is not wanted is not fetched again, so there the remedy for damage is to drop it.
void drop_damaged(const std::vector<Path>& blobs) {
  parallel_for(blobs.size(), [&](std::size_t index) {
    const Path& blob = blobs[index];
    if (!is_file(blob) || digest_of(File::open(blob)).hex() != blob.filename()) {
      discard(blob);
    }
  });
}

/// Adds what a tree lacks to `transfers`, and counts it.
void take_stock(std::size_t tree, const TreeUpdate& update, const TreeCopy& copy,
                std::vector<Transfer>& transfers, UpdateResult& result) {
  std::vector<std::vector<BlobId>> missing(update.builds.size());
  parallel_for(missing.size(), [&](std::size_t index) {
    missing[index] = blobs_of(update.builds[index]);
    std::erase_if(missing[index], [&](const BlobId& blob) { return copy.holds(blob); });
  });
  std::set<Digest> queued;
  for (std::size_t index = 0; index < missing.size(); ++index) {
    const Statement& build = update.builds[index];
    if (missing[index].empty()) {
      result.present.add(build.artifact.size);
      continue;
    }
    result.added.push_back(build);
    for (const BlobId& blob : missing[index]) {
      if (queued.insert(blob.sha256).second) {
        const bool is_artifact = blob.sha256 == build.artifact.sha256;
        transfers.push_back(
            {tree, blob,
             is_artifact ? build.filename
                         : fmt::format("{} of {}", blob.sha256.short_hex(), build.filename)});
        result.added_bytes += blob.size;
      }
    }
  }
}

void expect_room(const Path& folder, std::uint64_t needed) {
  if (const std::uint64_t free = free_space(folder).value_or(needed); needed > free) {
    throw Error(ErrorKind::failure,
                fmt::format("{} has {} free, and the sync needs {}", folder.string(),
                            human_size(free), human_size(needed)),
                "make room, or choose fewer builds or hosts");
  }
}

void carry_out(std::vector<Transfer> transfers, const std::vector<TreeUpdate>& trees,
               const std::vector<TreeCopy>& copies) {
  std::uint64_t to_download = 0;
  for (const auto& [tree, blob, label] : transfers) {
    to_download += trees[tree].staged.empty() ? blob.size - copies[tree].started(blob) : 0;
  }
  expect_room(copies.front().folder(), to_download);
  for (std::size_t tree = 0; tree < trees.size(); ++tree) {
    copies[tree].copy_indexes(*trees[tree].source);
  }
  std::ranges::stable_sort(transfers, std::greater(),
                           [](const Transfer& transfer) { return transfer.blob.size; });
  parallel_for(
      transfers.size(),
      [&](std::size_t index) {
        throw_if_interrupted();
        const auto& [tree, blob, label] = transfers[index];
        if (trees[tree].staged.empty()) {
          copies[tree].fetch(blob, trees[tree].source->url_of(blob), label);
        } else {
          copies[tree].adopt(blob, trees[tree].staged / blob.sha256.hex(), label);
        }
      },
      parallel_copies);
}

}  // namespace

MirrorFolder::MirrorFolder(const Path& path, Reporter& reporter)
    : m_path(normal_path(path)), m_reporter(&reporter), m_marker(MirrorMarker::read(m_path)) {
  // Read again, since another first sync may have written it meanwhile.
  if (!m_marker && !is_vacant(m_path) && !MirrorMarker::read(m_path)) {
    throw Error(
        ErrorKind::usage,
        fmt::format("{} exists, and is neither a mirror nor an empty directory", m_path.string()),
        "name a new directory");
  }
}

void MirrorFolder::claim() {
  if (m_lock) {
    return;
  }
  m_made_folder = !stamp_of(m_path);
  // A lock's file is empty, and goes with the lock.
  if (stamp_of(m_path / ".lock").value_or(FileStamp()).size > 0) {
    throw Error(ErrorKind::usage,
                fmt::format("{} is not tfget's, and is where a mirror's lock goes",
                            (m_path / ".lock").string()),
                "move it away, or name another directory");
  }
  m_lock.emplace(m_path / ".lock",
                 [&] { m_reporter->note("waiting for another tfget that is using this mirror"); });
  m_marker = MirrorMarker::read(m_path);
  if (!m_marker) {
    m_marker = {random_hex(16)};
    write_file(m_path / marker_name, m_marker->str());
    m_made_marker = true;
  }
  discard_drafts(m_path);
}

bool MirrorFolder::abandon() {
  if (!m_made_marker || stamp_of(m_path / "targets")) {
    return false;
  }
  discard(m_path / marker_name);
  m_lock.reset();
  if (m_made_folder) {
    remove_if_empty(m_path);
  }
  return true;
}

bool wants_any(const std::vector<TreeUpdate>& trees) {
  return std::ranges::any_of(trees, [](const TreeUpdate& tree) { return !tree.builds.empty(); });
}

Error choice_of_nothing(std::string_view cause) {
  return {ErrorKind::usage, fmt::format("{}, so the mirror would be empty", cause),
          "name what the mirror should hold; to remove all of it, delete its directory"};
}

UpdateResult update_mirror(const MirrorFolder& mirror, const std::vector<TreeUpdate>& trees,
                           UpdateOptions options, Fetcher& fetcher) {
  const bool would_empty = options.prune && !wants_any(trees);
  options.prune = options.prune && !would_empty;
  std::vector<TreeCopy> copies;
  copies.reserve(trees.size());
  for (std::size_t tree = 0; tree < trees.size(); ++tree) {
    copies.emplace_back(normal_path(mirror.path() / tree_prefix(tree)), fetcher, options.recheck);
    expect_no_way_out(mirror.path(), tree, options.prune);
  }
  expect_same_sources(mirror.path(), trees, copies);

  UpdateResult result{std::vector<TreeSummary>(trees.size())};
  std::vector<Transfer> transfers;
  for (std::size_t tree = 0; tree < trees.size(); ++tree) {
    take_stock(tree, trees[tree], copies[tree], transfers, result);
    if (options.recheck && !options.dry_run && !options.prune) {
      drop_damaged(copies[tree].surplus(trees[tree].builds));
    }
  }
  result.is_private =
      is_marked_private(mirror.path()) || std::ranges::any_of(trees, &TreeUpdate::is_private);
  if (!options.dry_run) {
    mark_private(mirror.path(), result.is_private);  // Before the first of its files arrives.
    carry_out(std::move(transfers), trees, copies);
  }

  // Later trees hold the dependencies of earlier ones, so they are shown first.
  for (std::size_t tree = trees.size(); tree-- > 0;) {
    const RegistryReader* source = trees[tree].source;
    std::set<Digest> builds = options.prune ? std::set<Digest>() : copies[tree].earlier_builds();
    for (const Statement& build : trees[tree].builds) {
      builds.insert(build.artifact.sha256);
    }
    const Deletions deletions = source != nullptr ? source->deletions() : Deletions();
    std::erase_if(builds, [&](const Digest& build) { return deletions.contains(build); });
    result.trees[tree] = source != nullptr ? summary_of(*source, builds.size())
                                           : TreeSummary{.builds = builds.size()};
    if (!options.dry_run) {
      copies[tree].commit(*source, std::move(builds), current_time());
    }
    for (const Path& file : copies[tree].deleted_blobs(deletions, trees[tree].builds)) {
      result.deleted.add(size_of(file));
      if (!options.dry_run) {
        discard(file);
      }
    }
  }
  for (std::size_t tree = 0; tree < trees.size(); ++tree) {
    for (const Path& file : copies[tree].surplus(trees[tree].builds)) {
      result.surplus.add(stamp_of(file).value_or(FileStamp()).size);
      if (options.prune && !options.dry_run) {
        discard(file);
      }
    }
  }
  if (would_empty && result.surplus.count > 0) {
    result.refusals.push_back(choice_of_nothing("the source has no builds"));
  }
  return result;
}

}  // namespace tfget::inline mirror
