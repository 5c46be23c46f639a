#include "client/cli/render.hpp"

#include <algorithm>

#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline cli {

Strings table(const std::vector<Strings>& rows) {
  std::vector<std::size_t> widths;
  for (const Strings& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column + 1 < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  return mapped(rows, [&](const Strings& row) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += fmt::format("{:<{}}  ", row[column], widths[column]);
    }
    return line.substr(0, line.find_last_not_of(' ') + 1);
  });
}

void append(Strings& lines, const Strings& more, std::string_view indent) {
  for (const auto& line : more) {
    lines.push_back(std::string(indent) + line);
  }
}

Strings finding_lines(const Judgement& judgement) {
  Strings result;
  for (const Finding& finding : judgement.findings) {
    result.push_back(fmt::format("{}{}: {}", to_string(finding.cause),
                                 finding.effect == Verdict::works ? " (note)" : "",
                                 finding.message));
    if (!finding.hint.empty() && finding.effect != Verdict::works) {
      result.push_back("  " + finding.hint);
    }
  }
  return result;
}

Strings wrapped(const Strings& items) {
  constexpr std::size_t width = 88;
  Strings result;
  for (const auto& item : items) {
    if (!result.empty()) {
      result.back() += ",";
    }
    if (result.empty() || result.back().size() + item.size() >= width) {
      result.push_back(item);
    } else {
      result.back() += " " + item;
    }
  }
  return result;
}

Strings smoke_lines(const SmokeResult& result) {
  if (result.failed()) {
    Strings text{result.headline()};
    append(text, result.log, "  | ");
    append(text, result.notes, "  note: ");
    append(text, result.hint.empty() ? Strings() : Strings{result.hint}, "  ");
    return text;
  }
  const bool passed = result.status == SmokeResult::Status::passed;
  Strings text{fmt::format("smoke test of {} {}: {}", result.title, passed ? "passed" : "not run",
                           result.summary)};
  append(text, result.notes, "  note: ");
  if (result.kernels_load) {
    text.emplace_back("  GPU untested: its kernels load, but nothing has computed with them");
  } else if (result.gpu_untested) {
    text.emplace_back(
        "  GPU untested: nothing has computed on one yet; `tfget verify` on a machine with the GPU "
        "tries again");
  }
  return text;
}

std::string trust_of(const Candidate& candidate) {
  return trust_text(candidate.trust(), candidate.listed ? candidate.listed->listing.publisher : "");
}

std::string trust_of(const Receipt& receipt) {
  return trust_text(receipt.trust, receipt.signature ? receipt.signature->publisher : "");
}

std::string leak_text(const Leak& leak) {
  return fmt::format("the user name {} is in {}, such as {} in {}", leak.user,
                     count_of(leak.count, "path"), leak.path, leak.file);
}

std::string reader_command(const Path& folder, const Digest& fingerprint) {
  const std::string name = folder.filename().string();
  return shell_command({"tfget", "source", "add", is_project_name(name) ? name : "builds",
                        folder.string(), "--root", "sha256:" + fingerprint.hex()});
}

Report error_report(const Error& error) {
  const int code = static_cast<int>(error.kind());
  Report report{Json::object({{"error", Json::object({{"kind", to_string(error.kind())},
                                                      {"exit_code", code},
                                                      {"message", error.what()},
                                                      {"details", error.details()},
                                                      {"hint", Json::or_null(error.hint())}})}}),
                {fmt::format("error: {}", error.what())},
                code};
  append(report.lines, error.details(), "  ");
  if (!error.hint().empty()) {
    report.lines.push_back("hint: " + error.hint());
  }
  if (const auto* smoke = dynamic_cast<const SmokeFailure*>(&error)) {
    report.json.set("smoke", Json::array(smoke->failures(), std::mem_fn(&SmokeResult::to_json)));
  }
  if (const auto* no_fit = dynamic_cast<const NoFit*>(&error)) {
    const auto commands = Json::array(
        no_fit->suggestions(), [](const Suggestion& suggestion) { return suggestion.command; });
    report.json.set("chosen", nullptr)
        .set("rejected", Json::array(no_fit->selection().refused, judged_json))
        .set("suggestions", commands);
    for (const auto& [purpose, command] : no_fit->suggestions()) {
      append(report.lines, {purpose + ":", "  " + command});
    }
  }
  return report;
}

}  // namespace tfget::inline cli
