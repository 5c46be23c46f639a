#include "client/cli/runtime_report.hpp"

#include "client/cli/render.hpp"
#include "registry/choose/report.hpp"

namespace tfget::inline cli {
namespace {

Strings row_of(const Step& step) {
  const Candidate& candidate = *step.candidate;
  const Build& build = candidate.build;
  return {build.title(), candidate.file.size ? human_size(*candidate.file.size) : "size unknown",
          trust_of(candidate),
          "licence: " + (build.licence.empty() ? "not stated" : build.licence)};
}

Strings borrowed_lines(const Step& step) {
  std::map<std::string, Strings> by_folder;
  for (const auto& [name, path] : step.borrowed) {
    by_folder[path.substr(0, path.find_last_of("/\\"))].push_back(name);
  }
  Strings lines;
  for (const auto& [folder, names] : by_folder) {
    lines.push_back(
        fmt::format("{} uses the host's libraries in {}:", step.candidate->build.name, folder));
    append(lines, wrapped(names), "  ");
  }
  return lines;
}

}  // namespace

Strings runtime_lines(const Plan& plan, bool dry_run) {
  std::vector<Strings> rows;
  std::uint64_t bytes = 0;
  Strings borrowed;
  for (const Step& step : plan.steps) {
    if (step.is_runtime && !step.is_kept()) {
      rows.push_back(row_of(step));
      bytes += step.candidate->file.size.value_or(0);
    }
    append(borrowed, borrowed_lines(step));
  }
  Strings lines;
  if (!rows.empty()) {
    lines.push_back(fmt::format("{} a runtime of {}:", dry_run ? "would install" : "installed",
                                human_size(bytes)));
    append(lines, table(rows), "  ");
  }
  append(lines, borrowed);
  return lines;
}

void add_runtime_facts(Json& json, const Step& step) {
  json.set("is_runtime", step.is_runtime).set("borrowed", step.borrowed);
}

}  // namespace tfget::inline cli
