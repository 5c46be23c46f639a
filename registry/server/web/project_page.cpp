#include <algorithm>
#include <ranges>

#include "registry/choose/family.hpp"
#include "registry/server/core/description.hpp"
#include "registry/server/simple/offer.hpp"
#include "registry/server/simple/team_files.hpp"
#include "registry/server/web/build_table.hpp"
#include "registry/server/web/frame.hpp"
#include "registry/server/web/pages.hpp"
#include "registry/server/web/search_form.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline server {
namespace {

Html heading(const ServerRequest& request, const RegistrySnapshot& snapshot,
             const std::string& name, const std::vector<BuildSummary>& builds,
             const std::string& about) {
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
      R"(<div class="heading"><div><h1>{}</h1><p class="intro">{}{} of {}{}</p></div><div class="actions">{}<a class="button" href="{}check?spec={}">Will it run on my machine?</a></div></div>)",
      name, about.empty() ? Html() : html(R"(<span class="about">{}</span>)", about),
      count_of(builds.size(), "build"), count_of(versions.size(), "version"),
      relatives.empty() ? Html() : html(" · see also {}", Html::each(relatives, link, ", ")),
      installable ? command_box({"tfget", "install", name}) : Html(), request.root(),
      percent_encode(name));
}

/// That of its newest live build, and of a wheel if there is one, which is quicker to read.
Description description_of(const RegistrySnapshot& snapshot,
                           const std::vector<BuildSummary>& builds) {
  const auto newest = std::ranges::max_element(builds, {}, [](const BuildSummary& summary) {
    return std::tuple(!summary.yanked, summary.build.version,
                      summary.build.kind == ArtifactKind::wheel);
  });
  const auto path = newest != builds.end() ? snapshot.path_of_blob(newest->sha256) : std::nullopt;
  return path ? unless_error([&] {
                  return Description::of_file(*snapshot.files().open(*path), newest->build.kind);
                }).value_or(Description())
              : Description();
}

Html other_installers(const ServerRequest& request, const RegistrySnapshot& snapshot,
                      const std::string& name) {
  const auto builds = *snapshot.builds_of(name);
  const auto is_offered = [](const CandidatePtr& build) {
    return !build->file.yanked && build->build.tag.needs_python();
  };
  if (std::ranges::none_of(builds, is_offered)) {
    return {};
  }
  const Offer offer = safe_offer(name, builds_on(snapshot));
  const bool is_plain = std::ranges::all_of(builds, [&](const CandidatePtr& build) {
    return !is_offered(build) || includes(offer.files, build, &Offered::build);
  });
  const std::string url = request.public_url();
  const bool is_private = request.service().is_private();
  const auto command = [&](std::string_view start) {
    return html(R"(<div class="command"><code>{} --index-url {} {}</code></div>)", start,
                is_plain ? posix_quote(url + "/simple/")
                         : fmt::format("\"$(tfget index-url --registry {}{})\"", posix_quote(url),
                                       is_private ? " --with-token" : ""),
                name);
  };
  return html(
      R"(<section class="card padded" id="pip"><h2>With pip or uv</h2>{}{}<p class="aside">{}{}</p></section>)",
      command("pip install"), command("uv pip install"),
      is_plain ? "They check hashes, but no signature."
               : "These builds do not run everywhere, so the address describes the machine.",
      is_private && is_plain
          ? " Give them the user __token__ and your token as its password, in ~/.netrc for example."
          : "");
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
  const Description description = description_of(*snapshot, *builds);
  Page page{name, SiteSection::projects,
            heading(request, *snapshot, name, *builds, description.summary)};
  page.content += search_form(request.query(), "version", "Versions", "Versions: 2.15.* or >=2");
  try {
    page.content += matching_builds(request, *builds);
  } catch (const Error& error) {
    page.show_mistake(error);
  }
  page.content += other_installers(request, *snapshot, name);
  if (!description.text.empty()) {
    page.content += html(
        R"(<section class="card padded" id="description"><h2>Description</h2><pre>{}</pre></section>)",
        description.readable_text());
  }
  return page.reply(request.root());
}

}  // namespace tfget::inline server
