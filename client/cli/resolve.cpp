#include <algorithm>

#include "client/cli/commands.hpp"
#include "client/cli/options.hpp"
#include "client/cli/python_report.hpp"
#include "client/cli/render.hpp"
#include "client/flow/library_choice.hpp"
#include "client/flow/places.hpp"
#include "client/host/detect.hpp"
#include "client/resolve/explain.hpp"
#include "client/session/choice.hpp"
#include "client/session/destinations.hpp"
#include "client/session/prefix_target.hpp"
#include "registry/choose/family.hpp"

namespace tfget {
namespace {

constexpr std::size_t losers_shown = 20;

struct ResolveOptions {
  std::string spec;
  ChoiceOptions choice;
  TargetOptions target;
  HostOptions hosts;
  std::string prefix;
  std::string layout;
};

Report report_of(const Selection& selection, Sources& sources,
                 const std::optional<ProvidedPython>& interpreter = {}) {
  const Judged& winner = selection.ranked.front();
  const std::vector<Judged> losers = losers_of(selection);

  const Candidate& chosen = *winner.candidate;
  const std::string note = passed_over_note(selection, chosen, {});
  const std::optional<Error> absence = sources.absence_of(chosen);
  Report report{
      Json::object({{"chosen", judged_json(winner)},
                    {"device", to_string(selection.device)},
                    {"mirrored", !absence},
                    {"interpreter", provided_json(interpreter)},
                    {"note", Json::or_null(note)}})
          .set("rejected", Json::array(losers, judged_json)),
      {fmt::format("chosen for the {}: {}", upper(to_string(selection.device)), label_of(chosen)),
       fmt::format(
           "  {}; {}",
           trust_text(chosen.trust(), chosen.listed ? chosen.listed->listing.publisher : ""),
           needs_line(chosen.build))}};
  if (!winner.runtime.empty()) {
    report.lines.push_back(fmt::format("  with a runtime of {} for {}",
                                       human_size(winner.runtime_bytes),
                                       join(winner.runtime, ", ")));
  }
  if (interpreter) {
    report.lines.push_back("  with " + provided_title(*interpreter));
  }
  append(report.lines, finding_lines(winner.judgement), "  ");
  if (!note.empty()) {
    report.lines.push_back("note: " + note);
  }
  if (absence) {
    report.lines.push_back(fmt::format("note: {}", absence->what()));
  }
  // An index lists each release for many platforms; a registry's builds are few, and each is of
  // interest.
  std::size_t shown = 0;
  for (const Judged& loser : losers) {
    if ((loser.candidate->listed || !loser.is_foreign()) && shown < losers_shown) {
      ++shown;
      report.lines.push_back("rejected: " + label_of(*loser.candidate));
      append(report.lines, reasons_against(loser), "  ");
    }
  }
  if (shown < losers.size()) {
    report.lines.push_back(
        fmt::format("{} older, or for another Python or platform; --json lists them",
                    count_of(losers.size() - shown, "more build") +
                        (losers.size() - shown == 1 ? " is" : " are")));
  }
  return report;
}

Request request_of(Session& session, const ChoiceOptions& choice,
                   const MarkerEnvironment& markers) {
  Request request = choice.request(session, markers);
  if (request.requirements.empty()) {
    fail(ErrorKind::usage, "the requirement's marker excludes this host");
  }
  return request;
}

Report resolve_library(Session& session, const ChoiceOptions& choice, Request request,
                       const ResolveOptions& options) {
  std::optional<PrefixTarget> target;
  if (!options.prefix.empty()) {
    target.emplace(session, options.prefix, options.target, Target::Access::look);
  }
  LibraryPlanner planner = library_planner(session, choice, std::move(request), options.hosts,
                                           options.layout, target ? &target->prefix() : nullptr);
  try {
    return report_of(planner.choose(), session.sources());
  } catch (const NoFit& refusal) {
    throw with_suggestions(refusal, session, choice, planner);
  }
}

Report resolve(Session& session, const ResolveOptions& options) {
  ChoiceOptions choice = options.choice;
  choice.specs = {options.spec};
  if (!options.prefix.empty()) {
    const MarkerEnvironment markers = markers_of(options.hosts.hosts(session).front());
    return resolve_library(session, choice, request_of(session, choice, markers), options);
  }
  const Target target(session, options.target, Target::Access::look);
  // Finding this machine's Pythons is slow, and a described host needs one only for a source
  // archive.
  const bool is_described = !options.hosts.is_local() && !options.target.is_named();
  Places places = places_for(session, target, options.target.is_named(), options.hosts,
                             is_described ? Purpose::judge : Purpose::plan);
  const Request request = request_of(session, choice, places.markers());
  if (asks_for_libraries(request, session.sources())) {
    return resolve_library(session, choice, request, options);
  }
  refuse_library_options(choice, options.layout);

  Report report;
  const auto choose = [&](std::vector<Destination> destinations, const ProvidedPython* provided) {
    for (Destination& destination : destinations) {
      destination.installed.erase(family_key(request.requirements.front().name));
    }
    report = report_of(session.planner().choose(request, destinations), session.sources(),
                       provided != nullptr ? std::optional(*provided) : std::nullopt);
  };
  if (is_described) {
    try {
      choose(places.at_hand, nullptr);
      return report;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::no_fit) {
        throw;
      }
    }
    if (session.sources().index() != nullptr) {
      places = places_for(session, target, false, options.hosts, Purpose::plan);
    }
  }
  with_fitting_python(session, choice, request, places, PlanDepth::preview, choose);
  return report;
}

}  // namespace

void add_resolve_command(Subcommand& top) {
  top.command("resolve", "Show which build would be chosen, and why each other lost", resolve,
              [](Subcommand& command, ResolveOptions& options) {
                command.value("SPEC", options.spec, "",
                              "A requirement such as tensorflow-gpu==1.12", required);
                declare(command, options.target);
                declare(command, options.hosts);
                declare(command, options.choice);
                declare_symbols(command, options.choice.symbols);
                declare_prefix(command, options.prefix);
                declare_layout(command, options.layout);
              });
}

}  // namespace tfget
