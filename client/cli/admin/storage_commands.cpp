#include "client/cli/admin/commands.hpp"
#include "client/cli/admin/place.hpp"
#include "client/session/config.hpp"
#include "registry/admin/move.hpp"

namespace tfget::inline cli {
namespace {

struct MigrateOptions {
  RegistryPlace place;
  StorageOptions storage;
};

Report migrate_storage(const Config& config, const MigrateOptions& options) {
  const StorageOptions& named = options.storage;
  if (named.catalog.empty() && named.blobs.empty()) {
    throw Error(ErrorKind::usage, "neither --catalog nor --blobs says where to move the registry",
                "add --catalog postgresql://… and --blobs s3://BUCKET, or --catalog sqlite and "
                "--blobs folder");
  }
  const Storage wanted = named.parse();
  Registry before =
      Registry::open(options.place.folder, options.place.state, Registry::Purpose::move);
  const bool was_bucket = before.tree().bucket() != nullptr;
  // Two stores may have buckets of one name.
  const std::string old_files =
      was_bucket ? before.tree().bucket()->url().shown() : before.tree().shown();
  const bool was_shared = before.catalog().database().is_shared();
  CatalogMove catalog_move(
      before, named.catalog.empty() ? postgres_of(before.state_folder()) : wanted.postgres);
  const auto copied = named.blobs.empty()
                          ? std::nullopt
                          : move_files(before, wanted.bucket, config.reporter(), current_time());
  const bool moved_catalog = catalog_move.carry_out(current_time());

  Registry after = options.place.open();
  const Copied counts = copied.value_or(Copied());
  Strings lines{
      moved_catalog
          ? fmt::format("moved the catalogue to {}; the one in {} is no longer used",
                        after.catalog().database().shown(), before.catalog().database().shown())
          : "the catalogue stays in " + after.catalog().database().shown(),
      copied ? fmt::format("moved the public files to {}: {}, of which {} new, {}",
                           after.tree().shown(), count_of(counts.blobs, "blob"), counts.new_blobs,
                           human_size(counts.new_bytes))
             : "the public files stay in " + after.tree().shown()};
  if (copied) {
    config.reporter().warn(fmt::format(
        "the copy in {} no longer changes: point any web server or CDN that reads it at the new "
        "place, and then delete its blobs, metadata and targets",
        old_files));
  }
  if ((copied && was_bucket) || (moved_catalog && was_shared)) {
    lines.emplace_back(
        "if a server runs on another machine, give it new copies of the registry's directory and "
        "its state directory");
  }
  return {storage_json(after)
              .set("moved_catalog", moved_catalog)
              .set("moved_blobs", copied.has_value())
              .set("copied_blobs", counts.new_blobs)
              .set("copied_bytes", counts.new_bytes),
          lines};
}

}  // namespace

void add_storage_commands(Subcommand& registry) {
  const auto options = std::make_shared<MigrateOptions>();
  registry
      .command("migrate",
               "Move a registry's catalogue between SQLite and PostgreSQL, or its files between "
               "DIR and S3",
               migrate_storage, options)
      .with(options->place)
      .with(options->storage);
}

}  // namespace tfget::inline cli
