#include "client/cli/outdated.hpp"

#include <algorithm>

#include "client/cli/render.hpp"
#include "client/resolve/planner.hpp"
#include "client/session/destinations.hpp"
#include "client/session/session.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline cli {

Report outdated_report(const Target& target) {
  if (target.environment() == nullptr) {
    fail(ErrorKind::usage, "there is no environment at {}", target.root().string());
  }
  const std::vector<TargetEnv> envs = envs_for(target, true, {}, Purpose::plan);
  Session base(target.config());
  Session& session = base.for_host(envs.front().hosts.front(), envs.front().markers);
  // The name of what came from a file, a checkout or conda may be private, or another's on an
  // index.
  const auto packages = filtered(target.environment()->packages(), [](const Installed* package) {
    return !package->is_runtime() && !is_irreplaceable(*as_candidate(*package));
  });
  constexpr std::size_t parallel_requests = 8;
  parallel_for(
      packages.size(),
      [&](std::size_t index) { session.sources().candidates(packages[index]->metadata.name); },
      parallel_requests);
  Planner planner(session.sources(), session.downloader());
  std::vector<Strings> rows{{"NAME", "VERSION", "LATEST", "KIND"}};
  Json listed = Json::array();
  for (const Installed* package : packages) {
    const auto& [name, version] = std::tie(package->metadata.name, package->metadata.version);
    const auto fitting = planner.survey(
        {.requirements = {{name}}, .policy = {.runtimes = true}, .upgrade = true}, envs);
    if (!fitting.empty() &&
        fitting.front()->build.version.without_local() > version.without_local()) {
      const Strings& row =
          rows.emplace_back(Strings{name, version.str(), fitting.front()->build.version.str(),
                                    fitting.front()->is_sdist ? "sdist" : "wheel"});
      listed.push(Json::object(
          {{"name", name}, {"version", version}, {"latest", row[2]}, {"kind", row[3]}}));
    }
  }
  return {
      Json::object({{"environment", target.root().string()}, {"outdated", listed}}),
      rows.size() > 1 ? table(rows) : Strings{"no package has a newer release for this machine"}};
}

}  // namespace tfget::inline cli
