#include "registry/publish/unfinished.hpp"

#include <algorithm>
#include <array>

#include "registry/publish/privacy.hpp"
#include "registry/store/folder_tree.hpp"
#include "registry/store/own_names.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/trust/tuf.hpp"

namespace tfget::inline publish {
namespace {

constexpr const char* unfinished_name = "unfinished.json";
constexpr std::array top_files{"root.json", BucketAddress::filename, private_mark};
constexpr std::array tree_folders{"targets/projects", "targets", "metadata", "blobs/sha256",
                                  "blobs"};

const char* name_of(UnfinishedRegistry::Work work) {
  return work == UnfinishedRegistry::Work::init ? "init" : "restore";
}

void unmake_tree(const Path& folder) {
  const FolderTree tree(folder);
  for (const std::string inner : tree_folders) {
    for (const StoredFile& file : tree.list(inner + "/")) {
      if ((is_signed_path(file.path) || is_blob_path(file.path)) && !tree.is_elsewhere(file.path)) {
        tree.remove(file);
      }
    }
    discard_drafts(folder / inner);
    remove_if_empty(folder / inner);
  }
  for (const char* name : top_files) {
    tree.remove({name});
  }
}

}  // namespace

std::optional<UnfinishedRegistry> UnfinishedRegistry::read(const Path& state, Work work) {
  if (!is_file(state / unfinished_name)) {
    return std::nullopt;
  }
  const Json json = read_json(state / unfinished_name);
  json.view().expect_format(1);
  return json.view()["work"].str() == name_of(work)
             ? std::optional(UnfinishedRegistry{work, json.view()["root"].str()})
             : std::nullopt;
}

void UnfinishedRegistry::write(const Path& state) const {
  write_file(state / unfinished_name,
             Json::object({{"format", 1}, {"work", name_of(work)}, {"root", first_root}}).pretty());
}

void UnfinishedRegistry::clear(const Path& state) {
  discard(state / unfinished_name);
}

bool UnfinishedRegistry::accounts_for(const Path& folder) const {
  if (const auto root = FolderTree(folder).read(metadata_path(1, "root"), limits::tuf_root)) {
    return *root == first_root;
  }
  if (const auto root = FolderTree(folder).read("root.json", limits::tuf_root)) {
    return *root == first_root;
  }
  return !is_file(folder) && std::ranges::all_of(list_folder(folder), [](const Path& entry) {
    const std::string name = entry.filename().string();
    return is_draft_name(name) || includes(top_files, name) || includes(tree_folders, name);
  });
}

Path making_lock(const Path& state) {
  return state / "making.lock";
}

bool is_blank_state(const Path& state) {
  return !stamp_of(state) ||
         (is_folder(state) && std::ranges::all_of(list_folder(state), [&](const Path& entry) {
            return entry == making_lock(state) || is_draft_name(entry.filename().string());
          }));
}

void unmake(const Path& folder, const Path& state) {
  unmake_tree(folder);
  // The mark shows that the state was blank, and so that the keys are this command's.
  for (const char* name :
       {"keys", "catalog.json", "catalog.sqlite", "catalog.sqlite-wal", "catalog.sqlite-shm"}) {
    discard(state / name);
  }
  discard_drafts(state);
  UnfinishedRegistry::clear(state);
}

}  // namespace tfget::inline publish
