#include "client/cli/install_report.hpp"

#include <fmt/format.h>

#include "client/cli/python_report.hpp"
#include "client/cli/render.hpp"
#include "client/cli/runtime_report.hpp"
#include "client/conda/frameworks.hpp"
#include "client/resolve/explain.hpp"

namespace tfget::inline cli {
namespace {

Json step_json(const Plan& plan, const Step& step) {
  Json json = judged_json({step.candidate, step.judgement});
  json.set("action", step.is_kept() && !plan.env.conda.brings(*step.candidate)
                         ? "keep"
                         : (step.replaces ? "replace" : "install"))
      .set("replaces", step.replaces ? Json(step.replaces->build.title()) : Json());
  json.set("requested", step.requested)
      .set("needed_by", step.needed_by)
      .set("device", to_string(step.device));
  add_runtime_facts(json, step);
  return json;
}

Strings download_lines(const Plan& plan) {
  std::uint64_t bytes = 0;
  bool is_whole = true;
  for (const Step& step : plan.steps) {
    if (const IndexFile& file = step.candidate->file; !step.is_kept() && !file.url.is_file()) {
      bytes += file.size.value_or(0);
      is_whole = is_whole && file.size;
    }
  }
  bytes += ManagedPython{plan.env.conda_parts()}.size();
  return bytes == 0 ? Strings()
                    : Strings{fmt::format("with an empty cache, that is {}{} to download",
                                          is_whole ? "" : "more than ", human_size(bytes))};
}

Strings plan_lines(const Plan& plan, bool dry_run) {
  Strings lines;
  std::map<std::string, Strings> dependencies;
  for (const Step& step : plan.steps) {
    const Candidate& candidate = *step.candidate;
    const std::string replaced = step.replaces && !step.replaces->file.url.is_file()
                                     ? fmt::format(" (replacing {})", step.replaces->build.title())
                                     : "";
    const bool is_condas = plan.env.conda.brings(candidate);
    if (is_condas && (step.requested || conda_framework(candidate.build.name) != nullptr)) {
      lines.push_back(fmt::format("{} {} from conda, in {}",
                                  dry_run ? "would install" : "installed", candidate.build.title(),
                                  candidate.file.filename));
      lines.push_back(fmt::format("  {}; {}", trust_of(candidate), known_needs_line(candidate)));
    } else if (step.is_kept() && step.requested) {
      lines.push_back(label_of(candidate) + " is already installed");
    } else if (step.requested) {
      lines.push_back(fmt::format("{} {}{}", dry_run ? "would install" : "installed",
                                  label_of(candidate), replaced));
      lines.push_back(fmt::format("  {}; {}", trust_of(candidate), known_needs_line(candidate)));
    } else if (!step.is_kept() && !step.is_runtime) {
      const char* unread = candidate.knowledge == Knowledge::read ? "" : ", not inspected yet";
      dependencies[trust_of(candidate) + unread].push_back(candidate.build.title() + replaced);
    }
    if (step.judgement.verdict() == Verdict::degraded) {
      append(lines, reasons_against({step.candidate, step.judgement}),
             fmt::format("  {}, ", candidate.build.name));
    }
  }
  for (const auto& [trust, titles] : dependencies) {
    lines.push_back(fmt::format("{} {} {} ({}):", dry_run ? "would install" : "installed",
                                titles.size(), titles.size() == 1 ? "dependency" : "dependencies",
                                trust));
    append(lines, wrapped(titles), "  ");
  }
  for (const CandidatePtr& package : plan.removals) {
    lines.push_back(
        fmt::format("{} {}", dry_run ? "would remove" : "removed", package->build.title()));
  }
  append(lines, conda_change_lines(plan.env.conda, dry_run));
  append(lines, runtime_lines(plan, dry_run));
  if (dry_run) {
    append(lines, download_lines(plan));
  }
  append(lines, plan.notes, "note: ");
  return lines;
}

Strings creation_lines(const Target& target, const TargetEnv& env, bool dry_run) {
  const std::string creation =
      fmt::format("{} {}", dry_run ? "would create" : "created", target.root().string());
  if (target.exists() || target.prefix() != nullptr) {
    return target.exists() ? Strings() : Strings{creation};
  }
  Strings lines;
  if (env.interpreter) {
    lines.push_back(fmt::format("{} with {}", creation, managed_title(*env.interpreter)));
    append(lines, managed_lines(*env.interpreter), "  ");
  } else if (const auto& version = env.hosts.front().python) {
    lines.push_back(fmt::format("{} with Python {}{}", creation, version->str(),
                                env.python ? " from " + env.python->interpreter.path : ""));
  }
  return lines;
}

}  // namespace

Report install_report(const InstallResult& result, const Target& target, bool dry_run) {
  const Plan& plan = result.plan;
  Report report{
      Json::object({{"dry_run", dry_run},
                    {"steps", Json::array(plan.steps, std::bind_front(step_json, std::cref(plan)))},
                    {"smoke", Json::array(result.smoke, std::mem_fn(&SmokeResult::to_json))},
                    {"kept", result.kept},
                    {"notes", plan.notes},
                    {"warnings", plan.warnings}}),
      creation_lines(target, plan.env, dry_run)};
  report.json.set(target.kind(), target.root().string()).set("created", !target.exists());
  if (target.prefix() == nullptr) {
    report.json.set("python", plan.env.hosts.front().python)
        .set("interpreter", managed_json(plan.env.interpreter))
        .set("removed", Json::array(plan.removals,
                                    [](const CandidatePtr& package) {
                                      return Json::object({{"name", package->build.name},
                                                           {"version", package->build.version}});
                                    }))
        .set("conda", conda_change_json(plan.env.conda));
  }
  append(report.lines, plan_lines(plan, dry_run));
  if (plan.steps.empty()) {
    report.lines.emplace_back("nothing to install");
  }
  for (const SmokeResult& smoke : result.smoke) {
    append(report.lines, smoke_lines(smoke));
  }
  return report;
}

}  // namespace tfget::inline cli
