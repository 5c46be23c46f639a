#include <algorithm>

#include "registry/admin/retention.hpp"
#include "registry/server/simple/upstream_keeper.hpp"
#include "registry/server/web/frame.hpp"
#include "registry/server/web/pages.hpp"
#include "schema/base/file_system.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline server {
namespace {

constexpr std::size_t largest_projects_shown = 10;
constexpr std::int64_t entries_on_a_page = 50;
constexpr std::size_t most_tokens_shown = 200;

Html storage_section(const ServerRequest& request, Registry& registry) {
  const Service& service = request.service();
  const auto by_project = registry.catalog().stored_bytes();
  std::vector<std::pair<std::string, std::uint64_t>> largest(by_project.begin(), by_project.end());
  std::ranges::stable_sort(largest, std::greater(),
                           [](const auto& project) { return project.second; });
  largest.resize(std::min(largest.size(), largest_projects_shown));
  const auto share = [](std::uint64_t used, std::uint64_t most) {
    return most == 0 ? html("{}<small>no limit</small>", human_size(used))
                     : html(R"({} of {}<meter value="{}" max="{}"></meter>)", human_size(used),
                            human_size(most), used, most);
  };
  const auto cached = cached_files(service.state_folder());
  const auto rule = [](const RetentionRule& each) {
    return html("<code>{}</code> keeps {}", each.pattern, each.text());
  };
  const auto project = [&](const auto& each) {
    return html(R"(<tr><td class="lead"><a href="{}">{}</a></td>{}</tr>)",
                project_url(request.root(), each.first), each.first,
                cell("Size", human_size(each.second)));
  };
  return html(
      R"(<section id="storage"><h2>Storage</h2><div class="columns even"><div class="card padded"><dl>{}{}{}{}{}</dl></div>{}</div></section>)",
      fact("Builds and packs", share(registry.stored_bytes(), registry.quota())),
      fact("Files from upstreams, on this server",
           service.options().upstreams.empty()
               ? Html()
               : share(sum_of(cached, [](const auto& file) { return file.second.size; }),
                       service.options().upstream_cache)),
      fact("Free on this server's disk",
           human_size(free_space(service.state_folder()).value_or(0))),
      fact("Retention", Html::each(retention_rules(registry), rule, html("<br>"))),
      fact("Deleted", count_of(registry.catalog().deletions().size(), "build")),
      largest.empty() ? Html()
                      : rows_table({"Largest projects", "Size"}, Html::each(largest, project)));
}

Html tokens_section(Registry& registry) {
  const Time now = current_time();
  std::vector<Token> tokens = registry.catalog().access().tokens();
  std::ranges::stable_sort(tokens, std::greater(), [&](const Token& token) {
    return std::pair(token.is_live(now), token.created);
  });
  const std::size_t total = tokens.size();
  tokens.resize(std::min(total, most_tokens_shown));
  const auto row = [&](const Token& token) {
    const Grant& grant = token.grant;
    return html(R"(<tr><td class="lead">{} <small class="digest">{}</small></td>{}{}{}{}</tr>)",
                grant.name, token.sha256.short_hex(),
                cell("Status", badge(token.is_live(now) ? Tone::good : Tone::plain,
                                     sentence(token.status(now)))),
                cell("Scope", to_string(grant.scope), join(grant.projects, ", ")),
                cell("Made", date_of(token.created)),
                cell("Expires", grant.expires ? html("<time>{}</time>", format_time(*grant.expires))
                                              : Html("Never")));
  };
  return html(
      R"(<section id="tokens"><h2>Tokens <span>{}</span></h2>{}<p class="aside more">End one with <code>tfget registry token revoke DIR ID</code>.</p></section>)",
      total > tokens.size() ? fmt::format("the first {} of {}", tokens.size(), total)
                            : std::to_string(total),
      rows_table({"Name", "Status", "Scope", "Made", "Expires"}, Html::each(tokens, row)));
}

Html audit_section(const ServerRequest& request, Registry& registry) {
  const auto entries = registry.catalog().audit().latest(
      entries_on_a_page,
      static_cast<std::int64_t>(request.query_number("before", INT64_MAX, 1, INT64_MAX)));
  const auto row = [](const AuditEntry& entry) {
    return html(
        R"(<tr><td class="lead"><time>{}</time></td>{}{}<td class="wide" data-label="What">{} <span class="digest">{}</span><small>{}</small></td></tr>)",
        format_time(entry.time), cell("Who", entry.actor), cell("Did", entry.action), entry.subject,
        entry.sha256.substr(0, 12), entry.detail);
  };
  return html(
      R"(<section id="audit"><h2>Audit log</h2>{}{}</section>)",
      rows_table({"Time", "Who", "Did", "What"}, Html::each(entries, row)),
      std::ssize(entries) < entries_on_a_page
          ? Html()
          : html(R"(<p class="more"><a class="button" href="?before={}#audit">Earlier</a></p>)",
                 entries.back().id));
}

}  // namespace

ServerResponse admin_page(ServerRequest& request) {
  const Service::Lease registry = request.registry();
  const Html content = html("<h1>Administration</h1>{}{}{}", storage_section(request, *registry),
                            tokens_section(*registry), audit_section(request, *registry));
  return Page{"Administration", SiteSection::account, content}
      .reply(request.root())
      .set("Cache-Control", "no-store");
}

}  // namespace tfget::inline server
