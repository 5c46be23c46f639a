#include <algorithm>
#include <limits>

#include "client/cache/prune.hpp"
#include "client/cli/cache/commands.hpp"
#include "client/cli/option_values.hpp"
#include "client/cli/render.hpp"
#include "client/session/config.hpp"

namespace tfget::inline cli {
namespace {

using Kind = CacheItem::Kind;

constexpr Time default_age = 30 * one_day;

struct Options {
  std::string older_than;
  std::string max_size;
  bool unlinked = false;
  bool check = false;
  bool dry_run = false;

  CheckLevel level() const { return check ? CheckLevel::contents : CheckLevel::usual; }
};

Json item_json(const CacheItem& item, const CacheUsage& usage) {
  Json json = Json::object({{"path", item.path.string()},
                            {"bytes", usage.size_of(item)},
                            {"last_used", item.used > 0 ? Json(format_time(item.used)) : Json()},
                            {"in_use", item.in_use}});
  if (item.kind == Kind::build) {
    json.set("key", item.lease.hex()).set("title", Json::or_null(item.title));
    json.set("damaged", item.damaged).set("linked", item.linked);
  }
  return json;
}

Strings row_of(const CacheItem& build, const CacheUsage& usage) {
  Strings state{build.damaged ? "damaged" : "", build.linked ? "linked" : "",
                build.in_use ? "in use" : ""};
  std::erase(state, "");
  return {build.title, build.lease.short_hex(), human_size(usage.size_of(build)),
          build.used > 0 ? format_date(build.used) : "", join(state, ", ")};
}

Report info(const Config& config, const Options& options) {
  const Path& root = config.cache().root();
  const CacheUsage usage = survey_cache(root, options.level());
  std::vector<const CacheItem*> builds;
  for (const CacheItem& item : usage.items) {
    if (item.kind == Kind::build) {
      builds.push_back(&item);
    }
  }
  std::ranges::stable_sort(builds, std::greater(),
                           [&](const CacheItem* build) { return usage.size_of(*build); });
  const std::uint64_t waste = plan_pruning(usage, {}).bytes;
  const auto build_json = [&](const CacheItem* build) { return item_json(*build, usage); };
  Report report{Json::object({{"folder", root.parent_path().string()},
                              {"bytes", usage.size()},
                              {"linked_bytes", usage.linked_size()},
                              {"saved_bytes", usage.saved_size()},
                              {"waste_bytes", waste},
                              {"builds", Json::array(builds, build_json)}})};
  std::vector<Strings> rows{{"BUILD", "KEY", "SIZE", "LAST USED", "STATE"}};
  for (const CacheItem* build : builds) {
    rows.push_back(row_of(*build, usage));
  }
  report.lines = builds.empty() ? Strings() : table(rows);
  report.lines.push_back(fmt::format("{} holds {} in {}", root.parent_path().string(),
                                     count_of(builds.size(), "build"), human_size(usage.size())));
  for (const auto& [bytes, what] :
       {std::pair(usage.linked_size(), "of it is shared with environments"),
        std::pair(usage.saved_size(), "is saved by storing equal files once"),
        std::pair(waste, "is damaged or abandoned; `tfget cache prune` removes it")}) {
    if (bytes > 0) {
      report.lines.push_back(fmt::format("  {} {}", human_size(bytes), what));
    }
  }
  return report;
}

Strings outcome_lines(const PruneOutcome& outcome, bool dry_run, bool with_reasons) {
  const std::string_view verb = dry_run ? "would remove" : "removed";
  Strings lines;
  std::size_t builds = 0;
  for (const auto& [item, reason] : outcome.removed) {
    builds += item->kind == Kind::build ? 1 : 0;
    if (item->kind == Kind::build && with_reasons) {
      lines.push_back(fmt::format(
          "{} {} ({})", verb, item->title.empty() ? item->lease.short_hex() : item->title, reason));
    }
  }
  lines.push_back(fmt::format("{} {} and {}, {} in all", verb, count_of(builds, "build"),
                              count_of(outcome.removed.size() - builds, "other item"),
                              human_size(outcome.bytes)));
  if (outcome.linked_bytes > 0) {
    lines.push_back(fmt::format("  {} of that stays on disk, in the environments that use it",
                                human_size(outcome.linked_bytes)));
  }
  if (!outcome.in_use.empty()) {
    lines.push_back(fmt::format("left {} that another tfget is using",
                                count_of(outcome.in_use.size(), "item")));
  }
  return lines;
}

Report remove(const Config& config, const Options& options, const PruneRules& rules,
              bool with_reasons) {
  const Path& root = config.cache().root();
  const CacheUsage usage = survey_cache(root, options.level());
  const PruneOutcome plan = plan_pruning(usage, rules);
  const PruneOutcome outcome = options.dry_run ? plan : prune_cache(root, usage, plan);
  const auto removal_json = [&](const Removal& removal) {
    return item_json(*removal.item, usage).set("reason", with_reasons ? removal.reason : "clean");
  };
  return {Json::object({{"folder", root.parent_path().string()},
                        {"dry_run", options.dry_run},
                        {"removed", Json::array(outcome.removed, removal_json)},
                        {"in_use", Json::array(outcome.in_use, removal_json)},
                        {"removed_bytes", outcome.bytes},
                        {"freed_bytes", outcome.bytes - outcome.linked_bytes},
                        {"bytes", usage.size() - outcome.bytes}}),
          outcome_lines(outcome, options.dry_run, with_reasons)};
}

Report prune(const Config& config, const Options& options) {
  PruneRules rules{.most_bytes = byte_count("--max-size", options.max_size),
                   .unlinked = options.unlinked};
  if (const auto age = duration("--older-than", options.older_than);
      age || (!rules.most_bytes && !rules.unlinked)) {
    rules.used_by = current_time() - age.value_or(default_age);
  }
  return remove(config, options, rules, true);
}

Report clean(const Config& config, const Options& options) {
  return remove(config, options, {.used_by = std::numeric_limits<Time>::max()}, false);
}

void declare_check(Subcommand& command, Options& options) {
  command.flag("--check", options.check, "Hash every cached file to find damaged ones");
}

void declare_dry_run(Subcommand& command, Options& options) {
  command.flag("--dry-run", options.dry_run, "Show what would be removed, without removing it");
}

}  // namespace

void add_cache_commands(Subcommand& top) {
  const auto options = std::make_shared<Options>();
  Subcommand cache = top.group("cache", "Show, prune or empty the cache of downloaded builds");
  cache.command("info", "List the builds in the cache, with their sizes", info, options)
      .with(declare_check, *options);
  cache
      .command("prune", "Remove old, damaged and partly downloaded files from the cache", prune,
               options)
      .value("--older-than", options->older_than, "TIME",
             "Remove what has not been used for this long; by default 30d, unless --max-size or "
             "--unlinked is given")
      .value(
          "--max-size", options->max_size, "SIZE",
          "Remove the least recently used builds until the cache fits in this size, such as 10GB")
      .flag("--unlinked", options->unlinked,
            "Remove the builds that no environment has hard links to")
      .with(declare_check, *options)
      .with(declare_dry_run, *options);
  cache
      .command("clean", "Empty the cache, except for what a running tfget is using", clean, options)
      .with(declare_dry_run, *options);
}

}  // namespace tfget::inline cli
