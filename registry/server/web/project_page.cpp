#include <algorithm>
#include <ranges>

#include "registry/choose/family.hpp"
#include "registry/server/web/build_table.hpp"
#include "registry/server/web/frame.hpp"
#include "registry/server/web/pages.hpp"
#include "registry/server/web/search_form.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline server {
namespace {

Html heading(const ServerRequest& request, const RegistrySnapshot& snapshot,
             const std::string& name, const std::vector<BuildSummary>& builds) {
  const auto versions =
      to_set(mapped(builds, [](const BuildSummary& summary) { return summary.build.version; }));
  Strings relatives = family_names(name);
  std::erase_if(relatives,
                [&](const std::string& other) { return other == name || !snapshot.holds(other); });
  const auto link = [&](const std::string& other) {
    return html(R"(<a href="{}">{}</a>)", project_url(request.root(), other), other);
  };
  const bool installable = std::ranges::any_of(builds, [](const BuildSummary& summary) {
    return !summary.yanked && summary.build.tag.needs_python();
  });
  return html(
      R"(<div class="heading"><div><h1>{}</h1><p class="intro">{} of {}{}</p></div><div class="actions">{}<a class="button" href="{}check?spec={}">Will it run on my machine?</a></div></div>)",
      name, count_of(builds.size(), "build"), count_of(versions.size(), "version"),
      relatives.empty() ? Html() : html(" · see also {}", Html::each(relatives, link, ", ")),
      installable ? command_box({"tfget", "install", name}) : Html(), request.root(),
      percent_encode(name));
}

Html matching_builds(const ServerRequest& request, const std::vector<BuildSummary>& builds) {
  const BuildFilter filter(filter_in(request.query()));
  const std::string typed = field_of(request.query(), "version");
  const Specifiers versions =
      Specifiers::parse(!typed.empty() && is_digit(typed.front()) ? "==" + typed : typed);
  std::vector<const BuildSummary*> matches;
  for (const BuildSummary& summary : std::views::reverse(builds)) {
    if (versions.contains(summary.build.version) && filter.admits(summary.build)) {
      matches.push_back(&summary);
    }
  }
  if (matches.empty()) {
    return html(
        R"(<div class="card empty"><h2>No build matches</h2><p><a href="?">Show them all</a></p></div>)");
  }
  std::ranges::stable_sort(
      matches, std::greater(),
      [](const BuildSummary* summary) -> const Version& { return summary->build.version; });
  const Paging paging(request.query(), builds_on_a_page);
  const auto rows =
      mapped(paging.of(matches), [](const BuildSummary* summary) { return *summary; });
  return html("{}{}", build_table(rows, request.root()),
              paging.links(matches.size(), request.query()));
}

}  // namespace

std::string project_in_path(const ServerRequest& request, const RegistrySnapshot& snapshot) {
  std::string name = normal_name(request.parameter(0));
  if (!snapshot.holds(name)) {
    throw HttpError(
        404, fmt::format("this registry has no project {}", quoted_input(request.parameter(0))));
  }
  return name;
}

ServerResponse project_page(ServerRequest& request) {
  const auto snapshot = request.service().snapshot();
  const std::string name = project_in_path(request, *snapshot);
  const RegistrySnapshot::Summaries builds = snapshot->summaries_of(name);
  Page page{name, SiteSection::projects, heading(request, *snapshot, name, *builds)};
  page.content += search_form(request.query(), "version", "Versions", "Versions: 2.15.* or >=2");
  try {
    page.content += matching_builds(request, *builds);
  } catch (const Error& error) {
    page.show_mistake(error);
  }
  return page.reply(request.root());
}

}  // namespace tfget::inline server
