#include "client/mirror/tree_copy.hpp"

#include <algorithm>

#include "client/sources/trees.hpp"
#include "registry/store/own_names.hpp"
#include "schema/base/files.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline mirror {
namespace {

constexpr std::size_t parallel_requests = 8;
/// How long superseded metadata stays, for readers who are part-way through.
constexpr Time superseded_grace = 3600;

/// Later moments are greater. New keys may start their versions afresh.
std::pair<std::size_t, std::int64_t> moment_of(const RegistryReader& tree) {
  const Json timestamp = Json::parse(tree.role_files().back().bytes, "the timestamp");
  return {tree.root_files().size(), timestamp.view()["signed"]["version"].integer()};
}

bool has_content(const Path& path, const BlobId& content) {
  return is_file(path) && size_of(path) == content.size &&
         digest_of(File::open(path)) == content.sha256;
}

/// Without whatever else lies there.
Strings metadata_in(const Path& tree) {
  Strings paths;
  for (const char* name : {"metadata", "targets"}) {
    for (const Path& file : files_under(tree / name)) {
      if (std::string path = file.lexically_relative(tree);
          (is_signed_path(path) || is_draft_name(file.filename().string())) && !is_link(file)) {
        paths.push_back(std::move(path));
      }
    }
  }
  return paths;
}

/// The files that are named by a digest. Behind a link they may be another registry's.
std::vector<Path> blobs_in(const Path& tree, std::string_view inner) {
  std::vector<Path> files =
      is_behind_link(tree, inner) ? std::vector<Path>() : list_folder(tree / inner);
  std::erase_if(files, [](const Path& file) {
    return !is_digest_name(file.filename().string()) ||
           !stamp_of(file).value_or(FileStamp()).regular;
  });
  return files;
}

}  // namespace

TreeCopy::TreeCopy(Path folder, Fetcher& fetcher, bool recheck)
    : m_folder(std::move(folder)), m_fetcher(&fetcher) {
  try {
    m_earlier = read_inventory(Url::from_path(m_folder), fetcher).value_or(Inventory());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::integrity) {
      throw;
    }
    return;  // The update writes a damaged one afresh.
  }
  if (const auto stamp = stamp_of(m_folder / inventory_name); stamp && !recheck) {
    m_sound_before_ns = stamp->mtime_ns;
  }
}

bool TreeCopy::holds(const BlobId& blob) const {
  const Path path = m_folder / blob.path();
  const auto stamp = stamp_of(path);
  return stamp && stamp->size == blob.size &&
         (stamp->mtime_ns < m_sound_before_ns || has_content(path, blob));
}

std::uint64_t TreeCopy::started(const BlobId& blob) const {
  return std::min(blob.size, stamp_of(partial(blob)).value_or(FileStamp()).size);
}

void TreeCopy::expect_successor(const RegistryReader& source) const {
  // What cannot be read here is new or damaged, and either way is written afresh.
  std::optional<Digest> first_root;
  std::optional<std::pair<std::size_t, std::int64_t>> moment;
  try {
    const std::string root = read_file(m_folder / metadata_path(1, "root"), limits::tuf_root);
    first_root = root_fingerprint(self_signed_root(root).bytes());
    moment = moment_of(RegistryReader({"", Url::from_path(m_folder), {*first_root}},
                                      TrustStore::forgetful(), *m_fetcher, 0));
  } catch (const Error&) {
    throw_if_interrupted();
  }
  if (first_root && first_root != root_fingerprint(source.root_files().front().bytes)) {
    throw Error(ErrorKind::usage,
                fmt::format("{} is a copy of another registry than {}", m_folder.string(),
                            source.address().name),
                "a mirror's users have pinned its sources and their order; to copy other sources, "
                "make a new mirror");
  }
  if (moment && moment_of(source) < *moment) {
    throw Error(ErrorKind::integrity,
                fmt::format("{} has older metadata than {} already holds", source.address().name,
                            m_folder.string()),
                "a mirror never goes back to older metadata; bring that source up to date first");
  }
}

void TreeCopy::copy_indexes(const RegistryReader& source) const {
  const Strings names = source.target_names();
  parallel_for(
      names.size(),
      [&](std::size_t index) {
        const Path path = m_folder / source.path_of(names[index]);
        if (!has_content(path, source.target(names[index]).value())) {
          write_file(path, source.read_target(names[index]));
        }
      },
      parallel_requests);
}

void TreeCopy::fetch(const BlobId& blob, const Url& from, const std::string& label) const {
  const Path draft = partial(blob);
  make_directories(draft.parent_path());
  if (stamp_of(draft) && !stamp_of(draft)->regular) {
    if (!is_link(draft)) {
      fail(ErrorKind::failure, "{} is in the way of a download", draft.string());
    }
    discard(draft);  // It would lead the download out of the mirror.
  }
  m_fetcher->download({from, label, blob.sha256, blob.size}, draft);
  adopt(blob, draft, label);
}

void TreeCopy::adopt(const BlobId& blob, const Path& file, const std::string& label) const {
  const Path path = m_folder / blob.path();
  make_directories(path.parent_path());
  File::open(file).sync();
  const std::error_code problem = try_move(file, path);
  if (problem == std::errc::cross_device_link && file != partial(blob)) {
    return fetch(blob, Url::from_path(file), label);
  }
  if (problem) {
    fail_on_path("write", path, problem);
  }
  sync_directory(path.parent_path());
}

std::set<Digest> TreeCopy::earlier_builds() const {
  std::set<Digest> builds = m_earlier.builds;
  std::erase_if(builds,
                [&](const Digest& build) { return !is_file(m_folder / BlobId{build}.path()); });
  return builds;
}

void TreeCopy::commit(const RegistryReader& source, std::set<Digest> builds, Time now) const {
  // A new root may retire the key of the old timestamp, so those two are written together, last.
  auto files = source.role_files();
  const auto roots = source.root_files();
  files.insert(files.end() - 1, roots.begin(), roots.end());

  std::set<std::string> current;
  for (const auto& [path, bytes] : files) {
    current.insert(path);
  }
  for (const std::string& name : source.target_names()) {
    current.insert(source.path_of(name));
  }
  Inventory inventory{std::move(builds)};
  Strings outlived;
  const Deletions deletions = source.deletions();
  for (std::string& path : metadata_in(m_folder)) {
    const auto known = m_earlier.superseded.find(path);
    const Time since = known != m_earlier.superseded.end() ? std::min(known->second, now) : now;
    if (current.contains(path)) {
      continue;
    }
    // Readers would follow a stray root, so it cannot be left to age.
    if (since < now - superseded_grace || path.ends_with(".root.json") ||
        std::ranges::any_of(
            deletions,
            [&](const auto& deletion) { return deletion.second.may_be_in_index(path); })) {
      outlived.push_back(std::move(path));
    } else {
      inventory.superseded[path] = since;
    }
  }

  write_file(m_folder / inventory_name, inventory.str());
  for (const auto& [path, bytes] : files) {
    if (!has_content(m_folder / path, BlobId::of(bytes))) {
      write_file(m_folder / path, bytes);
    }
  }
  for (const std::string& path : outlived) {
    discard(m_folder / path);
  }
  std::ranges::for_each(blobs_in(m_folder, partial_name), discard);
  remove_if_empty(m_folder / partial_name);
}

std::vector<Path> TreeCopy::surplus(const std::vector<Statement>& builds) const {
  std::set<Digest> needed;
  for (const Statement& build : builds) {
    for (const BlobId& blob : blobs_of(build)) {
      needed.insert(blob.sha256);
    }
  }
  std::vector<Path> files = blobs_in(m_folder, blob_folder_name);
  std::erase_if(files, [&](const Path& file) {
    return needed.contains(Digest::parse(file.filename().string()));
  });
  return files;
}

std::vector<Path> TreeCopy::deleted_blobs(const Deletions& deletions,
                                          const std::vector<Statement>& builds) const {
  const auto manifests =
      to_set(mapped(builds, [](const Statement& build) { return build.manifest.sha256; }));
  std::vector<Path> files;
  for (const auto& [sha256, deletion] : deletions) {
    const Path artifact = m_folder / BlobId{sha256}.path();
    if (!is_file(artifact)) {
      continue;
    }
    for (const Digest& blob : deletion.blobs) {
      if (const Path path = m_folder / BlobId{blob}.path();
          is_file(path) && !manifests.contains(blob)) {
        add_once(files, path);
      }
    }
    files.push_back(artifact);
  }
  return files;
}

}  // namespace tfget::inline mirror
