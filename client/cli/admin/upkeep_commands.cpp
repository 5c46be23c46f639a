#include "client/cli/admin/commands.hpp"
#include "client/cli/admin/place.hpp"
#include "client/cli/render.hpp"
#include "client/session/config.hpp"
#include "registry/admin/backup.hpp"
#include "registry/admin/check.hpp"
#include "registry/admin/collect.hpp"

namespace tfget::inline cli {
namespace {

struct CareOptions {
  RegistryPlace place;
  std::string backup;
  CollectOptions collect;
};

Report check(const Config& config, const CareOptions& options) {
  Registry registry = options.place.open();
  const CheckResult result = check_registry(registry, config.reporter(), current_time());
  Strings all;
  Strings lines;
  const auto show = [&](const Strings& problems, const std::string& remedy) {
    append(all, problems);
    append(lines, problems);
    append(lines, problems.empty() ? Strings() : Strings{"hint: " + remedy});
  };
  show(result.index_problems,
       fmt::format("`tfget registry renew {}` writes the signed files afresh",
                   shell_quote(options.place.folder)));
  show(result.blob_problems, "publish those builds again, or copy the blobs from a backup");
  show(result.deleted_problems,
       fmt::format("`tfget registry gc {}` removes them", shell_quote(options.place.folder)));
  show(result.catalog_problems, "restore a backup");
  lines.push_back(all.empty()
                      ? fmt::format("the catalogue, the signatures and the blobs agree: {}, {}, {}",
                                    count_of(result.projects, "project"),
                                    count_of(result.blobs, "blob"), human_size(result.bytes))
                      : "found " + count_of(all.size(), "problem"));
  return {Json::object({{"ok", all.empty()},
                        {"projects", result.projects},
                        {"blobs", result.blobs},
                        {"bytes", result.bytes},
                        {"problems", all}}),
          lines, all.empty() ? 0 : static_cast<int>(ErrorKind::integrity)};
}

Report collect(const Config& /*config*/, const CareOptions& options) {
  Registry registry = options.place.open();
  const Collected collected = collect_garbage(registry, options.collect, current_time());
  return {Json::object({{"files", collected.files},
                        {"bytes", collected.bytes},
                        {"dry_run", options.collect.dry_run}}),
          {fmt::format("{} {}, {}", options.collect.dry_run ? "would remove" : "removed",
                       count_of(collected.files, "file"), human_size(collected.bytes))}};
}

Json copied_json(const BackupCopy& copied) {
  return Json::object({{"taken", format_time(copied.taken)},
                       {"blobs", copied.blobs},
                       {"copied_blobs", copied.new_blobs},
                       {"copied_bytes", copied.new_bytes}});
}

Report backup(const Config& config, const CareOptions& options) {
  Registry registry = options.place.open();
  const BackupCopy copied = back_up(registry, options.backup, config.reporter(), current_time());
  return {
      copied_json(copied).set("backup", options.backup),
      {fmt::format("backed up to {}: {}, of which {} new, {}", options.backup,
                   count_of(copied.blobs, "blob"), copied.new_blobs, human_size(copied.new_bytes)),
       "it holds the private keys; restore it with:",
       "  " +
           shell_command({"tfget", "registry", "restore", options.backup, options.place.folder})}};
}

Report restore_backup(const Config& config, const CareOptions& options) {
  const BackupCopy copied =
      restore(options.backup, options.place.folder, config.reporter(), current_time());
  config.reporter().warn(fmt::format(
      "all that was done after {} is undone: repeat any yank, deletion or revocation since then",
      format_time(copied.taken)));
  return {copied_json(copied).set("registry", options.place.folder),
          {fmt::format("restored {} with {}, and signed it afresh", options.place.folder,
                       count_of(copied.blobs, "blob"))}};
}

}  // namespace

void add_care_commands(Subcommand& registry) {
  const auto options = std::make_shared<CareOptions>();
  registry
      .command("check", "Check that a registry's catalogue, signatures and stored files agree",
               check, options)
      .with(options->place);
  registry
      .command("gc",
               "Remove a registry's outdated metadata, unreferenced files and abandoned uploads",
               collect, options)
      .with(options->place)
      .flag("--dry-run", options->collect.dry_run,
            "Count what would be removed, without removing it")
      .flag("--now", options->collect.at_once,
            "Also remove recent files that a download or upload in progress may still need");
  registry
      .command("backup", "Back up a registry with its private keys, even while it is being served",
               backup, options)
      .with(options->place)
      .value("BACKUP", options->backup, "",
             "A new directory for the backup, or an earlier backup to update", required);
  registry.command("restore", "Restore a registry from a backup", restore_backup, options)
      .value("BACKUP", options->backup, "", "The directory that `tfget registry backup` wrote",
             required)
      .value("DIR", options->place.folder, "", "A new or empty directory for the restored registry",
             required);
}

}  // namespace tfget::inline cli
