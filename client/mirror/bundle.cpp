#include "client/mirror/bundle.hpp"

#include "client/mirror/export_base.hpp"
#include "client/mirror/tar.hpp"
#include "registry/publish/privacy.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline mirror {
namespace {

constexpr std::uint64_t most_members = 2'000'000;

/// Whatever its expiry: that is for each reader to judge, with its own clock and grace.
Trees open_local(const RegistryAddress& address, Fetcher& fetcher) {
  return open_trees(address, TrustStore::forgetful(), fetcher, 0);
}

void add_metadata(TarWriter& tar, const std::string& prefix, const RegistryReader& tree,
                  const std::vector<Statement>& builds, const ExportSince& since) {
  const auto add = [&](std::string_view path, const std::string& bytes) {
    tar.add(prefix + std::string(path), MemorySource(bytes));
  };
  Inventory inventory;
  for (const Statement& build : builds) {
    inventory.builds.insert(build.artifact.sha256);
  }
  add(inventory_name, inventory.str());
  for (const std::string& name : tree.target_names()) {
    if (!since.indexes.contains(prefix + tree.path_of(name))) {
      add(tree.path_of(name), tree.read_target(name));
    }
  }
  for (const auto& files : {tree.root_files(), tree.role_files()}) {
    for (const auto& [path, bytes] : files) {
      add(path, bytes);
    }
  }
}

/// What the export of `trees` will count on.
ExportSince since_for(const ExportBase& base, const Trees& trees, const Path& folder,
                      const Path& earlier) {
  ExportSince since{base.held.trees};
  for (std::size_t tree = 0; tree < since.trees.size(); ++tree) {
    const auto own =
        tree < trees.size() ? TreeMoment::of(folder / tree_prefix(tree)) : std::nullopt;
    if (!own || own->first_root != since.trees[tree].first_root ||
        own->version < since.trees[tree].version) {
      fail(ErrorKind::usage, "{} is not an earlier export of the mirror {}", earlier.string(),
           folder.string());
    }
    for (const std::string& name : trees[tree]->target_names()) {
      if (std::string path = tree_prefix(tree) + trees[tree]->path_of(name);
          base.held.indexes.contains(path)) {
        since.indexes.insert(std::move(path));
      }
    }
  }
  return since;
}

/// Completes the metadata of an export of what is new from the mirror's own.
void take_base(const ExportSince& since, const Path& incoming, const Path& mirror) {
  since.expect_base(mirror);
  for (const std::string& path : since.indexes) {
    if (const auto place = MirrorPath::try_parse(path);
        !place || place->blob || !is_file(mirror / path)) {
      throw wrong_base(fmt::format("{} lacks {}", mirror.string(), quoted_input(path)));
    }
    make_directories((incoming / path).parent_path());
    link_or_copy(mirror / path, incoming / path);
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

/// Leaves out the blobs that the mirror has. Returns whether it holds only what is new.
bool unpack(PartReader& input, const Path& incoming, const Path& mirror, Fetcher& fetcher,
            Reporter& reporter) {
  TarReader tar(input);
  std::map<std::size_t, TreeCopy> copies;
  bool is_partial = false;
  std::uint64_t members = 0;
  std::uint64_t done = 0;
  while (const auto member = tar.next()) {
    if (member->path == marker_name) {
      continue;
    }
    if (member->path == since_name && member->size <= limits::index_page && !is_partial) {
      std::string bytes;
      tar.read([&](std::string_view piece) { bytes += piece; });
      take_base(ExportSince::parse(bytes), incoming, mirror);
      is_partial = true;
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
  return is_partial;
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
    throw Error(ErrorKind::integrity,
                fmt::format("no root is pinned for the mirror's directory more/{}", trees.size()),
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
                      input.next_part().filename().string()) +
              (error.hint().empty() ? "" : "; " + error.hint()),
          error.details()};
}

std::vector<TreeUpdate> updates_from(const Trees& trees, const Path& mirror, bool is_partial,
                                     Fetcher& fetcher) {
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
          throw is_partial
              ? wrong_base(fmt::format("neither it nor {} has {}", mirror.string(), build.filename))
              : Error(ErrorKind::integrity,
                      fmt::format("it lacks {}, of {}", blob.path(), build.filename));
        }
      }
    }
  }
  return updates;
}

}  // namespace

Exported export_mirror(const Path& folder, const Path& file, const Path& earlier,
                       std::optional<std::uint64_t> part_size, Fetcher& fetcher,
                       Reporter& reporter) {
  const Trees trees = open_local(self_pinned(folder), fetcher);
  ExportBase base = earlier.empty() ? ExportBase() : ExportBase::read(earlier);
  const ExportSince since = since_for(base, trees, folder, earlier);
  base.builds.resize(trees.size());
  PartWriter output(file, part_size);
  TarWriter tar(output);
  const std::string marker = MirrorMarker{random_hex(16)}.str();
  tar.add(std::string(marker_name), MemorySource(marker));
  if (is_marked_private(folder)) {
    tar.add(private_mark, MemorySource(""));
  }

  if (!earlier.empty()) {
    const std::string text = since.str();
    tar.add(std::string(since_name), MemorySource(text));
  }

  // All metadata first, so that an export which was cut short shows what it lacks.
  Exported exported;
  std::vector<std::vector<Statement>> builds;
  for (const auto& tree : trees) {
    builds.push_back(builds_in(*tree, fetcher).mirrored);
    add_metadata(tar, tree_prefix(builds.size() - 1), *tree, builds.back(), since);
    exported.trees.push_back(summary_of(*tree, builds.back().size()));
  }
  std::set<std::string> added;
  for (std::size_t tree = 0; tree < trees.size(); ++tree) {
    std::erase_if(builds[tree], [&](const Statement& build) {
      return base.builds[tree].contains(build.artifact.sha256);
    });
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
      const bool is_partial = unpack(input, incoming, mirror.path(), fetcher, reporter);
      trees = open_unpacked(incoming, file.filename().string(), pins, fetcher);
      updates = updates_from(trees, mirror.path(), is_partial, fetcher);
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
