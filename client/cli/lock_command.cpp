#include <algorithm>

#include "client/cli/commands.hpp"
#include "client/cli/options.hpp"
#include "client/cli/python_report.hpp"
#include "client/cli/render.hpp"
#include "client/flow/host_plans.hpp"
#include "client/lock/view.hpp"
#include "client/resolve/explain.hpp"
#include "client/sources/trees.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/rewrite.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline cli {
namespace {

struct Options {
  ChoiceOptions choice;
  HostOptions hosts;
  std::string python;
  std::string output = "pylock.toml";
  bool upgrade = false;
  Strings upgraded;
  bool check = false;

  bool prints() const { return output == "-"; }
  Strings upgraded_names() const { return words(join(upgraded, ","), ", "); }
};

/// The lock that is about to be replaced. Any other file is left alone.
std::optional<Lock> earlier_lock(const Options& options) {
  const auto stamp = options.prints() ? std::nullopt : stamp_of(options.output);
  if (stamp && !is_file(options.output)) {
    throw Error(ErrorKind::usage, fmt::format("{} is not a file", options.output),
                "give -o a file's name, or `-` to print the lock");
  }
  if (!stamp || size_of(options.output) == 0) {
    return std::nullopt;
  }
  try {
    return Lock::read(options.output);
  } catch (const Error& error) {
    throw Error(error.kind(),
                fmt::format("{} exists and cannot be read as a lock, so it is not replaced",
                            options.output),
                error.hint().empty()
                    ? "remove it to start a new lock file, or name another file with -o"
                    : error.hint(),
                {error.what()});
  }
}

void keep_earlier_choices(const Lock& earlier, const Options& options, const std::string& host,
                          Request& request, std::vector<TargetEnv>& envs) {
  const auto was_locked = [&](const TargetEnv& env) {
    return why_not_for(earlier, env.markers, {}).empty();
  };
  if (std::ranges::any_of(envs, was_locked)) {
    std::erase_if(envs, std::not_fn(was_locked));
  }
  request.pins = pins_for(earlier, envs.front().markers, host);
  for (const auto& name : options.upgraded_names()) {
    request.pins.erase(family_key(parse_project_name(name)));
  }
}

/// pip reads a wheel's name from its address, and a blob's has none. A registry's server, unlike a
/// plain web server, also offers each wheel under its name.
void prefer_named_addresses(std::vector<HostPlan>& plans, Fetcher& fetcher) {
  std::map<const RegistryReader*, bool> offers_names;
  for (HostPlan& host : plans) {
    for (Step& step : host.plan.steps) {
      Candidate candidate = revision_of(step.candidate);
      if (candidate.registry == nullptr || candidate.file.url.is_file() ||
          candidate.build.kind != ArtifactKind::wheel) {
        continue;
      }
      const Url named = top_of(candidate.registry->address().url)
                            .resolve(fmt::format("files/{}/{}/{}", candidate.build.name,
                                                 candidate.file.sha256.value().hex(),
                                                 percent_encode(candidate.file.filename)));
      const auto [offers, is_new] = offers_names.try_emplace(candidate.registry);
      if (is_new) {
        const auto remote = fetcher.open(named);
        offers->second = remote && remote->size() == candidate.file.size;
      }
      if (offers->second) {
        candidate.file.url = named;
        step.candidate = shared(std::move(candidate));
      }
    }
  }
}

std::map<std::string, std::string> versions_in(const Lock& lock) {
  std::map<std::string, std::set<Version>> versions;
  for (const LockedPackage& package : lock.packages) {
    if (package.version) {
      versions[package.name].insert(*package.version);
    }
  }
  for (const auto& [digest, artifact] : lock.artifacts) {
    if (artifact.file) {
      versions[artifact.name].insert(artifact.version);
    }
  }
  std::map<std::string, std::string> texts;
  for (const auto& [name, all] : versions) {
    for (const Version& version : all) {
      texts[name] += (texts[name].empty() ? "" : " and ") + version.str();
    }
  }
  return texts;
}

Strings changes_between(const Lock& earlier, const Lock& lock) {
  const auto before = versions_in(earlier);
  const auto after = versions_in(lock);
  Strings changes;
  for (const auto& [name, versions] : after) {
    if (!before.contains(name)) {
      changes.push_back(fmt::format("added {} {}", name, versions));
    } else if (before.at(name) != versions) {
      changes.push_back(fmt::format("changed {} from {} to {}", name, before.at(name), versions));
    }
  }
  for (const auto& [name, versions] : before) {
    if (!after.contains(name)) {
      changes.push_back(fmt::format("removed {} {}", name, versions));
    }
  }
  return changes;
}

Json host_json(const HostPlan& host) {
  return Json::object({{"name", host.name},
                       {"python", host.plan.env.hosts.front().python},
                       {"marker", marker_for(host.plan.env.markers)},
                       {"interpreter", managed_json(host.plan.env.interpreter)},
                       {"files", Json::array(host.plan.steps, [](const Step& step) {
                          return judged_json({step.candidate, step.judgement})
                              .set("requested", step.requested)
                              .set("device", to_string(step.device));
                        })}});
}

Strings host_lines(const HostPlan& host) {
  const Host& facts = host.plan.env.hosts.front();
  Strings lines{fmt::format("{} ({} {}, Python {}): {}", host.name, facts.os, facts.arch,
                            facts.python.value().major_minor().str(),
                            count_of(host.plan.steps.size(), "file"))};
  if (host.plan.env.interpreter) {
    lines.push_back("  " + managed_title(*host.plan.env.interpreter));
  }
  for (const Step& step : host.plan.steps) {
    if (step.requested) {
      lines.push_back(fmt::format("  {}{}", label_of(*step.candidate),
                                  step.device == Device::gpu ? ", for the GPU" : ""));
    }
    if (step.judgement.verdict() == Verdict::degraded) {
      append(lines, reasons_against({step.candidate, step.judgement}),
             fmt::format("    {}, ", step.candidate->build.name));
    }
  }
  return lines;
}

std::vector<HostPlan> plans_for(Session& session, const UserRequirements& wanted,
                                const Options& options, const std::optional<Lock>& earlier) {
  const auto adjust = [&](const std::string& host, Request& request, std::vector<TargetEnv>& envs) {
    if (earlier && !options.upgrade && !request.lock_file) {
      keep_earlier_choices(*earlier, options, host, request, envs);
    }
  };
  const bool keeps_python =
      earlier && !options.upgrade && !includes(options.upgraded_names(), "python");
  auto plans = plan_for_hosts(
      session, wanted, options.hosts,
      {.python = options.python, .earlier = keeps_python ? &*earlier : nullptr, .adjust = adjust});
  prefer_named_addresses(plans, session.fetcher());
  return plans;
}

Strings warnings_for(const Lock& lock, const std::vector<HostPlan>& plans, const Options& options) {
  Strings warnings = lock.warnings;
  for (const HostPlan& host : plans) {
    append(warnings, host.plan.warnings);
  }
  if (!options.prints() && !is_standard_lock_name(Path(options.output).filename().string())) {
    warnings.emplace_back(
        "other installers read a lock only if it is called pylock.toml or pylock.NAME.toml");
  }
  return warnings;
}

Report lock(const Config& config, const Options& options) {
  if (options.check && options.prints()) {
    fail(ErrorKind::usage, "--check needs a file to compare with, not `-o -`");
  }
  const std::optional<Lock> earlier = earlier_lock(options);
  const auto wanted = UserRequirements::read(options.choice, config);
  wanted.note_settings(config);
  Session session(config, wanted.file);
  const std::vector<HostPlan> plans = plans_for(session, wanted, options, earlier);
  const Lock made = compose_lock(plans);
  const std::string text = made.str(normal_path(options.output).parent_path());
  const bool changed = !earlier || read_lock_text(options.output) != text;
  const Strings changes = earlier ? changes_between(*earlier, made) : Strings();
  const Strings warnings = warnings_for(made, plans, options);
  for (const auto& warning : warnings) {
    session.reporter().warn(warning);
  }

  Report report{Json::object(
      {{"path", options.prints() ? Json() : Json(normal_path(options.output).string())},
       {"changed", changed},
       {"changes", changes},
       {"hosts", Json::array(plans, host_json)},
       {"warnings", warnings}})};
  if (options.prints()) {
    report.json.set("text", text);
    report.lines = lines(text);
    return report;
  }
  for (const HostPlan& host : plans) {
    append(report.lines, host_lines(host));
  }
  append(report.lines, changes);
  if (!changed) {
    report.lines.push_back(options.output + " is up to date");
  } else if (options.check) {
    report.lines.push_back(options.output + (earlier ? " is out of date" : " is missing"));
    report.exit_code = static_cast<int>(ErrorKind::failure);
  } else {
    rewrite_file(options.output, text);
    report.lines.push_back("wrote " + options.output);
  }
  return report;
}

}  // namespace

void add_lock_command(Subcommand& top) {
  const auto options = std::make_shared<Options>();
  top.command("lock",
              "Write a lock file that names the exact files to install on one or more machines",
              lock, options)
      .values(
          "SPEC", options->choice.specs, "",
          "A requirement such as tensorflow-gpu==1.12, or a file, a URL or a project's directory")
      .with(declare_files, options->choice)
      .with(declare_projects, options->choice)
      .value("-o,--output", options->output, "FILE",
             "The lock file to write, or - to print it; by default pylock.toml")
      .with(declare_each, options->hosts)
      .value("--python", options->python, "EXE",
             "The Python interpreter or version to lock for (with --host, only a version); by "
             "default tfget chooses one")
      .with(options->choice)
      .flag("-U,--upgrade", options->upgrade,
            "Upgrade every package, instead of keeping the versions in the existing lock file")
      .values("-P,--upgrade-package", options->upgraded, "NAME",
              "Upgrade only this package; may repeat")
      .flag("--check", options->check,
            "Write nothing, and exit with 1 if the lock file is out of date");
}

}  // namespace tfget::inline cli
