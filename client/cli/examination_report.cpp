#include "client/cli/examination_report.hpp"

#include "client/cli/render.hpp"
#include "client/env/name_lists.hpp"
#include "registry/choose/report.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline cli {
namespace {

Json examined_json(const Examined& examined) {
  Json json = examined.judgement.to_json();
  json.set("name", examined.build.name)
      .set("version", examined.build.version)
      .set("build", examined.build.to_json())
      .set("problems", examined.problems)
      .set("smoke", examined.smoke ? examined.smoke->to_json() : Json());
  return json;
}

std::string change_text(const Step* step) {
  const Build& build = step->candidate->build;
  if (!step->replaces) {
    return "add " + build.title();
  }
  return step->replaces->build.title() == build.title()
             ? "reinstall " + build.title()
             : fmt::format(
                   "replace {} with {}", step->replaces->build.title(),
                   step->replaces->build.name == build.name ? build.version.str() : build.title());
}

std::string install_command(const Mend& mend, const Strings& target) {
  Strings command{"tfget", "install"};
  extend(command, target);
  extend(command, mend.reinstalls() ? Strings{"--reinstall"} : Strings());
  extend(command, mend.pins(false));
  return shell_command(command);
}

Json lock_verdict_json(const LockVerdict& verdict) {
  return Json::object({{"host", verdict.host},
                       {"verdict", to_string(verdict.fails() ? Verdict::fails : Verdict::works)},
                       {"refusal", verdict.refusal ? Json(verdict.refusal->what()) : Json()},
                       {"packages", packages_json(verdict.examination)},
                       {"unpinned", verdict.unpinned},
                       {"mend", mend_json(verdict.search, {})}});
}

}  // namespace

Strings examination_lines(const Examination& examination) {
  Strings lines;
  for (const Examined& examined : examination.packages) {
    const auto& findings = examined.judgement.findings;
    const bool smoke_failed = examined.smoke && examined.smoke->failed();
    if (!examined.is_framework && examined.judgement.verdict() == Verdict::works &&
        examined.problems.empty() && !smoke_failed &&
        !includes(findings, Cause::link, &Finding::cause)) {
      continue;
    }
    lines.push_back(
        fmt::format("{}: {} ({})", examined.build.title(),
                    to_string(smoke_failed ? Verdict::fails : examined.judgement.verdict()),
                    needs_line(examined.build)));
    append(lines, finding_lines(examined.judgement), "  ");
    append(lines, examined.problems, "  ");
    append(lines, examined.smoke ? smoke_lines(*examined.smoke) : Strings(), "  ");
  }
  return lines;
}

Json packages_json(const Examination& examination) {
  return Json::array(examination.packages, examined_json);
}

Strings mend_lines(const MendSearch& search, const Strings& target) {
  Strings lines;
  if (const auto& mend = search.mend) {
    const auto changes = mend->changes();
    const std::uint64_t bytes =
        sum_of(changes, [](const Step* step) { return step->candidate->file.size.value_or(0); });
    lines.push_back(
        fmt::format("to fix {}{}:", some_of(mend->mended),
                    bytes > 0 ? fmt::format(", with {} to download", human_size(bytes)) : ""));
    append(lines, wrapped(mapped(changes, change_text)), "  ");
    append(lines, mend->plan.warnings, "  warning: ");
    if (!target.empty()) {
      lines.push_back("add --fix to make that change and test it, or run:");
      lines.push_back("  " + install_command(*mend, target));
    }
    lines.push_back(
        fmt::format("as pins for pip or uv{}:", mend->reinstalls() ? ", to be reinstalled" : ""));
    append(lines, mend->pins(true), "  ");
    append(
        lines,
        target.empty()
            ? Strings{"loosen any requirement of the project that rules them out, and lock again"}
            : Strings());
  }
  append(lines, search.reasons, "no change of packages was found for ");
  return lines;
}

Json mend_json(const MendSearch& search, const Strings& target) {
  const auto& mend = search.mend;
  if (!mend) {
    return {};
  }
  return Json::object({{"mends", mend->mended},
                       {"changes", mapped(mend->changes(), change_text)},
                       {"command", target.empty() ? Json() : Json(install_command(*mend, target))},
                       {"pins", mend->pins(true)}});
}

Report lock_report(const std::vector<LockVerdict>& verdicts) {
  const bool fails = std::ranges::any_of(verdicts, &LockVerdict::fails);
  Report report{Json::object({{"verdict", to_string(fails ? Verdict::fails : Verdict::works)},
                              {"hosts", Json::array(verdicts, lock_verdict_json)}}),
                {},
                fails ? static_cast<int>(ErrorKind::no_fit) : 0};
  for (const LockVerdict& verdict : verdicts) {
    if (const auto& refusal = verdict.refusal) {
      report.lines.push_back(
          fmt::format("{}: it cannot be installed: {}", verdict.host, refusal->what()));
      append(report.lines, refusal->details(), "  ");
      continue;
    }
    const Strings broken = verdict.examination.broken();
    const std::string all = count_of(verdict.examination.packages.size(), "package");
    report.lines.push_back(
        broken.empty()
            ? fmt::format("{}: no problem was found in its {}", verdict.host, all)
            : fmt::format("{}: of {}, {} would fail", verdict.host, all, some_of(broken)));
    append(report.lines, examination_lines(verdict.examination), "  ");
    if (!verdict.unpinned.empty()) {
      report.lines.emplace_back(
          "  note: these are not pinned, and another tool may take other versions:");
      append(report.lines, wrapped(verdict.unpinned), "    ");
    }
    append(report.lines, mend_lines(verdict.search, {}), "  ");
  }
  return report;
}

}  // namespace tfget::inline cli
