#include "client/cli/mirror/summary.hpp"

#include <algorithm>
#include <span>

#include "client/cli/render.hpp"
#include "client/flow/host_plans.hpp"

namespace tfget::inline cli {
namespace {

constexpr std::size_t builds_shown = 40;
/// Less than this is too short for a disk that is carried by hand.
constexpr Time short_life = 30 * one_day;

Json time_json(const std::optional<Time>& time) {
  return time ? Json(format_time(*time)) : Json();
}

Strings expiry_lines(Time expires, Time now) {
  const auto days = static_cast<std::size_t>((std::abs(expires - now) + one_day / 2) / one_day);
  const std::string span = days == 0 ? "less than a day" : count_of(days, "day");
  Strings text{expires > now ? fmt::format("it expires at {}, in {}; sync it again before then",
                                           format_time(expires), span)
                             : fmt::format("it expired at {}, {} ago; sync it again",
                                           format_time(expires), span)};
  if (expires < now + short_life) {
    text.emplace_back(
        "  if it cannot be refreshed that often, sync with --lifetime 45d, or have readers add "
        "--grace DAYS");
  }
  return text;
}

Strings added_lines(std::vector<Statement> added) {
  std::ranges::stable_sort(added, std::greater(),
                           [](const Statement& build) { return build.artifact.size; });
  std::vector<Strings> rows;
  for (std::size_t index = 0; index < std::min(added.size(), builds_shown); ++index) {
    const Statement& build = added[index];
    rows.push_back({build.filename,
                    build.artifact.size > 0 ? human_size(build.artifact.size) : "size unknown"});
  }
  if (added.size() > builds_shown) {
    rows.push_back({fmt::format("and {} more", added.size() - builds_shown)});
  }
  return table(rows);
}

Error refusal_of(const std::vector<Error>& refusals, const UpdateOptions& options) {
  const Error first = with_other_gaps(refusals);
  Strings details = first.details();
  details.push_back(
      fmt::format("the rest of the mirror {} brought up to date, with all yanks and revocations{}",
                  options.dry_run ? "would be" : "was", options.prune ? ", but not pruned" : ""));
  return {first.kind(), first.what(), first.hint(), details};
}

}  // namespace

void describe_mirror(Report& report, const Path& folder, const std::vector<TreeSummary>& trees) {
  Json listed = Json::array();
  Strings roots;
  std::optional<Time> expires;
  std::size_t builds = 0;
  for (std::size_t index = 0; index < trees.size(); ++index) {
    const TreeSummary& tree = trees[index];
    if (tree.root && tree.expires) {
      roots.push_back("sha256:" + tree.root->hex());
      expires = std::min(*tree.expires, expires.value_or(INT64_MAX));
    }
    builds += tree.builds;
    listed.push(Json::object({{"path", tree_prefix(index)},
                              {"root", tree.root ? Json(roots.back()) : Json()},
                              {"expires", time_json(tree.expires)},
                              {"builds", tree.builds}}));
  }
  const bool is_whole = !trees.empty() && roots.size() == trees.size();
  std::string reader = is_whole ? reader_command(folder, trees.front().root.value()) : "";
  for (std::size_t index = 1; is_whole && index < roots.size(); ++index) {
    reader += "," + roots[index];
  }
  report.json.set("mirror", folder.string()).set("trees", listed).set("builds", builds);
  report.json.set("root", Json::or_null(is_whole ? join(roots, ",") : ""))
      .set("expires", time_json(expires))
      .set("reader_command", Json::or_null(reader));
  if (expires) {
    append(report.lines, expiry_lines(*expires, current_time()));
  }
  if (is_whole) {
    append(report.lines, {"a reader runs:", "  " + reader});
  }
}

Report update_report(const Path& folder, const UpdateResult& result, const UpdateOptions& options) {
  if (!result.refusals.empty()) {
    throw refusal_of(result.refusals, options);
  }
  const auto build_json = [](const Statement& build) {
    return Json::object({{"name", build.build.name},
                         {"version", build.build.version},
                         {"filename", build.filename},
                         {"size", build.artifact.size}});
  };
  const auto amount_json = [](const Amount& amount) {
    return Json::object({{"count", amount.count}, {"bytes", amount.bytes}});
  };
  Report report{Json::object({{"dry_run", options.dry_run},
                              {"added", Json::array(result.added, build_json)},
                              {"bytes", result.added_bytes},
                              {"present", amount_json(result.present)},
                              {"unwanted", amount_json(result.surplus)},
                              {"deleted", amount_json(result.deleted)},
                              {"private", result.is_private},
                              {"pruned", options.prune && !options.dry_run}})};
  report.lines.push_back(fmt::format("{} {} ({}) to {}", options.dry_run ? "would copy" : "copied",
                                     count_of(result.added.size(), "build"),
                                     human_size(result.added_bytes), folder.string()));
  append(report.lines, added_lines(result.added), "  ");
  if (result.present.count > 0) {
    report.lines.push_back(fmt::format("already there: {} ({})",
                                       count_of(result.present.count, "build"),
                                       human_size(result.present.bytes)));
  }
  if (result.surplus.count > 0) {
    const std::string amount = fmt::format("{} ({})", count_of(result.surplus.count, "file"),
                                           human_size(result.surplus.bytes));
    report.lines.push_back(
        options.prune ? fmt::format("{} {}", options.dry_run ? "would prune" : "pruned", amount)
                      : fmt::format("no longer wanted: {}, which --prune drops", amount));
  }
  if (result.deleted.count > 0) {
    report.lines.push_back(fmt::format("{} {} ({}) of builds that their registry has deleted",
                                       options.dry_run ? "would remove" : "removed",
                                       count_of(result.deleted.count, "file"),
                                       human_size(result.deleted.bytes)));
  }
  if (result.is_private) {
    report.lines.emplace_back(
        "the mirror is private, as its source is, so `tfget registry serve` serves it only with "
        "--public");
  }
  describe_mirror(report, folder, result.trees);
  return report;
}

}  // namespace tfget::inline cli
