#include "client/flow/library_choice.hpp"

#include <algorithm>

#include "client/flow/suggest.hpp"
#include "client/host/detect.hpp"
#include "registry/choose/family.hpp"

namespace tfget {
namespace {

LibraryRequest library_request(const ChoiceOptions& choice, Request request,
                               std::vector<Host> hosts, bool is_local, const std::string& layout) {
  if (request.preset) {
    fail(ErrorKind::usage, "a lock holds Python packages, and a prefix takes only C libraries");
  }
  const std::string os = hosts.front().os;
  if (os.empty() || std::ranges::count(hosts, os, &Host::os) != std::ssize(hosts)) {
    fail(ErrorKind::usage, "a library is for one system, so every host must give the same `os`");
  }
  LibraryPlace place = LibraryPlace::find(layout, os);
  Strings symbols = choice.symbols;
  symbols.insert(symbols.end(), place.exports.begin(), place.exports.end());
  return {std::move(request), std::move(hosts), is_local, std::move(place),
          RequiredSymbols(symbols)};
}

}  // namespace

bool asks_for_libraries(const Request& request, Sources& sources) {
  return !request.requirements.empty() &&
         std::ranges::all_of(request.requirements, [&](const Requirement& requirement) {
           const auto direct = request.direct.find(family_key(requirement.name));
           return direct != request.direct.end()
                      ? direct->second->build.kind == ArtifactKind::library
                      : is_library_project(requirement.name, sources);
         });
}

void refuse_library_options(const ChoiceOptions& choice, const std::string& layout) {
  if (!choice.symbols.empty() || !layout.empty()) {
    throw Error(
        ErrorKind::usage,
        fmt::format("{} is for C libraries", layout.empty() ? "--require-symbol" : "--layout"),
        "name a library such as libtensorflow, and install it with --prefix DIR");
  }
}

LibraryPlanner library_planner(Session& session, const ChoiceOptions& choice, Request request,
                               const HostOptions& hosts, const std::string& layout,
                               const Prefix* prefix) {
  return {
      library_request(choice, std::move(request), hosts.hosts(session), hosts.is_local(), layout),
      prefix, session.planner(), session.sources(), session.acquirer()};
}

NoFit with_suggestions(const NoFit& refusal, Session& session, const ChoiceOptions& choice,
                       const LibraryPlanner& planner) {
  const Request request = planner.cautious_request();
  return with_suggestions(refusal, session, choice, request,
                          {planner.destination(request.requirements.front().name)});
}

std::optional<std::vector<Plan>> library_plans(Session& session, const ChoiceOptions& choice,
                                               const HostOptions& hosts, Planner::Depth depth) {
  // Reading the request fetches any file that it names.
  if (!choice.requirement_files.empty() || contains(choice.specs.front(), ".whl")) {
    return std::nullopt;
  }
  const std::vector<Host> all = hosts.hosts(session);
  const Request request = choice.request(session, markers_of(all.front()));
  if (!asks_for_libraries(request, session.sources())) {
    return std::nullopt;
  }
  std::vector<Plan> plans;
  for (const Host& host : all) {
    LibraryPlanner planner(library_request(choice, request, {host}, hosts.is_local(), ""), nullptr,
                           session.planner(), session.sources(), session.acquirer());
    try {
      std::ranges::move(planner.plan(depth), std::back_inserter(plans));
    } catch (const NoFit& refusal) {
      // A suggested command would change what the other hosts get too.
      throw all.size() == 1 ? with_suggestions(refusal, session, choice, planner) : refusal;
    }
  }
  return plans;
}

}  // namespace tfget
