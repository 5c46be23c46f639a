#include "registry/store/storage.hpp"

#include <algorithm>

#include "registry/store/bucket_tree.hpp"
#include "registry/store/own_names.hpp"
#include "registry/store/postgres_text.hpp"
#include "schema/base/files.hpp"
#include "schema/trust/tuf.hpp"

namespace tfget::inline store {
namespace {

constexpr const char* catalog_file = "catalog.sqlite";
constexpr const char* catalog_pointer = "catalog.json";

void remove_for_good(const Path& path) {
  discard(path);
  if (stamp_of(path)) {
    fail(ErrorKind::failure, "cannot remove {}", path.string());
  }
  sync_directory(path.parent_path());
}

/// Apart from the probe of a run that was killed.
bool holds_anything(const PublicTree& tree) {
  const auto holds = [&](const char* start) {
    return !std::ranges::all_of(tree.list(start), is_probe_path, &StoredFile::path);
  };
  return tree.find("root.json") || std::ranges::any_of(PublicTree::signed_folders, holds) ||
         holds(PublicTree::blob_folder) || holds(PublicTree::upload_folder);
}

}  // namespace

bool has_catalog(const Path& state) {
  return is_file(state / catalog_pointer) || is_file(state / catalog_file);
}

std::string postgres_of(const Path& state) {
  if (!is_file(state / catalog_pointer)) {
    return {};
  }
  const Json pointer = read_json(state / catalog_pointer);
  pointer.view().expect_format(1);
  if (!is_postgres_url(pointer.view()["url"].str())) {
    pointer.view()["url"].reject("must start with postgresql://");
  }
  return pointer.view()["url"].str();
}

std::unique_ptr<Database> open_database(const Path& state, const std::string& postgres) {
  return postgres.empty() ? open_sqlite(state / catalog_file) : open_postgres(postgres);
}

void name_catalog(const Path& state, const std::string& postgres) {
  postgres.empty()
      ? remove_for_good(state / catalog_pointer)
      : write_file(state / catalog_pointer,
                   Json::object({{"format", 1}, {"url", postgres}}).pretty(), FileMode::secret);
}

void name_bucket(const Path& folder, const std::optional<BucketAddress>& bucket) {
  bucket ? write_file(folder / BucketAddress::filename, bucket->to_json().pretty())
         : remove_for_good(folder / BucketAddress::filename);
}

BucketAddress claim_bucket(BucketAddress address, std::string_view first_root, Reporter& reporter) {
  const BucketTree tree(address);
  address.conditional = tree.prepare();
  address.id = random_hex(16);
  const auto there = tree.read(metadata_path(1, "root"), limits::tuf_root);
  if (there ? *there != first_root : holds_anything(tree)) {
    throw Error(ErrorKind::usage,
                fmt::format("{} already holds {}", address.str(),
                            there ? "another registry" : "files where a registry's would go"),
                "name another bucket, or a new prefix, as in s3://BUCKET/PREFIX");
  }
  if (!address.conditional) {
    reporter.warn(
        "this store does not support If-Match on a write. If a server loses its connection to "
        "PostgreSQL "
        "as it signs, readers may be given older metadata, and refuse it, until the next write");
  }
  return address;
}

void mark_in_use(const PublicTree& tree) {
  if (tree.bucket() != nullptr) {
    tree.put(in_use_mark, tree.bucket()->id);
  }
}

void unmark(const PublicTree& tree) {
  if (tree.bucket() != nullptr) {
    tree.remove({in_use_mark});
  }
}

}  // namespace tfget::inline store
