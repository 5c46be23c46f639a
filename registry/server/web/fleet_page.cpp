#include "registry/admin/hosts.hpp"
#include "registry/choose/fewest.hpp"
#include "registry/choose/fleet_question.hpp"
#include "registry/choose/report.hpp"
#include "registry/server/web/build_table.hpp"
#include "registry/server/web/feedback/records.hpp"
#include "registry/server/web/frame.hpp"
#include "registry/server/web/pages.hpp"
#include "schema/base/encoding.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline server {
namespace {

constexpr std::size_t hosts_on_one_page = 100;
constexpr std::size_t hosts_named = 8;

Html fleet_form(const Fields& query) {
  return html(
      R"(<form class="search" role="search"><div class="line">)"
      R"(<input type="search" name="spec" value="{}" aria-label="Project" placeholder="A project, such as torch==2.5.*" autocapitalize="off" spellcheck="false">)"
      R"(<button class="primary">Show</button></div><div class="filters">{}{}{}<label>Device<select name="device">{}</select></label><label>Fewest builds<select name="fewest">{}</select></label></div></form>)",
      field_of(query, "spec"), text_box(query, "If the driver were", "driver", "550.54"),
      text_box(query, "If this were yanked", "without", "A build's digest"),
      text_box(query, "Who runs", "runs", "A build's digest"), device_options(query),
      options({{"", "No"}, {"1", "Work them out"}}, field_of(query, "fewest")));
}

Html host_names(const Strings& names) {
  const std::string first = join(std::span(names).first(std::min(names.size(), hosts_named)), ", ");
  if (names.size() <= hosts_named) {
    return first;
  }
  return html("{}<details><summary>and {} more</summary>{}</details>", first,
              names.size() - hosts_named, join(std::span(names).subspan(hosts_named), ", "));
}

Html build_link(const ServerRequest& request, const Candidate& build) {
  const Digest& sha256 = build.file.sha256.value();
  return html(R"(<a href="{}">{} <span class="digest">{}</span></a><small class="why">{}</small>)",
              build_url(request.root(), build.build.name, sha256), build.build.title(),
              sha256.short_hex(), build.build.tag_text());
}

Html outcome_row(const ServerRequest& request, const std::vector<const FleetRow*>& group) {
  const FleetRow& row = *group.front();
  const auto& chosen = row.choice.chosen;
  const auto earlier = row.is_changed() && row.before ? row.before->chosen : std::nullopt;
  const Html change = earlier ? html("in place of {}", build_link(request, *earlier->candidate))
                              : Html(row.is_changed() ? "in place of nothing" : "");
  return html(
      R"(<tr class="{}"><td class="lead">{}<small class="why">{}</small></td><td class="wide" data-label="{}">{}</td><td class="wide">{}</td></tr>)",
      chosen ? "served" : "waiting",
      chosen ? build_link(request, *chosen->candidate) : badge(Tone::bad, "Nothing"), change,
      count_of(group.size(), "host"),
      host_names(mapped(group, [](const FleetRow* each) { return each->host->name; })),
      sentence(row.choice.note()));
}

Html fewest_section(const ServerRequest& request, const Fewest& fewest) {
  const auto existing = [&](const ServingBuild& each) {
    return html(R"(<tr><td class="lead">{}</td><td class="wide">{}</td></tr>)",
                build_link(request, *each.build), host_names(each.hosts));
  };
  const auto recipe = [](const ServingRecipe& each) {
    const bool is_windows = each.recipe.hosts.front().os == "windows";
    return html(
        R"(<tr><td class="lead">{}<small class="why">{} · <a download="{}" href="data:text/plain;base64,{}">its recipe</a></small></td><td class="wide">{}</td></tr>)",
        each.recipe.build.title(), needs_line(each.recipe.build),
        is_windows ? "build.ps1" : "build.sh", to_base64(recipe_script(each.recipe)),
        host_names(each.hosts));
  };
  return html(
      R"(<section id="fewest"><h2>The fewest builds <span>{}</span></h2>{}{}{}</section>)",
      fewest.is_least ? "" : "the fewest that were found",
      fewest.existing.empty()
          ? Html()
          : rows_table({"Of those that are here", "Serves"}, Html::each(fewest.existing, existing)),
      fewest.recipes.empty()
          ? Html()
          : html(R"(<div class="more">{}</div>)",
                 rows_table(
                     {fewest.unserved.empty() ? "Or, to be built" : "And to be built", "Serves"},
                     Html::each(fewest.recipes, recipe))),
      fewest.unserved.empty() || fewest.without_recipe.empty()
          ? Html()
          : html(R"(<div class="aside more">No recipe is known for {}</div>)",
                 host_names(fewest.without_recipe)));
}

Html choices_section(const ServerRequest& request, const std::vector<Host>& hosts,
                     const WhatIf& what_if) {
  const Fields& query = request.query();
  const Requirement wanted = BuildRequest::parse_spec(field_of(query, "spec"));
  const Device device = device_in(query);
  const auto snapshot = request.service().snapshot();
  const auto matching = snapshot->matching(wanted, device);
  what_if.expect_among(matching);
  FleetChooser present = registry_chooser(wanted, device, matching);
  FleetChooser supposed = registry_chooser(wanted, device, matching, what_if);
  const std::vector<Host> changed = what_if.applied_to(hosts);
  std::vector<FleetRow> rows;
  rows.reserve(hosts.size());
  for (std::size_t index = 0; index < hosts.size(); ++index) {
    rows.push_back({&hosts[index], supposed.choose(changed[index]),
                    what_if.empty() ? std::nullopt : std::optional(present.choose(hosts[index]))});
  }
  const auto served = std::ranges::count_if(
      rows, [](const FleetRow& row) { return row.choice.chosen.has_value(); });
  return html(
      R"(<section id="choices"><h2>{} <span>{} of {} served</span></h2>{}<p class="aside more">Only this registry's builds are judged, without their dependencies, and a missing runtime or Python is taken as one that tfget can provide. <code>tfget fleet</code> also asks the other sources.</p></section>{})",
      wanted.str(), served, count_of(hosts.size(), "host"),
      rows_table({"Gets", "Hosts", "Why"},
                 Html::each(by_outcome(rows),
                            [&](const auto& group) { return outcome_row(request, group); })),
      field_of(query, "fewest").empty()
          ? Html()
          : fewest_section(request, fewest_builds(supposed, wanted, device, changed)));
}

Html uses_section(const std::vector<Host>& hosts, const Strings& starts) {
  const auto uses = uses_of(hosts, starts);
  const auto row = [](const BuildUse& use) {
    return html(R"(<tr><td class="lead">{}</td>{}{}</tr>)", use.host,
                cell("Has", use.file.title, use.file.sha256.short_hex()),
                cell("In", use.file.environment));
  };
  const auto silent = static_cast<std::size_t>(
      std::ranges::count_if(hosts, [](const Host& host) { return host.installed.empty(); }));
  return html(R"(<section id="uses"><h2>Where it is installed <span>{}</span></h2>{}</section>)",
              silent == 0 ? "" : fmt::format("unknown for {}", count_of(silent, "host")),
              uses.empty()
                  ? html(R"(<div class="card empty"><p>No host has reported it.</p></div>)")
                  : rows_table({"Host", "Has", "In"}, Html::each(uses, row)));
}

Html hosts_section(const ServerRequest& request, const std::vector<EnrolledHost>& hosts) {
  const Paging paging(request.query(), hosts_on_one_page);
  const auto row = [](const EnrolledHost& each) {
    return html(
        R"(<tr><td class="lead">{}<small>{}{}</small></td>{}</tr>)", each.host.name,
        date_of(each.updated),
        each.host.installed.empty() ? "" : " · " + count_of(each.host.installed.size(), "package"),
        machine_cells(each.host));
  };
  return html(R"(<section id="hosts"><h2>{}</h2>{}{}</section>)", count_of(hosts.size(), "host"),
              rows_table({"Host", "GPU", "CPU", "System"}, Html::each(paging.of(hosts), row)),
              paging.links(hosts.size(), request.query()));
}

Html fleet_answers(const ServerRequest& request, const std::vector<EnrolledHost>& enrolled) {
  const Fields& query = request.query();
  const std::vector<Host> hosts = mapped(enrolled, &EnrolledHost::host);
  const WhatIf what_if =
      WhatIf::parse(field_of(query, "driver"), words(field_of(query, "without"), ", "));
  Strings watched = mapped(words(field_of(query, "runs"), ", "), parse_digest_prefix);
  extend(watched, what_if.without);
  const bool has_spec = !field_of(query, "spec").empty();
  if (!has_spec && (what_if.driver || !field_of(query, "fewest").empty())) {
    fail(ErrorKind::usage, "that question is about a project, so name one");
  }
  return html("{}{}{}", has_spec ? choices_section(request, hosts, what_if) : Html(),
              watched.empty() ? Html() : uses_section(hosts, watched),
              has_spec || !watched.empty() ? Html() : hosts_section(request, enrolled));
}

}  // namespace

ServerResponse fleet_page(ServerRequest& request) {
  const std::vector<EnrolledHost> enrolled = enrolled_hosts(*request.registry());
  Page page{"Fleet", SiteSection::fleet};
  page.content = html(
      R"(<div class="heading"><div><h1>Fleet</h1><p class="intro">What each of the team's machines would get. Add one by running this on it.</p></div>{}</div>)",
      command_box({"tfget", "enrol"}));
  if (enrolled.empty()) {
    page.content += html(
        R"(<div class="card empty"><h2>No host is enrolled yet</h2><p><code>tfget enrol --host DIR</code> adds a directory of files from <code>tfget host --json</code>.</p></div>)");
  } else {
    page.content += fleet_form(request.query());
    try {
      page.content += fleet_answers(request, enrolled);
    } catch (const Error& error) {
      page.show_mistake(error);
    }
  }
  return page.reply(request.root()).set("Cache-Control", "no-store");
}

}  // namespace tfget::inline server
