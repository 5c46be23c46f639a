#include "client/cli/admin/commands.hpp"
#include "client/cli/admin/place.hpp"
#include "client/cli/render.hpp"
#include "registry/server/api/importing.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline cli {
namespace {

using Status = ImportedFile::Status;

struct ImportCommandOptions {
  RegistryPlace place;
  std::string source;
  Strings specs;
  HidingOptions hiding;
  bool no_pack = false;
  bool allow_secrets = false;
  bool dry_run = false;
};

Json imported_json(const ImportedFile& file) {
  return Json::object({{"filename", file.filename},
                       {"origin", file.origin},
                       {"sha256", file.sha256 ? Json(file.sha256->hex()) : Json()},
                       {"size", file.size},
                       {"status", to_string(file.status)},
                       {"note", Json::or_null(file.note)}});
}

Report run_import(const Config& config, const ImportCommandOptions& options) {
  const ImportOptions wanted{
      .source = Url::from_location(options.source),
      .specs =
          mapped(options.specs, [](const std::string& spec) { return Requirement::parse(spec); }),
      .upstream = options.hiding.parse(),
      .makes_packs = !options.no_pack,
      .allows_secrets = options.allow_secrets,
      .dry_run = options.dry_run};
  Registry registry = options.place.open();
  Fetcher fetcher = config.fetcher();
  std::vector<ImportedFile> files = import_files(registry, wanted, fetcher);
  // What needs attention comes last, where it is seen.
  std::ranges::stable_sort(files, {}, [](const ImportedFile& file) {
    return std::tuple(file.status == Status::refused, !file.note.empty(), file.filename);
  });

  std::vector<Strings> rows{{"FILE", "SIZE", "RESULT"}};
  std::map<Status, std::size_t> counts;
  for (const ImportedFile& file : files) {
    ++counts[file.status];
    rows.push_back(
        {file.filename, file.size ? human_size(*file.size) : "",
         fmt::format("{}{}{}", to_string(file.status), file.note.empty() ? "" : ": ", file.note)});
  }
  Report report{
      Json::object({{"dry_run", options.dry_run}, {"files", Json::array(files, imported_json)}}),
      table(rows)};
  report.lines.push_back(join(mapped(counts,
                                     [](const auto& count) {
                                       return fmt::format("{} {}", count.second,
                                                          to_string(count.first));
                                     }),
                              ", "));
  report.exit_code =
      counts[Status::refused] == files.size() ? static_cast<int>(ErrorKind::usage) : 0;
  return report;
}

}  // namespace

void add_import_command(Subcommand& registry) {
  const auto options = std::make_shared<ImportCommandOptions>();
  registry
      .command("import",
               "Copy packages into a registry from a Python index, a page of links or a list of "
               "releases",
               run_import, options)
      .with(options->place)
      .value("SOURCE", options->source, "", "The URL or directory to import from", required)
      .values("SPEC", options->specs, "",
              "Import only these requirements, such as demo or 'demo>=2'; by default everything")
      .with(options->hiding)
      .flag("--no-pack", options->no_pack,
            "Do not make packs, the second copies of large builds that install faster")
      .flag("--allow-secrets", options->allow_secrets,
            "Import a file even if it seems to hold a private key, a token or a password")
      .flag("--dry-run", options->dry_run, "List what would be imported, without downloading it");
}

}  // namespace tfget::inline cli
