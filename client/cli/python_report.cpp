#include "client/cli/python_report.hpp"

#include "client/cli/render.hpp"
#include "client/conda/frameworks.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline cli {
namespace {

std::string licence_of(const Candidate& part) {
  return part.build.licence.empty() ? "not stated" : part.build.licence;
}

}  // namespace

Json managed_json(const std::optional<ManagedPython>& managed) {
  if (!managed) {
    return {};
  }
  return Json::object({{"version", managed->version()},
                       {"size", managed->size()},
                       {"licence", Json::or_null(managed->python().build.licence)},
                       {"trust", managed->python().trust()},
                       {"packages", Json::array(managed->parts, [](const CandidatePtr& part) {
                          return candidate_json(*part);
                        })}});
}

std::string managed_title(const ManagedPython& managed) {
  return fmt::format("Python {} ({}, {})", managed.version().str(),
                     count_of(managed.parts.size(), "package"), human_size(managed.size()));
}

Strings managed_lines(const ManagedPython& managed) {
  const Candidate& python = managed.python();
  Strings lines{
      fmt::format("from {}; {}; licence {}",
                  python.listed ? python.registry_name : python.file.url.resolve("..").shown(),
                  trust_of(python), licence_of(python))};
  std::map<std::string, Strings> by_licence;
  for (std::size_t i = 1; i < managed.parts.size(); ++i) {
    std::string_view name = managed.parts[i]->build.name;
    consume(name, interpreter_prefix);
    by_licence[licence_of(*managed.parts[i])].emplace_back(name);
  }
  if (holds_framework(managed.parts)) {
    // There are over a hundred. --json has each with its licence.
    lines.emplace_back("with packages under these licences:");
    append(lines, wrapped(keys_in(by_licence)), "  ");
    return lines;
  }
  Strings others;
  for (const auto& [licence, names] : by_licence) {
    others.push_back(
        fmt::format("{}{} ({})", others.empty() ? "with " : "", join(names, ", "), licence));
  }
  append(lines, wrapped(others));
  return lines;
}

Json conda_change_json(const FromConda& change) {
  const auto part_json = [](const CandidatePtr& part) { return candidate_json(*part); };
  return change.added.empty() ? Json()
                              : Json::object({{"added", Json::array(change.added, part_json)},
                                              {"replaced", change.replaced}});
}

Strings conda_change_lines(const FromConda& change, bool dry_run) {
  if (change.added.empty()) {
    return {};
  }
  Strings lines{fmt::format("{} {} ({}):", dry_run ? "would install" : "installed",
                            count_of(change.added.size(), "conda package"),
                            human_size(ManagedPython{change.added}.size()))};
  append(lines,
         wrapped(mapped(change.added,
                        [](const CandidatePtr& part) {
                          return part->build.title().substr(interpreter_prefix.size());
                        })),
         "  ");
  if (!change.replaced.empty()) {
    lines.emplace_back("in place of:");
    append(lines, wrapped(change.replaced), "  ");
  }
  return lines;
}

}  // namespace tfget::inline cli
