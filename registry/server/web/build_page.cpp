#include <algorithm>

#include "registry/choose/report.hpp"
#include "registry/server/web/build_table.hpp"
#include "registry/server/web/feedback/store.hpp"
#include "registry/server/web/frame.hpp"
#include "registry/server/web/needs_table.hpp"
#include "registry/server/web/pages.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline server {
namespace {

/// The path may hold only the start of a digest, as the commands print it.
CandidatePtr build_in_path(const ServerRequest& request, const RegistrySnapshot& snapshot) {
  const std::string start = lower(request.parameter(1));
  for (const auto& [sha256, deletion] : *snapshot.deletions()) {
    if (start.size() >= 12 && sha256.hex().starts_with(start)) {
      throw HttpError(
          410, fmt::format("{} {}", deletion.filename, deletion.text()),
          fmt::format("`tfget search {}` lists the builds that remain", deletion.project));
    }
  }
  const std::string project = project_in_path(request, snapshot);
  const auto found = filtered(*snapshot.builds_of(project), [&](const CandidatePtr& candidate) {
    return candidate->file.sha256->hex().starts_with(start);
  });
  if (found.size() != 1 || start.size() < 6) {
    throw HttpError(404,
                    fmt::format("there is no single build {} of {}", quoted_input(start), project));
  }
  return found.front();
}

Html heading(const ServerRequest& request, const Candidate& candidate) {
  const Build& build = candidate.build;
  const std::string& publisher = candidate.listed->listing.publisher;
  Html text = html(
      R"(<p class="crumbs"><a href="{}">Projects</a> / <a href="{}">{}</a> / {}</p>)"
      R"(<div class="heading"><div><h1>{} <span>{}</span></h1><p class="badges">{}{}</p></div>)"
      R"(<a class="button" href="{}check?spec={}">Will it run on my machine?</a></div>)",
      request.root(), project_url(request.root(), build.name), build.name,
      candidate.file.sha256->short_hex(), build.name, build.version.str(),
      badge(publisher == registry_publisher ? Tone::warning : Tone::good,
            sentence(trust_text("signed", publisher))),
      badge(Tone::plain, candidate.is_sdist ? "Source archive" : build.tag.str()), request.root(),
      percent_encode(build.name + "==" + build.version.str()));
  if (const auto& reason = candidate.file.yanked) {
    text += html(
        R"(<div class="notice bad" id="yank"><strong>Yanked</strong><p class="reason">{}</p><p class="aside">tfget no longer chooses this build, unless <code>--build</code> names it.</p></div>)",
        reason->empty() ? "No reason was given." : *reason);
  }
  return text;
}

Html install_section(const ServerRequest& request, const RegistrySnapshot& snapshot,
                     const Candidate& candidate) {
  const Build& build = candidate.build;
  const Html install = command_box({"tfget", "install", build.name + "==" + build.version.str(),
                                    "--build", candidate.file.sha256->short_hex()});
  if (candidate.file.yanked) {
    return html(
        R"(<section class="card padded" id="instead"><h2>Use another build</h2><p>See <a href="{}">the other builds of {}</a>, or let tfget choose:</p>{})"
        R"(<details><summary>I need this very build</summary>{}</details></section>)",
        project_url(request.root(), build.name), build.name,
        command_box({"tfget", "resolve", build.name}), install);
  }
  if (!build.tag.needs_python()) {
    return html(
        R"(<section class="card padded"><h2>A library</h2><p>This is not a wheel. Download it, and compare its SHA-256 with the one on this page.</p></section>)");
  }
  return html(
      R"(<section class="card padded" id="install"><h2>Install this build</h2>{}<details><summary>First time with this registry?</summary>{}</details></section>)",
      install, setup_steps(request, snapshot));
}

Html file_section(const ServerRequest& request, const RegistrySnapshot& snapshot,
                  const Candidate& candidate) {
  const ListedBuild& listed = *candidate.listed;
  const Statement& statement = listed.statement();
  const auto code = [](const std::string& text) { return html("<code>{}</code>", text); };
  const auto blob = snapshot.path_of_blob(statement.artifact.sha256);
  const Html download =
      blob ? html(R"(<a href="{0}{1}" download="{2}">{2}</a>)", request.root(), *blob,
                  statement.filename)
           : html("{}<small>This mirror has no copy of it.</small>", statement.filename);
  return html(R"(<section class="card padded"><h2>File</h2><dl>{}{}{}{}{}{}</dl></section>)",
              fact("Download", download), fact("Size", human_size(statement.artifact.size)),
              fact("SHA-256", code(statement.artifact.sha256.hex())),
              fact("Published",
                   html("{} by {}", date_of(listed.listing.published), listed.listing.publisher)),
              fact("Came from", listed.listing.origin),
              fact("Signing key", code(listed.signed_statement.signer().id())));
}

Html list_section(std::string_view title, const Strings& items) {
  const auto item = [](const std::string& text) { return html("<li><code>{}</code></li>", text); };
  return items.empty()
             ? Html()
             : html(
                   R"(<section class="card padded"><h2>{}</h2><ul class="plain">{}</ul></section>)",
                   title, Html::each(items, item));
}

Html report_row(const ReportTally& tally) {
  const Outcome& outcome = tally.outcome;
  return html(
      R"(<tr><td class="lead">{}<small>{}{} on the {}</small><small>last {}</small></td>{}</tr>)",
      outcome.passed ? badge(Tone::good, "Passed") : badge(Tone::bad, "Failed: " + outcome.cause),
      tally.count, "×", upper(to_string(outcome.device)), date_of(tally.last_seen),
      machine_cells(tally.host));
}

Html reports_section(const ServerRequest& request, const Candidate& candidate) {
  if (!request.service().is_writable() || !candidate.build.tag.needs_python()) {
    return {};
  }
  auto tallies = FeedbackStore(request.registry()->catalog()).reports_on(*candidate.file.sha256);
  if (tallies.empty()) {
    return html(
        R"(<section id="reports"><h2>Where it ran</h2><div class="card empty"><p>No reports yet. Add <code>--report</code> to <code>tfget install</code> or <code>tfget verify</code> to share the smoke test's result and your hardware.</p></div></section>)");
  }
  std::ranges::stable_sort(tallies, {},
                           [](const ReportTally& tally) { return tally.outcome.passed; });
  std::int64_t passed = 0;
  std::int64_t failed = 0;
  for (const ReportTally& tally : tallies) {
    (tally.outcome.passed ? passed : failed) += tally.count;
  }
  return html(
      R"(<section id="reports"><h2>Where it ran <span>{} passed, {} failed</span></h2><div class="card"><table class="rows machines"><thead><tr><th>Smoke test</th>{}</tr></thead><tbody>{}</tbody></table></div></section>)",
      passed, failed, machine_headings(), Html::each(tallies, report_row));
}

Html script_section(const std::string& script) {
  return script.empty()
             ? Html()
             : html(
                   R"(<section><h2>The publisher's smoke test</h2><pre class="card padded">{}</pre></section>)",
                   script);
}

}  // namespace

ServerResponse build_page(ServerRequest& request) {
  const auto snapshot = request.service().snapshot();
  const CandidatePtr candidate = build_in_path(request, *snapshot);
  const Build& build = candidate->build;
  const Html content = html(
      R"({}<div class="columns"><div>{}<section id="needs"><h2>What it needs</h2>{}</section>{}{}</div><aside>{}{}{}</aside></div>)",
      heading(request, *candidate), install_section(request, *snapshot, *candidate),
      candidate->is_sdist
          ? html(
                R"(<div class="card padded"><p>That is known once it is built, on the machine that installs it.</p></div>)")
          : needs_table(build),
      reports_section(request, *candidate),
      script_section(candidate->listed->statement().smoke_script),
      file_section(request, *snapshot, *candidate),
      list_section("Dependencies", candidate->listed->statement().build.requires_dist),
      list_section("Exports", build.exports ? build.exports->names : Strings()));
  return Page{build.title(), SiteSection::projects, content}.reply(request.root());
}

}  // namespace tfget::inline server
