#include <algorithm>

#include "client/cli/commands.hpp"
#include "client/cli/mirror/summary.hpp"
#include "client/cli/render.hpp"
#include "client/mirror/bundle.hpp"
#include "client/mirror/check.hpp"
#include "client/mirror/parts.hpp"
#include "client/session/config.hpp"

namespace tfget::inline cli {
namespace {

constexpr std::size_t problems_shown = 50;

struct MirrorCommandOptions {
  std::string folder;
  std::string file;
  std::string since;
  std::string split;
  bool fat32 = false;
  bool prune = false;
};

Path existing_mirror(const MirrorCommandOptions& options) {
  Path folder = normal_path(options.folder);
  if (count_trees(folder) == 0 && !stamp_of(folder / marker_name)) {
    throw Error(ErrorKind::usage,
                fmt::format("{} is not the directory of a mirror", quoted_input(options.folder)),
                "`tfget mirror sync` or `tfget mirror import` makes one");
  }
  return folder;
}

/// From --root, or else from the source that is configured for this folder.
std::optional<RegistryAddress> pins_for(const Config& config, const Path& folder) {
  if (!config.options.roots.empty()) {
    return config.named_address(folder.string(), Url::from_path(folder));
  }
  for (RegistryAddress& address : config.registry_addresses()) {
    if (address.url.is_file() && real_path(address.url.file_path()) == real_path(folder)) {
      return std::move(address);
    }
  }
  return std::nullopt;
}

void warn_unpinned(const Config& config) {
  config.reporter().warn(
      "no --root was given, so the mirror was checked against its own keys; that shows damage but "
      "not forgery, so compare the fingerprints with those that `tfget mirror sync` printed");
}

Report verify(const Config& config, const MirrorCommandOptions& options) {
  Fetcher fetcher = config.fetcher();
  const Path folder = existing_mirror(options);
  const auto pins = pins_for(config, folder);
  RegistryAddress address = pins ? *pins : self_pinned(folder);
  if (!pins) {
    address.grace_days = config.named_address("", address.url).grace_days;
  }
  Trees trees;
  try {
    trees = open_trees(address, pins ? config.trust() : TrustStore::forgetful(), fetcher,
                       current_time());
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::unreachable ? error.as(ErrorKind::integrity) : error;
  }
  MirrorCheck check = check_mirror(folder, trees, fetcher, config.reporter());
  if (const std::size_t count = check.problems.size(); count > 0) {
    check.problems.resize(std::min(count, problems_shown));
    throw Error(ErrorKind::integrity,
                fmt::format("{} has {}", folder.string(), count_of(count, "problem")),
                "repair the mirror with `tfget mirror sync --recheck`, or by importing it again",
                check.problems);
  }
  if (!pins) {
    warn_unpinned(config);
  }
  Report report{
      Json::object({{"files", check.checked.count},
                    {"bytes", check.checked.bytes},
                    {"not_mirrored", check.left_out},
                    {"pinned", pins.has_value()}}),
      {fmt::format("{} is sound: its signatures and {} ({}) were checked", folder.string(),
                   count_of(check.checked.count, "file"), human_size(check.checked.bytes))}};
  if (check.left_out > 0) {
    report.lines.push_back("listed but not mirrored: " + count_of(check.left_out, "build"));
  }
  describe_mirror(report, folder, check.trees);
  return report;
}

Report export_to_file(const Config& config, const MirrorCommandOptions& options) {
  Fetcher fetcher = config.fetcher();
  const Path folder = existing_mirror(options);
  if (options.fat32 && !options.split.empty()) {
    fail(ErrorKind::usage, "give either --fat32 or --split");
  }
  if (is_within(real_path(options.file), real_path(folder))) {
    fail(ErrorKind::usage, "{} may not be inside the mirror", options.file);
  }
  std::optional<std::uint64_t> part_size;
  if (options.fat32 || !options.split.empty()) {
    part_size = options.fat32 ? fat32_part : parse_part_size(options.split);
  }
  const Exported exported =
      export_mirror(folder, options.file, options.since, part_size, fetcher, config.reporter());
  Report report{Json::object(
      {{"files", Json::array(exported.files, [](const Path& file) { return file.string(); })}})};
  for (const Path& file : exported.files) {
    report.lines.push_back(fmt::format("wrote {} ({})", file.string(), human_size(size_of(file))));
  }
  describe_mirror(report, folder, exported.trees);
  // Where it is going, the folder does not exist yet.
  report.lines.resize(report.lines.size() - 2);
  append(report.lines,
         {"on the other side, run:",
          "  " + shell_command(
                     {"tfget", "mirror", "import", exported.files.front().filename().string(),
                      folder.filename().string(), "--root", report.json.view()["root"].str()})});
  return report;
}

Report import_from_file(const Config& config, const MirrorCommandOptions& options) {
  Fetcher fetcher = config.fetcher();
  const Path folder = normal_path(options.folder);
  const auto pins = pins_for(config, folder);
  const bool is_new = count_trees(folder) == 0;
  const UpdateResult result =
      import_mirror(options.file, folder, pins, options.prune, fetcher, config.reporter());
  if (!pins && is_new) {
    warn_unpinned(config);
  }
  return update_report(folder, result, {.prune = options.prune});
}

void declare_folder(Subcommand& command, MirrorCommandOptions& options) {
  command.value("DIR", options.folder, "", "The mirror's directory", required);
}

}  // namespace

void add_mirror_commands(Subcommand& top) {
  const auto options = std::make_shared<MirrorCommandOptions>();
  Subcommand mirror =
      top.group("mirror", "Keep a signed copy of packages for machines that have no network");
  add_sync_command(mirror);
  mirror.command("verify", "Check every signature and file of a mirror", verify, options)
      .with(declare_folder, *options);
  mirror
      .command("export", "Pack a mirror into a tar archive, to carry it to another network",
               export_to_file, options)
      .with(declare_folder, *options)
      .value("FILE", options->file, "", "The tar archive to write", required)
      .value(
          "--since", options->since, "EXPORT",
          "Include only what is new since this earlier export, given as its file or its first part")
      .flag(
          "--fat32", options->fat32,
          "Split the archive into FILE.001, FILE.002 and so on, each under FAT32's limit of 4 GiB")
      .value("--split", options->split, "SIZE",
             "Split the archive into parts of this size, such as 700M; by default it is one file");
  mirror
      .command("import",
               "Create or update a mirror from an archive that `tfget mirror export` wrote",
               import_from_file, options)
      .value("FILE", options->file, "", "The exported archive, or its first part", required)
      .with(declare_folder, *options)
      .flag("--prune", options->prune, "Delete the builds that the exported mirror no longer has");
}

}  // namespace tfget::inline cli
