#include <algorithm>

#include "registry/server/web/build_table.hpp"
#include "registry/server/web/feedback/store.hpp"
#include "registry/server/web/fit.hpp"
#include "registry/server/web/frame.hpp"
#include "registry/server/web/pages.hpp"
#include "schema/base/encoding.hpp"
#include "schema/diagnose/recipe/recipe.hpp"

namespace tfget::inline server {
namespace {

constexpr std::size_t machines_on_a_page = 50;

/// The requests for one spec.
struct Group {
  std::string spec;
  std::int64_t count = 0;
  std::size_t waiting = 0;
  Html waiting_rows;
  Html served_rows;
};

/// What a publisher would have to change in the build that comes closest.
Html obstacle_in(const Fit& fit) {
  const Judged* closest = closest_among(fit.others, fit.device);
  if (closest == nullptr) {
    return "No build matches the spec";
  }
  return html("Closest build, {}: {}", closest->candidate->build.version.str(),
              obstacle_of(*closest));
}

/// The command that prints a build script for the machine, where there is one, and its file.
Html recipe_link(const BuildRequest& request) {
  if (!find_recipe({request.requirement, {request.host}, request.device})) {
    return {};
  }
  const Strings command = with_device(
      {"tfget", "recipe", request.requirement.str(), "--host", "host.json"}, request.device);
  return html(
      R"(<small class="why">To build it, save <a download="host.json" href="data:application/json;base64,{}">host.json</a> and run <code>{}</code></small>)",
      to_base64(request.host.to_json().pretty()), shell_command(command));
}

Html request_row(const ServerRequest& request, const RequestTally& tally, const Fit& fit) {
  const CandidatePtr serving = fit.chosen ? fit.chosen->candidate : nullptr;
  const Device device = tally.request.device;
  const Html status =
      serving ? html(R"({}<small>by <a href="{}">{} <span class="digest">{}</span></a></small>)",
                     badge(Tone::good, "Served"),
                     build_url(request.root(), serving->build.name, *serving->file.sha256),
                     serving->build.version.str(), serving->file.sha256->short_hex())
              : html(R"({}<small class="why">{}</small>{})", badge(Tone::warning, "Waiting"),
                     obstacle_in(fit), recipe_link(tally.request));
  return html(
      R"(<tr class="{}"><td class="lead">{}</td>{}<td data-label="Asked">{}{}<small>since {}</small></td></tr>)",
      serving ? "served" : "waiting", status, machine_cells(tally.request.host),
      count_of(static_cast<std::size_t>(tally.count), "time"),
      device == Device::automatic ? "" : ", for the " + upper(to_string(device)),
      date_of(tally.first_seen));
}

/// Those that still wait come first.
std::vector<Group> groups_of(const ServerRequest& request,
                             const std::vector<RequestTally>& tallies) {
  const auto snapshot = request.service().snapshot();
  std::vector<Group> groups;
  for (const RequestTally& tally : tallies) {
    const std::string spec = tally.request.requirement.str();
    Group& group = groups.empty() || groups.back().spec != spec ? groups.emplace_back(Group{spec})
                                                                : groups.back();
    const auto& [requirement, device, host] = tally.request;
    const Fit fit = fit_of(*snapshot, requirement, device, host);
    group.count += tally.count;
    group.waiting += fit.chosen ? 0 : 1;
    (fit.chosen ? group.served_rows : group.waiting_rows) += request_row(request, tally, fit);
  }
  std::ranges::stable_sort(groups, {}, [](const Group& group) { return group.waiting == 0; });
  return groups;
}

Html group_section(const Group& group) {
  return html(
      R"(<section class="wanted"><h2>{} <span>{}, {}</span></h2><div class="card"><table class="rows machines"><thead><tr><th>Status</th>{}<th>Asked</th></tr></thead><tbody>{}{}</tbody></table></div></section>)",
      group.spec, count_of(static_cast<std::size_t>(group.count), "request"),
      group.waiting == 0 ? "all served" : count_of(group.waiting, "machine") + " waiting",
      machine_headings(), group.waiting_rows, group.served_rows);
}

Html request_list(const ServerRequest& request) {
  if (!request.service().is_writable()) {
    return html(
        R"(<div class="card empty"><h2>This is a mirror</h2><p>Requests are kept by the registry that it copies.</p></div>)");
  }
  const Paging paging(request.query(), machines_on_a_page);
  const auto registry = request.registry();
  FeedbackStore store(registry->catalog());
  const std::size_t total = store.count_requests();
  if (total == 0) {
    return html(
        R"(<div class="card empty"><h2>Nobody is waiting for a build</h2><p>A request appears here, and is marked as served once a build fits its machine.</p></div>)");
  }
  return html(
      "{}{}",
      Html::each(groups_of(request, store.requests(paging.offset(), paging.size())), group_section),
      paging.links(total, request.query()));
}

}  // namespace

ServerResponse wanted_page(ServerRequest& request) {
  const Html content = html(
      R"(<div class="heading"><div><h1>Wanted</h1><p class="intro">Machines that no build fitted. Add yours by running this on it.</p></div>{}</div>{})",
      command_box({"tfget", "request", "SPEC"}), request_list(request));
  return Page{"Wanted", SiteSection::wanted, content}.reply(request.root());
}

}  // namespace tfget::inline server
