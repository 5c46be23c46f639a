#include "client/cli/commands.hpp"
#include "client/cli/fleet/fleet_report.hpp"
#include "client/cli/options.hpp"
#include "client/cli/render.hpp"
#include "client/flow/fleet_survey.hpp"
#include "client/publish/enrolment.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline cli {
namespace {

struct FleetOptions {
  ChoiceOptions choice;
  HostOptions hosts;
  std::string driver;
  Strings without;
  Strings runs;
  bool fewest = false;
  std::string output;
};

Strings write_recipes(const Fewest& fewest, const Path& folder) {
  Strings files;
  for (const ServingRecipe& each : folder.empty() ? std::vector<ServingRecipe>() : fewest.recipes) {
    const Path file =
        folder / fmt::format("{}-{}.{}", each.recipe.build.name, files.size() + 1,
                             each.recipe.hosts.front().os == "windows" ? "ps1" : "sh");
    make_directories(folder);
    write_file(file, recipe_script(each.recipe));
    files.push_back(file.string());
  }
  return files;
}

std::vector<Report> survey_each(const Config& config, const FleetOptions& options,
                                const std::vector<Host>& hosts, const WhatIf& what_if) {
  const UserRequirements all = UserRequirements::read(options.choice, config);
  all.note_settings(config);
  Session session(config, all.file);
  std::vector<FleetSurvey> surveys;
  std::vector<CandidatePtr> candidates;
  for (const std::string& spec : options.choice.specs) {
    ChoiceOptions one = options.choice;
    one.specs = {spec};
    extend(candidates,
           surveys.emplace_back(session, UserRequirements::read(std::move(one), config), hosts)
               .builds_concerned());
  }
  what_if.expect_among(candidates);
  std::vector<Report> reports;
  for (FleetSurvey& survey : surveys) {
    const std::vector<FleetRow> rows = survey.rows(what_if);
    Report report = choices_report(survey.requirement().str(), rows, !what_if.empty());
    if (survey.leaves_out_dependencies(rows)) {
      report.lines.emplace_back(
          "  its dependencies, which no registry holds, were not checked; `tfget lock --host` does "
          "that");
    }
    if (options.fewest) {
      const Fewest fewest = survey.fewest(what_if);
      const Report part = fewest_report(fewest, write_recipes(fewest, options.output));
      report.json.set("fewest", part.json);
      append(report.lines, part.lines, "  ");
    }
    reports.push_back(std::move(report));
  }
  return reports;
}

Report show_fleet(const Config& config, const FleetOptions& options) {
  const WhatIf what_if = WhatIf::parse(options.driver, options.without);
  const bool has_specs = !options.choice.specs.empty();
  if (!has_specs && (!what_if.empty() || options.fewest)) {
    throw Error(ErrorKind::usage, "--driver, --without and --fewest need a project, so name one",
                "such as `tfget fleet torch --driver 550.54`");
  }
  if (!options.output.empty() && !options.fewest) {
    fail(ErrorKind::usage, "--output goes with --fewest");
  }
  Strings watched = mapped(options.runs, parse_digest_prefix);
  extend(watched, what_if.without);
  const std::vector<Host> hosts = fleet_hosts(config, options.hosts);
  const Report listed = hosts_report(hosts);
  Report report{Json::object({{"hosts", listed.json}}),
                has_specs || !watched.empty() ? Strings() : listed.lines};
  Json specs = Json::array();
  for (const Report& each :
       has_specs ? survey_each(config, options, hosts, what_if) : std::vector<Report>()) {
    specs.push(each.json);
    append(report.lines, each.lines);
    report.exit_code = std::max(report.exit_code, each.exit_code);
  }
  const Json uses = Json::array(uses_of(hosts, watched), &BuildUse::to_json);
  append(report.lines, watched.empty() ? Strings() : use_lines(uses.view()));
  report.json.set("specs", specs).set("installed", uses);
  return report;
}

}  // namespace

void add_fleet_command(Subcommand& top) {
  const auto options = std::make_shared<FleetOptions>();
  top.command("fleet",
              "Show which build each of many machines would get, and why any would get none",
              show_fleet, options)
      .values("SPEC", options->choice.specs, "",
              "The requirements to check, each on its own; with none, the machines are listed")
      .values("--host", options->hosts.files, "FILE|DIR",
              "An output of `tfget host --json`, or a directory of them; by default the machines "
              "enrolled in the registry")
      .value("--driver", options->driver, "VERSION",
             "Show what would change if every machine with a GPU had this NVIDIA driver")
      .values("--without", options->without, "SHA256",
              "Show what would change if the build with this digest were yanked; may repeat")
      .values("--runs", options->runs, "SHA256",
              "Show the machines that have reported the build with this digest as installed; may "
              "repeat")
      .flag("--fewest", options->fewest,
            "Find the smallest set of builds that covers every machine")
      .value("--output", options->output, "DIR",
             "With --fewest, write a build script to this directory for each build that does not "
             "exist yet")
      .with(options->choice);
}

}  // namespace tfget::inline cli
