#include "client/cli/admin/commands.hpp"
#include "client/cli/admin/place.hpp"
#include "client/cli/option_values.hpp"
#include "registry/admin/hosts.hpp"
#include "registry/admin/retention.hpp"
#include "registry/choose/fleet_question.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline cli {
namespace {

struct RemovalOptions {
  RegistryPlace place;
  Strings digests;
  std::string reason;
  bool undo = false;
  std::string pattern;
  std::string newest;
  std::string age;
  std::string size;
  bool dry_run = false;
};

Report deletions_report(const Deletions& deletions, bool is_undone) {
  Json list = Json::array();
  Strings lines;
  for (const auto& [sha256, deletion] : deletions) {
    list.push(Json::object({{"sha256", sha256.hex()},
                            {"name", deletion.project},
                            {"filename", deletion.filename},
                            {"reason", deletion.reason}}));
    lines.push_back(is_undone
                        ? fmt::format("{} ({}) can be published again; its bytes are still gone",
                                      deletion.filename, sha256.short_hex())
                        : fmt::format("deleted {} ({})", deletion.filename, sha256.short_hex()));
  }
  return {Json::object({{"undone", is_undone}, {"builds", list}}), lines};
}

Report delete_builds(const Config& config, const RemovalOptions& options) {
  if (!options.undo && trim(options.reason).empty()) {
    fail(ErrorKind::usage,
         "give either --reason TEXT, which is signed and shown to readers, or --undo");
  }
  const Strings starts = mapped(options.digests, parse_digest_prefix);
  Registry registry = options.place.open();
  if (options.undo) {
    Deletions forgotten;
    for (const std::string& start : starts) {
      forgotten.merge(registry.forget_deletion(start, current_time()));
    }
    return deletions_report(forgotten, true);
  }
  // One that was cut short is finished by running it again.
  Deletions deletions = registry.catalog().deletions();
  std::erase_if(deletions, [&](const auto& earlier) {
    return !WhatIf{.without = starts}.leaves_out(earlier.first);
  });
  std::set<Digest> digests;
  for (const std::string& start : starts) {
    const bool is_done = std::ranges::any_of(
        deletions, [&](const auto& earlier) { return earlier.first.hex().starts_with(start); });
    if (!is_done || !registry.catalog().find_builds(start).empty()) {
      digests.insert(registry.find_build(start).sha256);
    }
  }
  deletions.merge(registry.delete_builds({digests.begin(), digests.end()}, options.reason, false,
                                         current_time()));
  Report report = deletions_report(deletions, false);
  for (const BuildUse& use :
       uses_of(mapped(enrolled_hosts(registry), &EnrolledHost::host), starts)) {
    config.reporter().warn(
        fmt::format("{} has {} installed in {}", use.host, use.file.title, use.file.environment));
  }
  report.lines.emplace_back(
      "a mirror or a backup drops it when it is next brought up to date; copies that were "
      "downloaded remain, so revoke any secret in it");
  return report;
}

Report describe_retention(Registry& registry) {
  const auto rules = retention_rules(registry);
  const Strings lines = mapped(rules, [](const RetentionRule& rule) {
    return fmt::format("{} keeps {}", rule.pattern, rule.text());
  });
  return {Json::object({{"rules", Json::array(rules, &RetentionRule::to_json)}}),
          rules.empty() ? Strings{"there is no rule, so every build is kept"} : lines};
}

Report plan_report(const std::vector<RetainedBuild>& plan, bool dry_run) {
  Json builds = Json::array();
  Strings lines;
  std::size_t count = 0;
  std::uint64_t bytes = 0;
  for (const RetainedBuild& build : plan) {
    const bool goes = build.kept_for.empty();
    builds.push(Json::object({{"sha256", build.sha256.hex()},
                              {"filename", build.filename},
                              {"bytes", build.bytes},
                              {"kept_for", Json::or_null(build.kept_for)}}));
    lines.push_back(
        fmt::format("{} {} ({}){}", goes ? (dry_run ? "would delete" : "deleted") : "kept",
                    build.filename, build.sha256.short_hex(), goes ? "" : ": " + build.kept_for));
    count += goes ? 1 : 0;
    bytes += goes ? build.bytes : 0;
  }
  lines.push_back(fmt::format("{} {}, {}", dry_run ? "would delete" : "deleted",
                              count_of(count, "build"), human_size(bytes)));
  return {Json::object({{"dry_run", dry_run}, {"builds", builds}, {"bytes", bytes}}), lines};
}

Report set_rule(const Config& config, const RemovalOptions& options) {
  RetentionRule rule{.pattern = parse_name_pattern(options.pattern),
                     .age = duration("--age", options.age)};
  rule.newest = whole_number("--newest", options.newest);
  if (rule.newest == 0U || (!rule.newest && !rule.age)) {
    fail(ErrorKind::usage,
         "say which builds to keep, with --newest N of at least 1, --age TIME or both");
  }
  Registry registry = options.place.open();
  if (options.dry_run) {
    return plan_report(plan_retention(registry, current_time(), rule), true);
  }
  set_retention_rule(registry, rule, current_time());
  const auto plan = plan_retention(registry, current_time());
  if (const auto count = std::ranges::count(plan, "", &RetainedBuild::kept_for); count > 0) {
    config.reporter().warn(fmt::format(
        "a running server deletes {} for good in an hour; `tfget registry retention apply {} "
        "--dry-run` lists them",
        count_of(static_cast<std::size_t>(count), "build"), shell_quote(options.place.folder)));
  }
  return describe_retention(registry);
}

Report remove_rule(const Config& /*config*/, const RemovalOptions& options) {
  const std::string pattern = parse_name_pattern(options.pattern);
  Registry registry = options.place.open();
  set_retention_rule(registry, {pattern}, current_time());
  return describe_retention(registry);
}

Report list_rules(const Config& /*config*/, const RemovalOptions& options) {
  Registry registry = options.place.open();
  return describe_retention(registry);
}

Report apply_rules(const Config& /*config*/, const RemovalOptions& options) {
  Registry registry = options.place.open();
  return plan_report(options.dry_run ? plan_retention(registry, current_time())
                                     : apply_retention(registry, current_time()),
                     options.dry_run);
}

Report quota(const Config& /*config*/, const RemovalOptions& options) {
  Registry registry = options.place.open();
  if (!options.size.empty()) {
    registry.set_quota(options.size == "none" ? 0 : byte_count("SIZE", options.size).value(),
                       current_time());
  }
  const std::uint64_t most = registry.quota();
  const std::uint64_t used = registry.stored_bytes();
  return {Json::object({{"quota", most == 0 ? Json() : Json(most)}, {"used", used}}),
          {fmt::format("its builds take {}, {}", human_size(used),
                       most == 0 ? "and it has no quota" : "of a quota of " + human_size(most))}};
}

}  // namespace

void add_removal_commands(Subcommand& registry) {
  const auto options = std::make_shared<RemovalOptions>();
  registry
      .command("delete",
               "Delete builds' files permanently, leaving a signed record of the deletion",
               delete_builds, options)
      .with(options->place)
      .values("SHA256", options->digests, "",
              "Each build's SHA-256 digest, or at least its first 6 digits", required)
      .value("--reason", options->reason, "TEXT",
             "The reason, which is shown to users and in the audit log")
      .flag("--undo", options->undo,
            "Remove the record of a deletion, so that the same file can be published again");

  Subcommand retention =
      registry.group("retention", "Manage the rules by which old builds are deleted automatically");
  retention
      .command("set", "Set which builds of the matching projects are kept; the others are deleted",
               set_rule, options)
      .with(options->place)
      .value("PATTERN", options->pattern, "", "A project's name, or a pattern such as 'nightly-*'",
             required)
      .value("--newest", options->newest, "N",
             "Keep the builds of this many of the newest versions")
      .value("--age", options->age, "TIME",
             "Keep the builds that were published within this time, such as 90d")
      .flag("--dry-run", options->dry_run, "List what the rule would delete, without setting it");
  retention.command("remove", "Remove a retention rule", remove_rule, options)
      .with(options->place)
      .value("PATTERN", options->pattern, "",
             "The rule's project name or pattern, exactly as it was set", required);
  retention.command("list", "List the retention rules", list_rules, options).with(options->place);
  retention
      .command("apply",
               "Delete the builds that the rules do not keep, as a running server does every hour",
               apply_rules, options)
      .with(options->place)
      .flag("--dry-run", options->dry_run, "List what would be deleted, without deleting it");

  registry
      .command("quota", "Show or limit the storage that a registry's builds use", quota, options)
      .with(options->place)
      .value("SIZE", options->size, "",
             "The new limit, such as 500GB, or none for no limit; by default it is only shown");
}

}  // namespace tfget::inline cli
