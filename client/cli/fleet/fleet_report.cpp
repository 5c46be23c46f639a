#include "client/cli/fleet/fleet_report.hpp"

#include "client/cli/render.hpp"
#include "client/env/name_lists.hpp"
#include "registry/choose/report.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline cli {
namespace {

/// A larger fleet is shown by outcome.
constexpr std::size_t most_rows = 50;

std::string outcome_of(const HostChoice& choice) {
  return choice.chosen ? label_of(*choice.chosen->candidate) : "nothing";
}

std::string change_of(const FleetRow& row) {
  return row.before && row.is_changed() ? "in place of " + outcome_of(*row.before) : "";
}

Strings names_in(const std::vector<const FleetRow*>& rows) {
  return mapped(rows, [](const FleetRow* row) { return row->host->name; });
}

std::string brief_text(const JsonView& build) {
  return build.is_null() ? "nothing"
                         : fmt::format("{} ({})", build["filename"].str(),
                                       build["sha256"].str_or().substr(0, 12));
}

}  // namespace

std::string some_hosts(const Strings& names) {
  return some_of(names, 8);
}

Report hosts_report(const std::vector<Host>& hosts) {
  std::vector<Strings> rows{{"HOST", "SYSTEM", "PYTHON", "GPUS", "DRIVER", "REPORTS"}};
  for (const Host& host : hosts) {
    const auto gpus =
        to_set(mapped(host.gpus, [](const Gpu& gpu) { return gpu.cc ? gpu.cc->str() : gpu.name; }));
    rows.push_back({host.name, host.libc ? host.libc->str() : host.os,
                    host.python ? host.python->str() : "", join(gpus, ", "),
                    host.driver ? host.driver->str() : "",
                    host.installed.empty() ? "" : count_of(host.installed.size(), "package")});
  }
  return {Json::array(hosts, [](const Host& host) { return Json(host.name); }), table(rows)};
}

Report choices_report(const std::string& spec, const std::vector<FleetRow>& rows,
                      bool is_supposed) {
  const auto groups = by_outcome(rows);
  Strings unserved;
  std::vector<Strings> cells{{"HOST", "GETS", "NOTE"}};
  Strings summaries;
  for (const auto& group : groups) {
    const FleetRow& first = *group.front();
    const std::string note =
        first.choice.note() + (first.is_changed() ? "; " + change_of(first) : "");
    for (const FleetRow* row : group) {
      cells.push_back({row->host->name, outcome_of(first.choice), note});
    }
    append(summaries,
           {fmt::format("{}: {}", count_of(group.size(), "host"), outcome_of(first.choice)),
            "  " + note, "  " + some_hosts(names_in(group))});
    append(unserved, first.choice.chosen ? Strings() : names_in(group));
  }
  const auto changed = std::ranges::count_if(rows, &FleetRow::is_changed);
  Report report{Json::object({{"spec", spec},
                              {"hosts", Json::array(rows, &FleetRow::to_json)},
                              {"unserved", unserved},
                              {"fewest", Json()}}),
                {fmt::format("{}: {} of {} served{}", spec, rows.size() - unserved.size(),
                             count_of(rows.size(), "host"),
                             is_supposed ? fmt::format(", {} changed", changed) : "")},
                unserved.empty() ? 0 : static_cast<int>(ErrorKind::no_fit)};
  append(report.lines, rows.size() <= most_rows ? table(cells) : summaries, "  ");
  return report;
}

Report fewest_report(const Fewest& fewest, const Strings& recipes) {
  Strings lines;
  if (!fewest.existing.empty()) {
    lines.emplace_back(fewest.is_least ? "the smallest set of existing builds:"
                                       : "the smallest set of existing builds that was found:");
  }
  Json existing = Json::array();
  for (const ServingBuild& each : fewest.existing) {
    existing.push(Json::object({{"build", brief_json(each.build)}, {"hosts", each.hosts}}));
    lines.push_back(fmt::format("  {} serves {}", label_of(*each.build), some_hosts(each.hosts)));
  }
  if (!fewest.recipes.empty()) {
    lines.emplace_back(fewest.unserved.empty() ? "or, to be built:"
                                               : "to be built, for the hosts that get nothing:");
  }
  Json wanted = Json::array();
  for (std::size_t index = 0; index < fewest.recipes.size(); ++index) {
    const auto& [recipe, hosts] = fewest.recipes[index];
    const std::string file = index < recipes.size() ? recipes[index] : "";
    wanted.push(Json::object(
        {{"recipe", recipe_json(recipe)}, {"hosts", hosts}, {"file", Json::or_null(file)}}));
    append(lines,
           {fmt::format("  {} {} serves {}", recipe.build.title(), recipe.build.tag.str(),
                        some_hosts(hosts)),
            "    " + needs_line(recipe.build),
            file.empty() ? "    --output DIR writes its recipe" : "    its recipe is " + file});
  }
  if (!fewest.unserved.empty() && !fewest.without_recipe.empty()) {
    lines.push_back("no recipe is known for " + some_hosts(fewest.without_recipe));
  }
  return {Json::object({{"existing", existing},
                        {"is_least", fewest.is_least},
                        {"unserved", fewest.unserved},
                        {"recipes", wanted},
                        {"without_recipe", fewest.without_recipe}}),
          lines};
}

Strings use_lines(const JsonView& uses) {
  std::vector<Strings> rows{{"HOST", "HAS", "IN"}};
  for (const JsonView& use : uses.items()) {
    rows.push_back(
        {use["host"].str(),
         fmt::format("{} ({})", use["title"].str(), use["sha256"].as<Digest>().short_hex()),
         use["environment"].str()});
  }
  Strings lines{rows.size() == 1
                    ? "no host reports it installed; `tfget enrol --env DIR` makes such a report"
                    : "it is installed here:"};
  append(lines, rows.size() == 1 ? Strings() : table(rows), "  ");
  return lines;
}

Strings yank_effect_lines(const JsonView& effect) {
  const std::size_t count = effect["hosts"].size();
  if (count == 0) {
    return {"no host is enrolled, so give --host FILE|DIR to see what would change"};
  }
  Strings lines;
  for (const JsonView& change : effect["changes"].items()) {
    std::map<std::string, Strings> outcomes;
    for (const JsonView& row : change["hosts"].items()) {
      outcomes[fmt::format("{}: {}", brief_text(row["chosen"]), row["note"].str())].push_back(
          row["name"].str());
    }
    lines.push_back(fmt::format("for {}, {} of {} would get something else", change["spec"].str(),
                                change["hosts"].items().size(), count_of(count, "host")));
    for (const auto& [outcome, names] : outcomes) {
      append(lines, {"  " + some_hosts(names), "    " + outcome});
    }
  }
  append(lines, use_lines(effect["installed"]));
  return lines;
}

}  // namespace tfget::inline cli
