#pragma once

#include <optional>
#include <string>
#include <vector>

#include "registry/publish/registry.hpp"

namespace tfget::inline admin {

/// Which builds of the projects that fit a pattern are kept. One goes only if every part that is
/// given lets it go.
struct RetentionRule {
  std::string pattern = "*";
  /// How many of the newest versions stay. The newest always does.
  std::optional<std::size_t> newest;
  /// What was published within so many seconds stays.
  std::optional<Time> age;

  Json to_json() const;
  /// "the newest 5 versions, and all of the last 90 days".
  std::string text() const;
};

std::vector<RetentionRule> retention_rules(Registry& registry);
/// Replaces the rule with that pattern. One that has neither part only removes it.
void set_retention_rule(Registry& registry, const RetentionRule& rule, Time now);

/// When a rule was last set or removed; 0 if never.
Time retention_changed(Registry& registry);

struct RetainedBuild {
  Digest sha256;
  std::string filename;
  std::uint64_t bytes = 0;
  /// Who relies on it, so that it stays in spite of the rules; empty if it goes.
  std::string kept_for;
};

/// The builds that the rules let go, with those among them that stay all the same: what an enrolled
/// host has installed or would be given, and what another build that stays requires.
std::vector<RetainedBuild> plan_retention(Registry& registry, Time now,
                                          const std::optional<RetentionRule>& supposed = {});
/// Deletes those that go, and returns the plan.
std::vector<RetainedBuild> apply_retention(Registry& registry, Time now);

}  // namespace tfget::inline admin
