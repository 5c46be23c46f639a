#include "client/mirror/bundle.hpp"

#include "client/mirror/tar.hpp"
#include "registry/publish/privacy.hpp"

namespace tfget::inline mirror {
namespace {

constexpr std::uint64_t most_members = 2'000'000;

/// Whatever its expiry: that is for each reader to judge, with its own clock and grace.
Trees open_local(const RegistryAddress& address, Fetcher& fetcher) {
  return open_trees(address, TrustStore::forgetful(), fetcher, 0);
}

void add_metadata(TarWriter& tar, const std::string& prefix, const RegistryReader& tree,
                  const std::vector<Statement>& builds) {
  const auto add = [&](std::string_view path, const std::string& bytes) {
    tar.add(prefix + std::string(path), MemorySource(bytes));
  };
  Inventory inventory;
  for (const Statement& build : builds) {
    inventory.builds.insert(build.artifact.sha256);
  }
  add(inventory_name, inventory.str());
  for (const std::string& name : tree.target_names()) {
    add(tree.path_of(name), tree.read_target(name));
  }
  for (const auto& files : {tree.root_files(), tree.role_files()}) {
    for (const auto& [path, bytes] : files) {
      add(path, bytes);
    }
  }
}

void add_blob(TarWriter& tar, const Path& folder, const std::string& path, const BlobId& blob,
              const std::string& filename, Reporter& reporter) {
  const std::string label = fmt::format("{}, of {},", path, filename);
  if (!is_file(folder / path)) {
    throw Error(ErrorKind::integrity, label + " is missing", "sync the mirror again first");
  }
  Sha256 hash;
  std::uint64_t done = 0;
  tar.add(path, File::open(folder / path), [&](std::string_view piece) {
    hash.update(piece);
    reporter.progress(filename, done += piece.size(), blob.size);
  });
  reporter.finished(filename);
  expect_digest(label, blob.sha256, hash.finish());
}

void unpack_member(TarReader& tar, const TarReader::Member& member, const MirrorPath& place,
                   const Path& incoming, const ByteSink& watch) {
  const Path path = incoming / member.path;
  if (member.size > (place.blob ? limits::artifact : limits::index_page) || stamp_of(path)) {
    fail(ErrorKind::integrity, "its member {} is repeated, or past the size limit",
         quoted_input(member.path));
  }
  make_directories(path.parent_path());
  File file = File::create(path);
  Sha256 hash;
  tar.read([&](std::string_view piece) {
    hash.update(piece);
    file.write(piece);
    watch(piece);
  });
  file.close();
  if (place.blob) {
    expect_digest(member.path, *place.blob, hash.finish());
  }
}

/// Leaves out the blobs that the mirror has.
void unpack(PartReader& input, const Path& incoming, const Path& mirror, Fetcher& fetcher,
            Reporter& reporter) {
  TarReader tar(input);
  std::map<std::size_t, TreeCopy> copies;
  std::uint64_t members = 0;
  std::uint64_t done = 0;
  while (const auto member = tar.next()) {
    if (member->path == marker_name) {
      continue;
    }
    if (member->path == private_mark) {
      mark_private(incoming);
      continue;
    }
    const auto place = MirrorPath::try_parse(member->path);
    if (!place) {
      fail(ErrorKind::usage, "it is not an exported mirror: it holds {}",
           quoted_input(member->path));
    }
    // A sparse member could unpack to far more than the archive's own size.
    if (++members > most_members || member->size > input.size() - std::min(done, input.size())) {
      fail(ErrorKind::integrity, "it ends before its member {} does, or has more than {} files",
           quoted_input(member->path), most_members);
    }
    const TreeCopy& copy =
        copies.try_emplace(place->tree, mirror / tree_prefix(place->tree), fetcher, true)
            .first->second;
    if (place->blob && copy.holds({*place->blob, member->size})) {
      done += member->size;
      continue;
    }
    unpack_member(tar, *member, *place, incoming, [&](std::string_view piece) {
      reporter.progress("importing", done += piece.size(), input.size());
    });
  }
  reporter.finished("importing");
}

Trees open_unpacked(const Path& incoming, const std::string& name,
                    const std::optional<RegistryAddress>& pins, Fetcher& fetcher) {
  if (count_trees(incoming) == 0) {
    fail(ErrorKind::usage, "it is not an exported mirror: it has no metadata");
  }
  RegistryAddress address = pins ? *pins : self_pinned(incoming);
  address.name = name;
  address.url = Url::from_path(incoming);
  Trees trees = open_local(address, fetcher);
  if (trees.size() < count_trees(incoming)) {
    throw Error(ErrorKind::integrity, fmt::format("no root is pinned for more/{}", trees.size()),
                "give --root all the fingerprints that the sync printed");
  }
  return trees;
}

/// Nothing says how many parts there were, so any damage may be a missing one.
Error with_parts_hint(const Error& error, const PartReader& input) {
  if (input.next_part().empty() || error.kind() != ErrorKind::integrity) {
    return error;
  }
  return {error.kind(), error.what(),
          fmt::format("if there was a part {}, it is missing; otherwise copy the parts again",
                      input.next_part().filename().string()),
          error.details()};
}

std::vector<TreeUpdate> updates_from(const Trees& trees, const Path& mirror, Fetcher& fetcher) {
  std::vector<TreeUpdate> updates;
  for (const auto& tree : trees) {
    const Path folder = tree->address().url.file_path();
    const TreeCopy copy(mirror / tree_prefix(updates.size()), fetcher, false);
    updates.push_back({tree.get(), builds_in(*tree, fetcher).mirrored,
                       (folder / BlobId().path()).parent_path(),
                       is_private_source(*tree, fetcher)});
    for (const Statement& build : updates.back().builds) {
      for (const BlobId& blob : blobs_of(build)) {
        if (!is_file(folder / blob.path()) && !copy.holds(blob)) {
          fail(ErrorKind::integrity, "it lacks {}, of {}", blob.path(), build.filename);
        }
      }
    }
  }
  return updates;
}

}  // namespace

Exported export_mirror(const Path& folder, const Path& file, std::optional<std::uint64_t> part_size,
                       Fetcher& fetcher, Reporter& reporter) {
  const Trees trees = open_local(self_pinned(folder), fetcher);
  PartWriter output(file, part_size);
  TarWriter tar(output);
  const std::string marker = MirrorMarker{random_hex(16)}.str();
  tar.add(std::string(marker_name), MemorySource(marker));
  if (is_marked_private(folder)) {
    tar.add(private_mark, MemorySource(""));
  }

  // All metadata first, so that an export which was cut short shows what it lacks.
  Exported exported;
  std::vector<std::vector<Statement>> builds;
  for (const auto& tree : trees) {
    builds.push_back(builds_in(*tree, fetcher).mirrored);
    add_metadata(tar, tree_prefix(builds.size() - 1), *tree, builds.back());
    exported.trees.push_back(summary_of(*tree, builds.back().size()));
  }
  std::set<std::string> added;
  for (std::size_t tree = 0; tree < trees.size(); ++tree) {
    for (const Statement& build : builds[tree]) {
      for (const BlobId& blob : blobs_of(build)) {
        if (const std::string path = tree_prefix(tree) + blob.path(); added.insert(path).second) {
          add_blob(tar, folder, path, blob, build.filename, reporter);
        }
      }
    }
  }
  tar.finish();
  exported.files = output.commit();
  return exported;
}

UpdateResult import_mirror(const Path& file, const Path& folder,
                           const std::optional<RegistryAddress>& pins, bool prune, Fetcher& fetcher,
                           Reporter& reporter) {
  PartReader input(file);
  MirrorFolder mirror(folder, reporter);
  mirror.claim();
  try {
    const TempDir scratch(mirror.path());
    const Path& incoming = scratch.path();
    Trees trees;
    std::vector<TreeUpdate> updates;
    try {
      unpack(input, incoming, mirror.path(), fetcher, reporter);
      trees = open_unpacked(incoming, file.filename().string(), pins, fetcher);
      updates = updates_from(trees, mirror.path(), fetcher);
    } catch (const Error& error) {
      throw with_parts_hint(error, input).within("cannot import " + file.string());
    }
    return update_mirror(mirror, updates, {.prune = prune, .recheck = true}, fetcher);
  } catch (...) {
    mirror.abandon();
    throw;
  }
}

}  // namespace tfget::inline mirror
