#include "client/mirror/check.hpp"

#include <algorithm>
#include <atomic>

#include "client/mirror/tree_copy.hpp"
#include "schema/base/files.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline mirror {
namespace {

struct Expected {
  Path path;
  Digest sha256;
  std::string label;
};

TreeBuilds check_metadata(const RegistryReader& tree, Fetcher& fetcher) {
  const Path pinned = tree.address().url.file_path() / "root.json";
  const auto roots = tree.root_files();
  const std::string shown = is_file(pinned) ? read_file(pinned, limits::tuf_root) : "";
  if (shown.empty() || std::ranges::none_of(roots, [&](const auto& root) {
        return root_fingerprint(root.bytes) == root_fingerprint(shown);
      })) {
    fail(ErrorKind::integrity, "{} is missing, or is not one of the tree's roots", pinned.string());
  }
  for (const std::string& name : tree.target_names()) {
    if (!project_of_target(name)) {
      tree.read_target(name);
    }
  }
  return builds_in(tree, fetcher);
}

/// The blobs that `builds` need, and any others that are there.
void list_blobs(const Path& folder, const std::vector<Statement>& builds, Fetcher& fetcher,
                std::vector<Expected>& blobs) {
  std::set<Digest> seen;
  for (const Statement& build : builds) {
    for (const BlobId& blob : blobs_of(build)) {
      if (seen.insert(blob.sha256).second) {
        blobs.push_back({folder / blob.path(), blob.sha256, "of " + build.filename});
      }
    }
  }
  for (const Path& file : TreeCopy(folder, fetcher, true).surplus(builds)) {
    blobs.push_back({file, Digest::parse(file.filename().string()), "of no mirrored build"});
  }
}

/// Empty if it is sound.
std::string fault_of(const Expected& blob) {
  if (!is_file(blob.path)) {
    return "is missing";
  }
  try {
    return digest_of(File::open(blob.path)) == blob.sha256 ? "" : "does not match its digest";
  } catch (const Error& error) {
    throw_if_interrupted();
    return fmt::format("cannot be read: {}", error.what());
  }
}

}  // namespace

MirrorCheck check_mirror(const Path& folder, const Trees& trees, Fetcher& fetcher,
                         Reporter& reporter) {
  MirrorCheck check;
  std::vector<Expected> blobs;
  for (const auto& tree : trees) {
    TreeBuilds builds;
    try {
      builds = check_metadata(*tree, fetcher);
      for (const Path& file : TreeCopy(tree->address().url.file_path(), fetcher, true)
                                  .deleted_blobs(tree->deletions(), builds.mirrored)) {
        check.problems.push_back(fmt::format("{} is of a build that its registry has deleted",
                                             file.lexically_relative(folder).string()));
      }
    } catch (const Error& error) {
      throw_if_interrupted();
      check.problems.emplace_back(error.what());
    }
    list_blobs(tree->address().url.file_path(), builds.mirrored, fetcher, blobs);
    check.left_out += builds.left_out;
    check.trees.push_back(summary_of(*tree, builds.mirrored.size()));
  }
  for (std::size_t tree = trees.size(); tree < count_trees(folder); ++tree) {
    check.problems.push_back(fmt::format(
        "no root is pinned for the mirror's directory more/{}, so it was not checked", tree));
  }

  const auto size_of = [](const Expected& blob) {
    return stamp_of(blob.path).value_or(FileStamp()).size;
  };
  for (const Expected& blob : blobs) {
    check.checked.add(size_of(blob));
  }
  Strings faults(blobs.size());
  std::atomic<std::uint64_t> done = 0;
  parallel_for(blobs.size(), [&](std::size_t index) {
    faults[index] = fault_of(blobs[index]);
    reporter.progress("checking", done += size_of(blobs[index]), check.checked.bytes);
  });
  reporter.finished("checking");
  for (std::size_t index = 0; index < blobs.size(); ++index) {
    if (!faults[index].empty()) {
      check.problems.push_back(fmt::format("{}, {}, {}",
                                           blobs[index].path.lexically_relative(folder).string(),
                                           blobs[index].label, faults[index]));
    }
  }
  return check;
}

}  // namespace tfget::inline mirror
