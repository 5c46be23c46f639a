#include <algorithm>

#include "registry/choose/report.hpp"
#include "registry/server/core/limits.hpp"
#include "registry/server/web/feedback/records.hpp"
#include "registry/server/web/fit.hpp"
#include "registry/server/web/frame.hpp"
#include "registry/server/web/labels.hpp"
#include "registry/server/web/pages.hpp"
#include "schema/diagnose/paste.hpp"

namespace tfget::inline server {
namespace {

constexpr std::size_t checked_on_a_page = 10;
constexpr std::size_t builds_of_each_project = 20;
constexpr std::size_t most_names_offered = 200;

Html form(const ServerRequest& request, const RegistrySnapshot& snapshot, const Fields& fields) {
  const auto option = [](const std::string& name) { return html(R"(<option value="{}">)", name); };
  return html(
      R"(<form id="check" class="card padded" method="post" action="{}check#machine">)"
      R"(<label>Your machine<textarea name="host" rows="9" required spellcheck="false" placeholder="Paste the output here">{}</textarea></label>)"
      R"(<div class="line"><label class="grow">Project<input name="spec" value="{}" list="names" placeholder="All projects" autocapitalize="off" spellcheck="false"></label>)"
      R"(<label>Device<select name="device">{}</select></label><button class="primary">Check</button></div><datalist id="names">{}</datalist></form>)",
      request.root(), field_of(fields, "host"), field_of(fields, "spec"), device_options(fields),
      snapshot.projects().size() <= most_names_offered ? Html::each(snapshot.projects(), option)
                                                       : Html());
}

Html what_to_paste() {
  return html(
      R"(<section class="card padded"><h2>What to paste</h2><p>With tfget, which tells the most:</p>{}<p>Without it, any of these:</p>)"
      R"(<div class="command"><code>lscpu; nvidia-smi; ldd --version; python3 -VV</code></div>)"
      R"(<p class="aside">A TensorFlow start-up log or PyTorch's collect_env will also do. The server keeps nothing that you paste.</p></section>)",
      command_box({"tfget", "host", "--json"}));
}

Html machine_section(const Host& host) {
  const auto known = [](const std::string& label) {
    return label.empty() ? html(R"(<span class="faint">Not in the paste</span>)") : Html(label);
  };
  return html(
      R"(<section class="card padded" id="machine"><h2>What the paste says</h2><dl>{}{}{}{}{}</dl></section>)",
      fact("System", known(system_label(host))), fact("CPU", known(cpu_label(host))),
      fact("GPU", known(gpu_label(host))), fact("NVIDIA software", gpu_software_label(host)),
      fact("Python", known(python_label(host))));
}

Html mark_of(const Judged& judged, bool chosen) {
  const auto& findings = judged.judgement.findings;
  if (chosen) {
    return badge(Tone::accent, "tfget's choice");
  }
  if (judged.judgement.verdict() == Verdict::fails) {
    const bool only_lacks_cuda =
        !judged.candidate->build.uses_cuda() &&
        std::ranges::all_of(findings, [](const Finding& finding) {
          return finding.effect != Verdict::fails || finding.cause == Cause::no_gpu;
        });
    return only_lacks_cuda ? badge(Tone::plain, "CPU only") : badge(Tone::bad, "Will not run");
  }
  if (judged.candidate->file.yanked) {
    return badge(Tone::bad, "Yanked");
  }
  return judged.judgement.verdict() == Verdict::works ? badge(Tone::good, "Runs")
                                                      : badge(Tone::warning, "Runs with a cost");
}

/// What is only a note matters little beside a failure, and nothing does beside another platform.
Html reasons_of(const Judged& judged) {
  Html reasons;
  for (const Finding& finding : judged.judgement.findings) {
    const bool is_note = finding.effect == Verdict::works;
    if ((is_note && judged.judgement.verdict() == Verdict::fails) ||
        (judged.is_foreign() && finding.cause > Cause::libc)) {
      continue;
    }
    reasons +=
        html(R"(<li class="{}">{}<small>{}</small></li>)", to_string(finding.effect),
             sentence(finding.message), judged.is_foreign() ? Html() : sentence(finding.hint));
  }
  if (!judged.reason.empty()) {
    reasons += html("<li>{}</li>", sentence(judged.reason));
  }
  return reasons.empty() ? Html() : html(R"(<ul class="reasons">{}</ul>)", reasons);
}

Html verdict_item(const ServerRequest& request, const Judged& judged, const Html& command = {}) {
  const Build& build = judged.candidate->build;
  const Digest& sha256 = *judged.candidate->file.sha256;
  const bool chosen = !command.empty();
  return html(
      R"(<li class="verdict{}" data-verdict="{}"><div>{}</div><div><a href="{}"><b>{}</b> <span class="digest">{}</span></a><small>{} · {}</small>{}{}</div></li>)",
      chosen ? " chosen" : "", to_string(judged.judgement.verdict()), mark_of(judged, chosen),
      build_url(request.root(), build.name, sha256), build.title(), sha256.short_hex(),
      build.tag.str(), needs_line(build), reasons_of(judged), command);
}

/// The choice, or how to ask for a build.
Html outcome_item(const ServerRequest& request, const Fit& fit, const Requirement& wanted,
                  Device device) {
  const Strings command =
      with_device({"tfget", fit.chosen ? "install" : "request", wanted.str()}, device);
  if (fit.chosen) {
    return verdict_item(request, *fit.chosen, command_box(command));
  }
  const auto is_wheel = [](const Judged& judged) {
    return judged.candidate->build.tag.needs_python();
  };
  if (!fit.others.empty() && std::ranges::none_of(fit.others, is_wheel)) {
    return {};
  }
  return html(
      R"(<li class="verdict unserved"><div>{}</div><div><b>{}</b>{}</div></li>)",
      badge(Tone::warning, "Nothing fits"),
      fit.others.empty() ? "This registry has no such build." : "No build here suits this machine.",
      request.service().is_writable()
          ? html("<small>Run this there to put it on the Wanted page:</small>{}",
                 command_box(command))
          : Html());
}

Html fit_section(const ServerRequest& request, const Fit& fit, const Requirement& wanted,
                 Device device, std::span<const Judged> shown, const Html& more) {
  return html(
      R"(<section class="fit"><h2>{} <span>for the {}{}</span></h2><ul class="card verdicts">{}{}</ul>{}</section>)",
      wanted.str(), upper(to_string(fit.device)),
      fit.python && fit.chosen ? ", with Python " + fit.python->major_minor().str() : "",
      outcome_item(request, fit, wanted, device),
      Html::each(shown, [&](const Judged& judged) { return verdict_item(request, judged); }), more);
}

Html all_projects(const ServerRequest& request, const RegistrySnapshot& snapshot,
                  const Fields& fields, Device device, const Host& host) {
  const Paging paging(fields, checked_on_a_page);
  Html sections;
  for (const auto& name : paging.of(snapshot.projects())) {
    const Requirement wanted{.name = name};
    Fit fit = fit_of(snapshot, wanted, device, host);
    // The rest of its family has sections of its own.
    std::erase_if(fit.others,
                  [&](const Judged& judged) { return judged.candidate->build.name != name; });
    const auto shown = Paging({}, builds_of_each_project).of(fit.others);
    const Html more =
        shown.size() < fit.others.size()
            ? html(
                  R"(<p class="more"><button form="check" name="spec" value="{}">Show {}</button></p>)",
                  name, count_of(fit.others.size() - shown.size(), "more build"))
            : Html();
    sections += fit_section(request, fit, wanted, device, shown, more);
  }
  return html("{}{}",
              sections.empty()
                  ? html(R"(<div class="card empty"><p>There are no builds to check.</p></div>)")
                  : sections,
              paging.buttons(snapshot.projects().size(), "check"));
}

Html verdicts(const ServerRequest& request, const RegistrySnapshot& snapshot, const Fields& fields,
              const Host& host) {
  const std::string spec = field_of(fields, "spec");
  const Device device = device_in(fields);
  if (spec.empty()) {
    return all_projects(request, snapshot, fields, device, host);
  }
  const Requirement wanted = BuildRequest::parse_spec(spec);
  const Fit fit = fit_of(snapshot, wanted, device, host);
  const Paging paging(fields, builds_on_a_page);
  return fit_section(request, fit, wanted, device, paging.of(fit.others),
                     paging.buttons(fit.others.size(), "check"));
}

}  // namespace

ServerResponse check_page(ServerRequest& request) {
  const bool posted = request.http().method == "POST";
  const Fields fields = posted ? parse_fields(request.read_body(limits::request_body, "the form"))
                               : Fields{{"spec", request.query("spec")}};
  const auto snapshot = request.service().snapshot();
  Page page{"Will it run on my machine?", SiteSection::check};
  page.content = html(
      R"(<h1>Will it run on my machine?</h1><p class="intro">Describe a machine, and every build is judged against it as <code>tfget install</code> would judge it.</p>)");
  Html beside = what_to_paste();
  Html below;
  try {
    if (posted) {
      const Host host = host_from_pastes({field_of(fields, "host")});
      check_judgeable(host);
      beside = machine_section(host);
      below = verdicts(request, *snapshot, fields, host);
    }
  } catch (const Error& error) {
    page.show_mistake(error);
  }
  page.content += html(R"(<div class="columns even">{}{}</div><div id="verdicts">{}</div>)",
                       form(request, *snapshot, fields), beside, below);
  ServerResponse reply = page.reply(request.root());
  return posted ? std::move(reply).set("Cache-Control", "no-store") : reply;
}

}  // namespace tfget::inline server
