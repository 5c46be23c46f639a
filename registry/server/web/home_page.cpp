#include <algorithm>

#include "registry/choose/family.hpp"
#include "registry/server/web/build_table.hpp"
#include "registry/server/web/frame.hpp"
#include "registry/server/web/labels.hpp"
#include "registry/server/web/pages.hpp"
#include "registry/server/web/search_form.hpp"
#include "schema/base/ranges.hpp"

namespace tfget {
namespace {

constexpr std::size_t projects_on_a_page = 30;

Html project_card(const std::string& name, const Shelf& shelf, const std::string& root) {
  const Shelf::Summaries summaries = shelf.summaries_of(name);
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

Html project_list(const Call& call, const Shelf& shelf, const std::string& part) {
  Strings names = filtered(shelf.projects(), [&](const std::string& name) {
    return part.empty() || is_found_by(name, part);
  });
  if (names.empty()) {
    return nothing_found();
  }
  std::ranges::stable_partition(names, [&](const std::string& name) { return name == part; });
  const Paging paging(call.query(), projects_on_a_page);
  const auto card = [&](const std::string& name) { return project_card(name, shelf, call.root()); };
  return html(R"(<h2>{}</h2><ul class="projects">{}</ul>{})", count_of(names.size(), "project"),
              Html::each(paging.of(names), card), paging.links(names.size(), call.query()));
}

Html build_list(const Call& call, const Shelf& shelf, const std::string& text) {
  const Paging paging(call.query(), builds_on_a_page);
  const SearchResults found =
      shelf.search({text, filter_in(call.query()), paging.offset(), paging.size()});
  if (found.total == 0) {
    return nothing_found();
  }
  std::vector<BuildSummary> rows;
  rows.reserve(found.builds.size());
  for (const CandidatePtr& candidate : found.builds) {
    rows.push_back({*candidate->file.sha256, candidate->build, *candidate->file.uploaded,
                    candidate->file.yanked.has_value()});
  }
  return html("<h2>{}</h2>{}{}", count_of(found.total, "build"), build_table(rows, call.root()),
              paging.links(found.total, call.query()));
}

/// A name alone finds projects; versions or a filter find builds.
Html results(const Call& call, const Shelf& shelf) {
  const std::string text = field_of(call.query(), "q");
  const Requirement wanted = text.empty() ? Requirement() : Requirement::parse(text);
  return has_filter(call.query()) || !wanted.specifiers.empty()
             ? build_list(call, shelf, text)
             : project_list(call, shelf, wanted.name);
}

Html first_steps(const Call& call, const Shelf& shelf) {
  if (!call.service().is_writable()) {
    return html(
        R"(<div class="card empty"><h1>This mirror is empty</h1><p>Builds appear here once <code>tfget mirror sync</code> has copied them.</p></div>)");
  }
  return html(
      R"(<h1>No builds yet</h1><p class="intro">This registry is running. Three steps put the first build in it.</p><ol class="steps">)"
      R"(<li class="card"><h2>Invite a publisher</h2><p>On the server, with the registry's folder as DIR:</p>{}</li>)"
      R"(<li class="card"><h2>Join</h2><p>On the publisher's machine, run the <code>tfget join</code> line that the invitation prints. It makes a key, pins this registry and saves a token.</p></li>)"
      R"(<li class="card"><h2>Publish a wheel</h2><p>Its needs are read from the binary, so there is nothing to fill in.</p>{}</li></ol>)"
      R"(<section class="card padded"><h2>Only installing?</h2>{}</section>)",
      command_box({"tfget", "registry", "invite", "DIR", "NAME"}),
      command_box({"tfget", "publish", "FILE.whl"}), setup_steps(call, shelf));
}

}  // namespace

Reply home_page(Call& call) {
  const auto shelf = call.service().shelf();
  if (shelf->projects().empty()) {
    return Page{"No builds yet", SiteSection::projects, first_steps(call, *shelf)}.reply(
        call.root());
  }
  Page page{"Projects", SiteSection::projects};
  page.content = html(
      R"(<h1>Find a build that runs</h1><p class="intro">Search by name and hardware, or <a href="{}check">paste your machine</a> to see what fits it.</p>{})",
      call.root(), search_form(call.query(), "q", "Project", "tensorflow, or torch>=2"));
  try {
    page.content += results(call, *shelf);
  } catch (const Error& error) {
    page.show_mistake(error);
  }
  page.content += html(R"(<section class="card padded"><h2>Use this registry</h2>{}</section>)",
                       setup_steps(call, *shelf));
  return page.reply(call.root());
}

}  // namespace tfget
