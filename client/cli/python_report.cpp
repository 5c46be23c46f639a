#include "client/cli/python_report.hpp"

#include "client/cli/render.hpp"

namespace tfget {
namespace {

std::string licence_of(const Candidate& part) {
  return part.build.licence.empty() ? "not stated" : part.build.licence;
}

}  // namespace

Json provided_json(const std::optional<ProvidedPython>& provided) {
  if (!provided) {
    return {};
  }
  return Json::object({{"version", provided->version()},
                       {"size", provided->size()},
                       {"licence", Json::or_null(provided->python().build.licence)},
                       {"trust", provided->python().trust()},
                       {"packages", Json::array(provided->parts, [](const CandidatePtr& part) {
                          return candidate_json(*part);
                        })}});
}

std::string provided_title(const ProvidedPython& provided) {
  return fmt::format("Python {} ({}, {})", provided.version().str(),
                     count_of(provided.parts.size(), "package"), human_size(provided.size()));
}

Strings provided_lines(const ProvidedPython& provided) {
  const Candidate& python = provided.python();
  Strings lines{
      fmt::format("from {}; {}; licence {}",
                  python.listed ? python.registry_name : python.file.url.resolve("..").shown(),
                  trust_text(python.trust(), python.listed ? python.listed->listing.publisher : ""),
                  licence_of(python))};
  std::map<std::string, Strings> by_licence;
  for (std::size_t i = 1; i < provided.parts.size(); ++i) {
    std::string_view name = provided.parts[i]->build.name;
    consume(name, interpreter_prefix);
    by_licence[licence_of(*provided.parts[i])].emplace_back(name);
  }
  Strings others;
  for (const auto& [licence, names] : by_licence) {
    others.push_back(
        fmt::format("{}{} ({})", others.empty() ? "with " : "", join(names, ", "), licence));
  }
  append(lines, wrapped(others));
  return lines;
}

}  // namespace tfget
