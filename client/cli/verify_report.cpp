#include "client/cli/verify_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "client/cli/render.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline cli {
namespace {

constexpr std::size_t damage_shown = 20;

Strings trust_problems(const Verification& result) {
  Strings problems = result.broken_trust;
  if (!result.distrust.empty()) {
    problems.push_back("it is not trusted: " + result.distrust);
  }
  return problems;
}

Json damage_json(const Damage& damage) {
  return Json::object({{"path", damage.path.string()}, {"problem", damage.problem}});
}

Strings damage_lines(const std::vector<Damage>& damage) {
  Strings lines;
  for (std::size_t i = 0; i < std::min(damage.size(), damage_shown); ++i) {
    lines.push_back(damage[i].path.string() + " " + damage[i].problem);
  }
  if (damage.size() > damage_shown) {
    lines.push_back(fmt::format("and {}", count_of(damage.size() - damage_shown, "more file")));
  }
  return lines;
}

Json result_json(const Verification& result) {
  const auto& receipt = result.package.receipt;
  Json json = result.judgement.to_json();
  json.set("name", result.package.metadata.name)
      .set("version", result.package.metadata.version)
      .set("ok", !result.failure())
      .set("problems", trust_problems(result));
  json.set("files", result.files_checked)
      .set("damaged", Json::array(result.damage, damage_json))
      .set("repaired", result.files_repaired);
  json.set("smoke", result.smoke ? result.smoke->to_json() : Json())
      .set("source_problem", Json::or_null(result.source_problem));
  if (receipt) {
    json.set("sha256", receipt->sha256.hex())
        .set("trust", receipt->trust)
        .set("yanked", receipt->yanked)
        .set("revoked", Json::or_null(receipt->revoked))
        .set("grace", receipt->grace ? receipt->grace->to_json() : Json())
        .set("gpu_untested", receipt->gpu_untested);
    json.set("yanks_checked",
             receipt->yanks_checked ? Json(format_time(*receipt->yanks_checked)) : Json());
  }
  return json;
}

Strings result_lines(const Verification& result) {
  const auto& receipt = result.package.receipt;
  Strings details = trust_problems(result);
  if (receipt && receipt->grace) {
    details.push_back(
        fmt::format("it was installed under --grace, from metadata that had expired at {}",
                    format_time(receipt->grace->expired)));
  }
  append(details, damage_lines(result.damage));
  if (result.refusal) {
    details.push_back(
        fmt::format("it may have been yanked or revoked: {}", result.refusal->what()));
  }
  if (result.files_repaired > 0) {
    details.push_back(fmt::format("repaired {}", count_of(result.files_repaired, "file")));
  }
  if (receipt && receipt->yanked && receipt->revoked.empty()) {
    details.push_back(fmt::format("it has been yanked: {}", receipt->yanked->empty()
                                                                ? "no reason was given"
                                                                : *receipt->yanked));
  }
  if (result.judgement.verdict() != Verdict::works) {
    append(details, finding_lines(result.judgement));
  }
  if (result.smoke) {
    append(details, smoke_lines(*result.smoke));
  }
  if (!result.smoke && receipt && receipt->gpu_untested) {
    details.emplace_back("GPU untested");
  }
  if (details.empty() && !receipt->requested) {
    return {};
  }
  const std::string trust = receipt ? ", " + trust_of(*receipt) : "";
  Strings lines{fmt::format(
      "{}: {} ({}{})", result.package.title(), result.failure() ? "FAILED" : "ok",
      result.package.is_from_conda() ? "from conda" : count_of(result.files_checked, "file"),
      trust)};
  append(lines, details, "  ");
  return lines;
}

/// For each source that could not be asked, how stale the oldest answer from it is.
Strings staleness_lines(const std::vector<Verification>& results, bool offline) {
  std::map<std::string, std::vector<const Receipt*>> stale;
  for (const Verification& result : results) {
    const auto& receipt = result.package.receipt;
    if (receipt && receipt->yanks_checked && !result.refusal &&
        (offline || !result.source_problem.empty())) {
      stale[offline ? "--offline was given" : result.source_problem].push_back(&*receipt);
    }
  }
  Strings lines;
  for (const auto& [why, receipts] : stale) {
    const Receipt& oldest = *std::ranges::min(receipts, {}, &Receipt::yanks_checked);
    lines.push_back(fmt::format(
        "yanks were last checked at {} for {}, and not now: {}", format_time(*oldest.yanks_checked),
        receipts.size() == 1 ? oldest.build.name : count_of(receipts.size(), "package"), why));
  }
  return lines;
}

Strings remedies_for_trust(const std::vector<Verification>& results) {
  std::set<std::string> remedies;
  for (const Verification& result : results) {
    if (!result.broken_trust.empty()) {
      remedies.insert(
          result.remedy.empty()
              ? "`tfget install --reinstall NAME` replaces a package together with its receipt"
              : result.remedy);
    }
  }
  return {remedies.begin(), remedies.end()};
}

std::size_t files_in(const std::vector<Verification>& results) {
  return sum_of(results, &Verification::files_checked);
}

std::size_t failures_in(const std::vector<Verification>& results) {
  return static_cast<std::size_t>(std::ranges::count_if(
      results, [](const Verification& result) { return result.failure().has_value(); }));
}

/// Of the gravest failure.
int exit_code_of(const std::vector<Verification>& results, const Verified& verified) {
  if (!verified.unowned.empty()) {
    return static_cast<int>(ErrorKind::integrity);
  }
  for (const ErrorKind kind : {ErrorKind::integrity, ErrorKind::no_fit, ErrorKind::smoke,
                               ErrorKind::unreachable, ErrorKind::usage, ErrorKind::failure}) {
    if (includes(results, std::optional(kind), &Verification::failure)) {
      return static_cast<int>(kind);
    }
  }
  return verified.is_unfinished ? static_cast<int>(ErrorKind::failure) : 0;
}

Strings unchecked_lines(const std::vector<Metadata>& packages) {
  Strings lines;
  if (!packages.empty()) {
    lines.push_back(fmt::format("not checked, for lack of a receipt from tfget: {}",
                                count_of(packages.size(), "package")));
    append(lines, wrapped(mapped(packages, &Metadata::title)), "  ");
  }
  return lines;
}

std::string summary_of(const std::vector<Verification>& results, const Verified& verified) {
  Strings faults;
  if (const std::size_t failed = failures_in(results)) {
    faults.push_back(fmt::format("{} failed", failed));
  }
  if (!verified.unowned.empty()) {
    faults.emplace_back("Python would run code that no package owns");
  }
  if (verified.is_unfinished) {
    faults.emplace_back("a change is unfinished");
  }
  if (!verified.ill_supplied.empty()) {
    faults.push_back("not all requirements are met for " + join_briefly(verified.ill_supplied));
  }
  if (results.empty() && faults.empty()) {
    return fmt::format("tfget has installed nothing in {}", verified.root.string());
  }
  return fmt::format("checked {} and {}: {}", count_of(results.size(), "package"),
                     count_of(files_in(results), "file"),
                     faults.empty() ? "all is well" : join(faults, ", and "));
}

Strings hints_for(const std::vector<Verification>& results, const Verified& verified,
                  bool repaired) {
  const auto any = [&](const auto& holds) { return std::ranges::any_of(results, holds); };
  const auto has = [&](Damage::Kind kind) {
    return any(
        [&](const Verification& result) { return includes(result.damage, kind, &Damage::kind); });
  };
  Strings hints;
  if (!repaired && (has(Damage::Kind::changed) || has(Damage::Kind::bytecode))) {
    hints.emplace_back("run this again with --repair to replace the damaged files");
  } else if (verified.is_unfinished) {
    hints.emplace_back("run this again with --repair to undo the unfinished change");
  }
  if (has(Damage::Kind::overwritten)) {
    hints.emplace_back(
        "where two packages install the same file, uninstall one of them and run this again with "
        "--repair");
  }
  if (verified.stopped_at_interpreter && verified.interpreter.empty()) {
    hints.emplace_back(
        "if that Python has been upgraded since it was copied, `python3 -m venv --upgrade DIR` "
        "copies it again");
  } else if (has(Damage::Kind::added) || !verified.unowned.empty()) {
    hints.emplace_back(
        "tfget does not remove files that it did not write; check each one, and move it away");
  }
  for (const Verification& result : results) {
    if (result.refusal && !result.refusal->hint().empty() &&
        !includes(hints, result.refusal->hint())) {
      hints.push_back(result.refusal->hint());
    }
  }
  append(hints, remedies_for_trust(results));
  if (!verified.ill_supplied.empty()) {
    hints.emplace_back("to meet a package's requirements, run its install or sync again");
  }
  if (any([](const Verification& result) { return !result.distrust.empty(); })) {
    hints.emplace_back(
        "`tfget install --reinstall NAME` replaces a package with the best build that is trusted");
  }
  if (any(&Verification::is_newly_yanked)) {
    hints.emplace_back(
        "`tfget install --reinstall NAME` replaces a yanked package with the best build that is "
        "not yanked");
  }
  return hints;
}

}  // namespace

Report verify_report(const Verified& verified, const VerifyOptions& options) {
  std::vector<Verification> all = verified.interpreter;
  extend(all, verified.packages);
  const int exit_code = exit_code_of(all, verified);
  const auto identity = [](const Metadata& package) {
    return Json::object({{"name", package.name}, {"version", package.version}});
  };
  Report report{Json::object({{"ok", exit_code == 0},
                              {"packages", Json::array(verified.packages, result_json)},
                              {"interpreter", Json::array(verified.interpreter, result_json)},
                              {"unowned", Json::array(verified.unowned, damage_json)},
                              {"unchecked", Json::array(verified.unchecked, identity)},
                              {"unfinished", verified.is_unfinished}}),
                {},
                exit_code};
  if (const auto& parts = verified.interpreter; !parts.empty()) {
    const Metadata& first = parts.front().package.metadata;
    report.lines.push_back(fmt::format(
        "{}: {} ({}, {})",
        first.name == interpreter_name ? "Python " + first.version.str() : "conda's packages",
        failures_in(parts) > 0 ? "FAILED" : "ok", count_of(parts.size(), "package"),
        count_of(files_in(parts), "file")));
  }
  for (const Verification& result : all) {
    append(report.lines, result_lines(result));
  }
  if (!verified.unowned.empty()) {
    report.lines.emplace_back("the environment: FAILED");
    append(report.lines, damage_lines(verified.unowned), "  ");
  }
  if (verified.stopped_at_interpreter) {
    report.lines.emplace_back(
        "the environment's packages were not checked, since that would run this Python");
  }
  append(report.lines, staleness_lines(all, options.offline));
  append(report.lines, unchecked_lines(verified.unchecked));
  report.lines.push_back(summary_of(all, verified));
  append(report.lines, hints_for(all, verified, options.repair), "hint: ");
  return report;
}

}  // namespace tfget::inline cli
