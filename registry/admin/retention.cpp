#include "registry/admin/retention.hpp"

#include <algorithm>

#include "registry/admin/hosts.hpp"
#include "registry/choose/fleet_question.hpp"

#include "registry/publish/summary.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline admin {
namespace {

/// By digest. An empty text stands for a build that goes.
using Verdicts = std::map<Digest, std::string>;
using ProjectBuilds = std::map<std::string, std::vector<CandidatePtr>>;

/// The longest pattern that fits is taken for the most exact.
const RetentionRule* rule_for(const std::string& project, const std::vector<RetentionRule>& rules) {
  const RetentionRule* best = nullptr;
  for (const RetentionRule& rule : rules) {
    if (rule.pattern == project) {
      return &rule;
    }
    if (fits_pattern(project, rule.pattern) &&
        (best == nullptr || rule.pattern.size() > best->pattern.size())) {
      best = &rule;
    }
  }
  return best;
}

/// Neither yanked builds nor pre-releases push a release out, and flavours of one count once.
std::vector<Digest> outdated_among(const std::vector<BuildSummary>& builds,
                                   const RetentionRule& rule, Time now) {
  std::set<Version, std::greater<>> live;
  std::set<Version, std::greater<>> finals;
  for (const BuildSummary& each : builds) {
    if (!each.yanked) {
      live.insert(each.build.version.without_local());
    }
  }
  std::ranges::copy_if(live, std::inserter(finals, finals.end()),
                       std::not_fn(&Version::is_prerelease));
  std::vector<Digest> outdated;
  for (const BuildSummary& each : builds) {
    const Version version = each.build.version.without_local();
    const auto& rivals = version.is_prerelease() ? live : finals;
    const auto newer =
        static_cast<std::size_t>(std::distance(rivals.begin(), rivals.lower_bound(version)));
    // Old builds need old runtimes and Pythons, and name them nowhere.
    const bool is_support =
        each.build.kind == ArtifactKind::runtime || each.build.kind == ArtifactKind::interpreter;
    if (newer >= rule.newest.value_or(1) && each.published <= now - rule.age.value_or(0) &&
        (!is_support || rule.pattern == each.build.name)) {
      outdated.push_back(each.sha256);
    }
  }
  return outdated;
}

void keep(Verdicts& verdicts, const Digest& sha256, const std::string& reason) {
  if (const auto found = verdicts.find(sha256); found != verdicts.end() && found->second.empty()) {
    found->second = reason;
  }
}

/// What each host would be given for `wanted` with each of its Pythons, whether or not a runtime
/// or another Python can be had.
std::map<CandidatePtr, std::string> given_to(const std::vector<Host>& hosts,
                                             const Requirement& wanted,
                                             const std::vector<CandidatePtr>& builds) {
  std::map<CandidatePtr, std::string> given;
  for (const Device device : {Device::automatic, Device::cpu}) {
    for (const bool runtimes : {false, true}) {
      FleetChooser chooser(builds, query_among(wanted, builds),
                           {.device = device, .runtimes = runtimes}, Provisions::assumed());
      for (const Host& host : hosts) {
        for (Host& one : with_each_python(host)) {
          one.interpreters.clear();
          if (const auto chosen = chooser.choose_quietly(one).chosen) {
            given.emplace(chosen->candidate, host.name);
          }
        }
      }
    }
  }
  return given;
}

/// Of each requirement of a build that stays, the newest release that meets it stays too, and so
/// does what each host would be given for it.
void keep_requirements(Registry& registry, const ProjectBuilds& thinned,
                       const std::vector<Host>& hosts, Verdicts& verdicts) {
  std::vector<std::tuple<Digest, std::string, Requirement>> needs;
  for (const std::string& project : registry.catalog().projects()) {
    for (const CatalogBuild& row : registry.catalog().builds_of(project)) {
      const Build build = registry.statement_of(row).build;
      for (const std::string& text : build.requires_dist) {
        if (auto need = Requirement::try_parse_published(text);
            need && need->name != project && thinned.contains(need->name)) {
          needs.emplace_back(row.sha256, build.title(), std::move(*need));
        }
      }
    }
  }
  std::set<std::string> met;
  for (std::size_t before = SIZE_MAX; std::exchange(before, met.size()) != met.size();) {
    for (const auto& [sha256, title, need] : needs) {
      const auto goes = lookup(verdicts, sha256);
      if ((goes && goes->empty()) || !met.insert(need.str()).second) {
        continue;
      }
      const auto matching =
          filtered(thinned.at(need.name), [&, &wanted = need](const CandidatePtr& build) {
            return !build->file.yanked && wanted.specifiers.contains(build->build.version);
          });
      if (matching.empty()) {
        continue;
      }
      const Version newest = std::ranges::max(
          mapped(matching, [](const CandidatePtr& build) { return build->build.version; }));
      const auto given = given_to(hosts, need, matching);
      for (const CandidatePtr& build : matching) {
        if (build->build.version == newest || given.contains(build)) {
          keep(verdicts, build->file.sha256.value(), title + " requires it");
        }
      }
    }
  }
}

}  // namespace

Json RetentionRule::to_json() const {
  return Json::object({{"pattern", pattern}, {"newest", newest}, {"age_seconds", age}});
}

std::string RetentionRule::text() const {
  const std::string versions = newest.value_or(1) == 1
                                   ? "the newest version"
                                   : fmt::format("the newest {} versions", newest.value_or(1));
  return age ? fmt::format("{}, and every build that is less than {} old", versions,
                           format_duration(*age))
             : versions;
}

std::vector<RetentionRule> retention_rules(Registry& registry) {
  const Json stored = Json::parse(registry.catalog().setting("retention").value_or("[]"),
                                  "the retention rules", ErrorKind::failure);
  return mapped(stored.view().items(), [](const JsonView& rule) {
    return RetentionRule{
        rule["pattern"].str(),
        rule["newest"].is_null() ? std::nullopt : std::optional<std::size_t>(rule["newest"].size()),
        rule["age_seconds"].is_null() ? std::nullopt
                                      : std::optional(rule["age_seconds"].integer())};
  });
}

void set_retention_rule(Registry& registry, const RetentionRule& rule, Time now) {
  auto change = registry.catalog().transaction();
  std::vector<RetentionRule> rules = retention_rules(registry);
  const bool was_there = std::erase_if(rules, [&](const RetentionRule& other) {
                           return other.pattern == rule.pattern;
                         }) > 0;
  if (rule.newest || rule.age) {
    rules.push_back(rule);
  } else if (!was_there) {
    throw Error(ErrorKind::usage, "there is no retention rule for " + quoted_input(rule.pattern),
                "`tfget registry retention list` shows them");
  }
  registry.catalog().set_setting("retention", Json::array(rules, &RetentionRule::to_json).dump());
  registry.catalog().set_setting("retention_changed", std::to_string(now));
  registry.record(now, "retention", rule.pattern,
                  rule.newest || rule.age ? "keeps " + rule.text() : "keeps everything");
  change.commit();
}

Time retention_changed(Registry& registry) {
  return static_cast<Time>(
      parse_uint(registry.catalog().setting("retention_changed").value_or("")).value_or(0));
}

std::vector<RetainedBuild> plan_retention(Registry& registry, Time now,
                                          const std::optional<RetentionRule>& supposed) {
  std::vector<RetentionRule> rules = retention_rules(registry);
  if (supposed) {
    std::erase_if(rules,
                  [&](const RetentionRule& other) { return other.pattern == supposed->pattern; });
    rules.push_back(*supposed);
  }
  const Revocations revoked = registry.catalog().revocations();
  Verdicts verdicts;
  ProjectBuilds thinned;
  for (const std::string& project : rules.empty() ? Strings() : registry.catalog().projects()) {
    const RetentionRule* rule = rule_for(project, rules);
    std::vector<CatalogBuild> rows =
        rule != nullptr ? registry.rows_of(project) : std::vector<CatalogBuild>();
    for (CatalogBuild& row : rows) {
      row.listing.yanked = revoked.contains(row.listing.publisher) ? "" : row.listing.yanked;
    }
    for (const Digest& sha256 : rows.empty()
                                    ? std::vector<Digest>()
                                    : outdated_among(mapped(rows, summary_in), *rule, now)) {
      verdicts[sha256];
      if (!thinned.contains(project)) {
        thinned[project] = candidates_in(registry, project);
      }
    }
  }
  if (verdicts.empty()) {
    return {};
  }
  const std::vector<Host> hosts = mapped(enrolled_hosts(registry), &EnrolledHost::host);
  for (const Host& host : hosts) {
    for (const InstalledFile& file : host.installed) {
      keep(verdicts, file.sha256, host.name + " has it installed");
    }
  }
  for (const auto& [project, builds] : thinned) {
    for (const auto& [build, host] : given_to(hosts, {.name = project}, builds)) {
      keep(verdicts, build->file.sha256.value(), host + " would be given it");
    }
  }
  keep_requirements(registry, thinned, hosts, verdicts);
  std::vector<RetainedBuild> plan;
  for (const auto& [project, builds] : thinned) {
    for (const CandidatePtr& build : builds) {
      const Statement& statement = build->listed.value().statement();
      if (const auto verdict = lookup(verdicts, statement.artifact.sha256)) {
        plan.push_back(
            {statement.artifact.sha256, statement.filename, bytes_of(statement), *verdict});
      }
    }
  }
  return plan;
}

std::vector<RetainedBuild> apply_retention(Registry& registry, Time now) {
  std::vector<RetainedBuild> plan = plan_retention(registry, now);
  const auto going =
      filtered(plan, [](const RetainedBuild& build) { return build.kept_for.empty(); });
  if (!going.empty()) {
    registry.delete_builds(mapped(going, &RetainedBuild::sha256),
                           "it expired under a retention rule", true, now);
  }
  return plan;
}

}  // namespace tfget::inline admin
