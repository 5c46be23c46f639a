#include <algorithm>

#include "registry/choose/family.hpp"
#include "registry/server/web/build_table.hpp"
#include "registry/server/web/frame.hpp"
#include "registry/server/web/labels.hpp"
#include "registry/server/web/pages.hpp"
#include "registry/server/web/search_form.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline server {
namespace {

constexpr std::size_t projects_on_a_page = 30;

Html project_card(const std::string& name, const RegistrySnapshot& snapshot,
                  const std::string& root) {
  const RegistrySnapshot::Summaries summaries = snapshot.summaries_of(name);
  std::optional<Version> newest;
  Time updated = 0;
  std::set<std::string> systems;
  std::set<std::uint32_t> cudas;
  for (const BuildSummary& summary : *summaries) {
    updated = std::max(updated, summary.published);
    if (summary.yanked) {
      continue;
    }
    newest = std::max(newest, std::optional(summary.build.version));
    if (summary.build.kind == ArtifactKind::sdist) {
      systems.emplace("Source");
      continue;
    }
    for (const auto& label : system_labels(summary.build.tag)) {
      systems.emplace(summary.build.tag.is_pure() ? label : cut(label, " ").first);
    }
    if (summary.build.cuda) {
      cudas.insert((*summary.build.cuda)[0]);
    }
  }
  Html badges = Html::each(systems, [](const std::string& os) { return badge(Tone::plain, os); });
  if (!cudas.empty()) {
    badges += badge(Tone::good, html("CUDA {}", Html::each(cudas, std::identity(), ", ")));
  }
  return html(
      R"(<li><a class="card project" href="{}"><span class="name"><b>{}</b> <span>{}</span></span><span class="badges">{}</span><small>{}{}</small></a></li>)",
      project_url(root, name), name, newest ? newest->str() : "",
      newest ? badges : badge(Tone::bad, "Nothing to install"),
      count_of(summaries->size(), "build"),
      summaries->empty() ? Html() : html(" · updated {}", date_of(updated)));
}

Html nothing_found() {
  return html(
      R"(<div class="card empty"><h2>Nothing matches</h2><p>Try fewer filters, or ask the team for a build with <code>tfget request SPEC</code>.</p></div>)");
}

Html project_list(const ServerRequest& request, const RegistrySnapshot& snapshot,
                  const std::string& part) {
  Strings names = filtered(snapshot.projects(), [&](const std::string& name) {
    return part.empty() || is_found_by(name, part);
  });
  if (names.empty()) {
    return nothing_found();
  }
  std::ranges::stable_partition(names, [&](const std::string& name) { return name == part; });
  const Paging paging(request.query(), projects_on_a_page);
  const auto shown = paging.of(names);
  snapshot.load_summaries({shown.begin(), shown.end()});
  const auto card = [&](const std::string& name) {
    return project_card(name, snapshot, request.root());
  };
  return html(R"(<h2>{}</h2><ul class="projects">{}</ul>{})", count_of(names.size(), "project"),
              Html::each(shown, card), paging.links(names.size(), request.query()));
}

Html build_list(const ServerRequest& request, const RegistrySnapshot& snapshot,
                const std::string& text) {
  const Paging paging(request.query(), builds_on_a_page);
  const SearchResults found =
      snapshot.search({text, filter_in(request.query()), paging.offset(), paging.size()});
  if (found.total == 0) {
    return nothing_found();
  }
  const auto rows = mapped(found.builds, [](const CandidatePtr& build) {
    return BuildSummary::of(build->listed.value().statement(), build->listed.value().listing);
  });
  return html("<h2>{}</h2>{}{}", count_of(found.total, "build"), build_table(rows, request.root()),
              paging.links(found.total, request.query()));
}

/// A name alone finds projects; versions or a filter find builds.
Html results(const ServerRequest& request, const RegistrySnapshot& snapshot) {
  const std::string text = field_of(request.query(), "q");
  const Requirement wanted = text.empty() ? Requirement() : Requirement::parse(text);
  return has_filter(request.query()) || !wanted.specifiers.empty()
             ? build_list(request, snapshot, text)
             : project_list(request, snapshot, wanted.name);
}

Html first_steps(const ServerRequest& request, const RegistrySnapshot& snapshot) {
  if (!request.service().is_writable()) {
    return html(
        R"(<div class="card empty"><h1>This mirror is empty</h1><p>Builds appear here once <code>tfget mirror sync</code> has copied them.</p></div>)");
  }
  return html(
      R"(<h1>No builds yet</h1><p class="intro">This registry is running. Three steps put the first build in it.</p><ol class="steps">)"
      R"(<li class="card"><h2>Invite a publisher</h2><p>On the server, with the registry's directory as DIR:</p>{}</li>)"
      R"(<li class="card"><h2>Join</h2><p>On the publisher's machine, run the <code>tfget join</code> line that the invitation prints. It makes a key, pins this registry and saves a token.</p></li>)"
      R"(<li class="card"><h2>Publish a wheel</h2><p>Its needs are read from the binary, so there is nothing to fill in.</p>{}</li></ol>)"
      R"(<section class="card padded"><h2>Only installing?</h2>{}</section>)",
      command_box({"tfget", "registry", "invite", "DIR", "NAME"}),
      command_box({"tfget", "publish", "FILE.whl"}), setup_steps(request, snapshot));
}

}  // namespace

ServerResponse home_page(ServerRequest& request) {
  const auto snapshot = request.service().snapshot();
  if (snapshot->projects().empty()) {
    return Page{"No builds yet", SiteSection::projects, first_steps(request, *snapshot)}.reply(
        request.root());
  }
  Page page{"Projects", SiteSection::projects};
  page.content = html(
      R"(<h1>Find a build that runs</h1><p class="intro">Search by name and hardware, or <a href="{}check">paste your machine</a> to see what fits it.</p>{})",
      request.root(), search_form(request.query(), "q", "Project", "tensorflow, or torch>=2"));
  try {
    page.content += results(request, *snapshot);
  } catch (const Error& error) {
    page.show_mistake(error);
  }
  page.content += html(R"(<section class="card padded"><h2>Use this registry</h2>{}</section>)",
                       setup_steps(request, *snapshot));
  return page.reply(request.root());
}

}  // namespace tfget::inline server
