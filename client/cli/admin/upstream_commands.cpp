#include "client/cli/admin/commands.hpp"
#include "client/cli/admin/place.hpp"
#include "client/cli/option_values.hpp"
#include "client/cli/render.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"
#include "schema/model/requirement.hpp"

namespace tfget::inline cli {
namespace {

struct UpstreamOptions {
  RegistryPlace place;
  Strings names;
  std::string age;
};

Report describe_policy(Registry& registry) {
  const RegistryPolicy policy = registry.catalog().policy();
  const Strings beside = filtered(keys_in(policy.beside),
                                  [&](const std::string& name) { return policy.shares(name); });
  Report report{Json::object({{"upstream", policy.upstream},
                              {"mixed", policy.mixed},
                              {"denied", policy.denied},
                              {"only", policy.only},
                              {"blocked", policy.blocked},
                              {"min_age", policy.min_age},
                              {"beside", beside}})};
  std::set<std::string> siblings;
  for (const auto& name : policy.mixed) {
    report.lines.push_back(name + " also comes from the upstream, and from later sources");
    std::ranges::copy_if(family_names(name), std::inserter(siblings, siblings.end()),
                         [&](const std::string& each) { return !policy.mixed.contains(each); });
  }
  if (!beside.empty()) {
    report.lines.emplace_back(
        "an upstream was found to have these projects too, and both are offered:");
    append(report.lines, wrapped(beside), "  ");
  } else if (policy.mixed.empty()) {
    report.lines.emplace_back("no project that the registry has is also served from an upstream");
  }
  for (const auto* names : {&policy.denied, &policy.blocked}) {
    for (const auto& name : *names) {
      report.lines.push_back(
          name + " is denied: it comes from neither an upstream nor a user's later sources");
    }
  }
  if (!policy.only.empty()) {
    report.lines.emplace_back("of the upstream's other projects, only these are served:");
    append(report.lines, wrapped({policy.only.begin(), policy.only.end()}), "  ");
  }
  if (policy.min_age > 0) {
    report.lines.push_back(fmt::format("an upstream's file is served only {} after its upload",
                                       format_duration(policy.min_age)));
  }
  if (!siblings.empty()) {
    report.lines.emplace_back("these variants of the allowed projects are not allowed themselves:");
    append(report.lines, wrapped({siblings.begin(), siblings.end()}), "  ");
  }
  return report;
}

Report change_policy(const UpstreamOptions& options,
                     const std::function<void(RegistryPolicy&)>& change) {
  Registry registry = options.place.open();
  registry.change_policy(change, current_time());
  return describe_policy(registry);
}

/// Such as "demo==1.2", as the policy spells it; empty for a name or a pattern.
std::string releases_in(const std::string& text) {
  if (text.find_first_of("<>=!~") == std::string::npos) {
    return {};
  }
  const Requirement requirement = Requirement::parse(text);
  return requirement.name + requirement.specifiers.str();
}

Report allow(const Config& /*config*/, const UpstreamOptions& options) {
  return change_policy(options, [&](RegistryPolicy& policy) {
    for (const std::string& text : options.names) {
      const std::string releases = releases_in(text);
      const std::string name = releases.empty() ? parse_name_pattern(text) : releases;
      const bool was_denied = policy.denied.erase(name) + policy.blocked.erase(name) > 0;
      if (is_project_name(name)) {
        policy.mixed.insert(name);
        policy.beside.erase(name);
      } else if (!was_denied) {
        throw Error(
            ErrorKind::usage,
            fmt::format("{} is not denied, and otherwise `allow` takes only a project's exact name",
                        quoted_input(text)),
            "to limit the upstream to a list of patterns, use `tfget registry upstream only`");
      }
    }
  });
}

Report deny(const Config& /*config*/, const UpstreamOptions& options) {
  return change_policy(options, [&](RegistryPolicy& policy) {
    for (const std::string& text : options.names) {
      if (const std::string releases = releases_in(text); !releases.empty()) {
        policy.blocked.insert(releases);
      } else {
        const std::string pattern = parse_name_pattern(text);
        policy.denied.insert(pattern);
        std::erase_if(policy.mixed,
                      [&](const std::string& name) { return fits_pattern(name, pattern); });
      }
    }
  });
}

Report pass_only(const Config& /*config*/, const UpstreamOptions& options) {
  const auto patterns = to_set(mapped(options.names, parse_name_pattern));
  return change_policy(options, [&](RegistryPolicy& policy) {
    policy.only = patterns.contains("*") ? std::set<std::string>() : patterns;
  });
}

Report set_min_age(const Config& /*config*/, const UpstreamOptions& options) {
  const Time age = options.age == "0" ? 0 : duration("TIME", options.age).value_or(0);
  return change_policy(options, [&](RegistryPolicy& policy) { policy.min_age = age; });
}

Report list(const Config& /*config*/, const UpstreamOptions& options) {
  Registry registry = options.place.open();
  return describe_policy(registry);
}

}  // namespace

void add_upstream_commands(Subcommand& registry) {
  const auto options = std::make_shared<UpstreamOptions>();
  Subcommand upstream = registry.group(
      "upstream", "Control which packages a registry's server passes on from its upstream indexes");
  upstream
      .command("allow",
               "Serve a project's upstream files as well as the registry's own, or undo a `deny`",
               allow, options)
      .with(options->place)
      .values("NAME", options->names, "",
              "Project names, or the patterns or releases that were denied", required);
  upstream
      .command("deny",
               "Stop serving a project's upstream files; the registry's own builds stay available",
               deny, options)
      .with(options->place)
      .values("NAME", options->names, "",
              "Project names, patterns such as 'acme-*', or releases such as demo==1.2", required);
  upstream
      .command("only", "Serve only these projects from the upstream indexes", pass_only, options)
      .with(options->place)
      .values("PATTERN", options->names, "",
              "The complete list of allowed names and patterns; '*' allows every project again",
              required);
  upstream
      .command("min-age", "Serve an upstream file only once it has reached a minimum age",
               set_min_age, options)
      .with(options->place)
      .value("TIME", options->age, "", "The minimum age, such as 7d; 0 removes the limit",
             required);
  upstream
      .command("list", "Show which upstream projects are allowed or denied, and the minimum age",
               list, options)
      .with(options->place);
}

}  // namespace tfget::inline cli
