#include "registry/server/web/build_table.hpp"

#include <utility>

#include "registry/server/web/frame.hpp"
#include "registry/server/web/labels.hpp"
#include "schema/base/ranges.hpp"
#include "schema/compat/judge.hpp"

namespace tfget::inline server {
namespace {

/// More would not fit beside the other columns, and each row then shows only its own.
constexpr std::size_t most_generations = 12;

/// A phone shows the label in the place of the column's heading.
Html cell(std::string_view label, const Html& first, const Html& second = {}) {
  if (first.empty() && second.empty()) {
    return html(R"(<td class="blank"></td>)");
  }
  return html(R"(<td data-label="{}">{}{}</td>)", label, first,
              second.empty() ? Html() : html("<small>{}</small>", second));
}

std::string versioned(std::string_view name, const std::optional<NumericVersion>& version) {
  return version ? fmt::format("{} {}", name, version->str()) : "";
}

Html cpu_cell(const Build& build) {
  if (build.unknown.contains("isa")) {
    return cell("CPU", "Not known");
  }
  const std::string widest = widest_isa(build.isa);
  const std::string all = isa_labels(build.isa);
  return cell("CPU", build.isa.empty() ? Html("Any")
                                       : html(R"(<span title="{}">{}</span>)", all,
                                              widest.empty() ? all : widest));
}

Html gpu_cells(const Build& build, const std::set<ComputeCapability>& generations) {
  if (!build.uses_cuda()) {
    return html(R"(<td data-label="CUDA" colspan="2" class="faint">{}</td>)",
                build.unknown.contains("cuda") ? "Not known" : "CPU only");
  }
  const Html strip = gpu_strip(build, generations.empty() ? generations_of(build) : generations);
  return html(R"({}<td data-label="GPUs" class="wide">{}</td>)",
              cell("CUDA", build.cuda ? build.cuda->str() : "Yes", versioned("cuDNN", build.cudnn)),
              strip.empty() ? Html("Not known") : strip);
}

Html build_row(const BuildSummary& summary, const std::string& root, const Html& gpu) {
  const Build& build = summary.build;
  const std::string python = python_label(build.tag);
  return html(
      R"(<tr class="build{}"><td class="lead"><a class="digest" href="{}">{}</a> {}<small>{}</small></td>{}{}{}{}</tr>)",
      summary.yanked ? " yanked" : "", build_url(root, build.name, summary.sha256),
      summary.sha256.short_hex(), summary.yanked ? badge(Tone::bad, "Yanked") : Html(),
      date_of(summary.published),
      cell("System", join(system_labels(build.tag), ", "), versioned("glibc", glibc_of(build))),
      cell("Python", python.empty() ? "Library" : python), cpu_cell(build), gpu);
}

Html gpu_legend() {
  return html(R"(<p class="legend"><span><i class="cc sass"></i>Machine code</span>)"
              R"(<span><i class="cc ptx"></i>Compiles PTX at first start</span>)"
              R"(<span><i class="cc no"></i>Does not run</span></p>)");
}

Html generation_mark(const Build& build, ComputeCapability cc) {
  const Judgement judgement = judge_on_gpu(build, cc);
  const bool compiles = includes(judgement.findings, Cause::jit, &Finding::cause);
  const auto [style, meaning] = judgement.usable_gpus.empty()
                                    ? std::pair("no", "does not run")
                                    : (compiles ? std::pair("ptx", "compiles PTX at first start")
                                                : std::pair("sass", "has machine code"));
  return html(
      R"(<span class="cc {0}" role="img" title="{1}: {2}" aria-label="{1}: {2}">{1}</span>)", style,
      cc.str(), meaning);
}

}  // namespace

std::set<ComputeCapability> generations_of(const Build& build) {
  std::set<ComputeCapability> generations;
  for (const auto* targets : {&build.sass, &build.ptx}) {
    for (const GpuTarget& target : *targets) {
      generations.insert(target.cc);
    }
  }
  return generations;
}

Html gpu_strip(const Build& build, const std::set<ComputeCapability>& generations) {
  if (generations_of(build).empty()) {
    return {};
  }
  return html(
      R"(<span class="strip">{}</span>)",
      Html::each(generations, [&](ComputeCapability cc) { return generation_mark(build, cc); }));
}

Html build_table(std::span<const BuildSummary> builds, const std::string& root) {
  std::set<ComputeCapability> generations;
  bool any_cuda = false;
  for (const BuildSummary& summary : builds) {
    generations.merge(generations_of(summary.build));
    any_cuda = any_cuda || summary.build.uses_cuda();
  }
  const Html legend = generations.empty() ? Html() : gpu_legend();
  if (generations.size() > most_generations) {
    generations.clear();
  }
  Html rows;
  std::string release;
  for (const BuildSummary& summary : builds) {
    const Build& build = summary.build;
    if (std::exchange(release, build.title()) != build.title()) {
      rows +=
          html(R"(<tr class="release"><th colspan="{}"><a href="{}">{}</a> {}</th></tr>)",
               any_cuda ? 6 : 4, project_url(root, build.name), build.name, build.version.str());
    }
    rows += build_row(summary, root, any_cuda ? gpu_cells(build, generations) : Html());
  }
  return html(
      R"(<div class="card"><table class="rows"><thead><tr><th>Build</th><th>System</th><th>Python</th><th>CPU</th>{}</tr></thead><tbody>{}</tbody></table></div>{})",
      any_cuda ? html("<th>CUDA</th><th>GPU compute capability</th>") : Html(), rows, legend);
}

Html machine_cells(const Host& host) {
  const std::string python = python_label(host);
  return html("{}{}{}", cell("GPU", gpu_label(host), gpu_software_label(host)),
              cell("CPU", cpu_label(host)),
              cell("System", system_label(host), python.empty() ? "" : "Python " + python));
}

Html machine_headings() {
  return html("<th>GPU</th><th>CPU</th><th>System</th>");
}

}  // namespace tfget::inline server
