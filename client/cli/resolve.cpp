#include <algorithm>

#include "client/cli/commands.hpp"
#include "client/cli/options.hpp"
#include "client/cli/pip_options.hpp"
#include "client/cli/python_report.hpp"
#include "client/cli/render.hpp"
#include "client/env/name_lists.hpp"
#include "client/flow/planning.hpp"
#include "client/resolve/explain.hpp"

namespace tfget::inline cli {
namespace {

constexpr std::size_t rejected_shown = 20;

struct ResolveOptions {
  std::string spec;
  ChoiceOptions choice;
  TargetOptions target;
  HostOptions hosts;
};

Report report_of(const Plan& plan, Sources& sources) {
  const Selection& selection = plan.selection;
  const auto& interpreter = plan.env.interpreter;
  const Judged& winner = selection.ranked.front();
  const std::vector<Judged> rejected = rejected_in(selection);

  const Candidate& chosen = *winner.candidate;
  const std::string note = passed_over_note(selection, chosen, {});
  const std::optional<Error> absence = sources.absence_of(chosen);
  Report report{
      Json::object({{"chosen", judged_json(winner)},
                    {"device", to_string(selection.device)},
                    {"mirrored", !absence},
                    {"interpreter", managed_json(interpreter)},
                    {"note", Json::or_null(note)}})
          .set("rejected", Json::array(rejected, judged_json)),
      {fmt::format("chosen for the {}: {}", upper(to_string(selection.device)), label_of(chosen)),
       fmt::format("  {}; {}", trust_of(chosen), known_needs_line(chosen))}};
  if (!winner.runtime.empty()) {
    report.lines.push_back(
        fmt::format("  with a runtime of {} for {}", human_size(winner.runtime_bytes),
                    some_of(Strings(winner.runtime.begin(), winner.runtime.end()))));
  }
  if (interpreter) {
    report.lines.push_back("  with " + managed_title(*interpreter));
  }
  append(report.lines, finding_lines(winner.judgement), "  ");
  if (!note.empty()) {
    report.lines.push_back("note: " + note);
  }
  if (const std::string unread = unread_note(plan); !unread.empty()) {
    report.lines.push_back("note: " + unread);
  }
  if (absence) {
    report.lines.push_back(fmt::format("note: {}", absence->what()));
  }
  // An index lists each release for many platforms; a registry's builds are few, and each is of
  // interest.
  std::size_t shown = 0;
  for (const Judged& loser : rejected) {
    if ((loser.candidate->listed || !loser.is_foreign()) && shown < rejected_shown) {
      ++shown;
      report.lines.push_back("rejected: " + label_of(*loser.candidate));
      append(report.lines, reasons_against(loser), "  ");
    }
  }
  if (shown < rejected.size()) {
    report.lines.push_back(
        fmt::format("{} older, or for another Python or platform; --json lists them",
                    count_of(rejected.size() - shown, "more build") +
                        (rejected.size() - shown == 1 ? " is" : " are")));
  }
  return report;
}

Report resolve(const Config& config, const ResolveOptions& options) {
  ChoiceOptions choice = options.choice;
  choice.specs = {options.spec};
  const Target target(config, options.target, Target::Access::look);
  PossibleEnvs possible =
      possible_envs_for(target, target.is_named(), options.hosts, Purpose::plan);
  possible.may_be_libraries = true;
  const auto wanted = UserRequirements::read(choice, target.config());
  wanted.note_settings(target.config());
  Session session(target.config(), wanted.file);
  Planning planning(session, wanted, possible);
  planning.expect_fitting_options();
  return report_of(planning.choose(), planning.session().sources());
}

}  // namespace

void add_resolve_command(Subcommand& top) {
  const auto options = std::make_shared<ResolveOptions>();
  Subcommand command = top.command(
      "resolve", "Show which build of a package would be installed, and why the others would not",
      resolve, options);
  command.value("SPEC", options->spec, "", "A requirement such as tensorflow-gpu==1.12", required)
      .with(options->target)
      .with(options->hosts)
      .with(options->choice)
      .with(declare_symbols, options->choice.symbols)
      .with(declare_prefix, options->target.prefix)
      .with(declare_layout, options->choice.layout);
  declare_pips_limits(command);
}

}  // namespace tfget::inline cli
