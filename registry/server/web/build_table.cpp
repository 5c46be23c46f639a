#include "registry/server/web/build_table.hpp"

#include <utility>

#include "registry/server/web/frame.hpp"
#include "registry/server/web/labels.hpp"
#include "schema/base/ranges.hpp"
#include "schema/compat/cuda.hpp"
#include "schema/compat/judge.hpp"
#include "schema/diagnose/gpu_names.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline server {
namespace {

/// More would not fit beside the other columns, and each row then shows only its own.
constexpr std::size_t most_generations = 16;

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

/// What a row does not show, and may be all that tells it from another.
Strings lesser_facts(const BuildSummary& summary) {
  const Build& build = summary.build;
  const auto outside = filtered(build.libraries, [](const LibraryNeed& need) {
    return !LibraryName::parse(need.name).is_gpu();
  });
  return {summary.build_tag.empty() ? "" : "build " + summary.build_tag,
          build.isa.empty() ? "" : "needs " + isa_labels(build.isa),
          build.isa_usable.empty() ? "" : "can use " + isa_labels(build.isa_usable),
          outside.empty() ? "" : "needs " + join(mapped(outside, &LibraryNeed::name), ", "),
          versioned("GLIBCXX", build.glibcxx),
          build.numpy.empty() ? "" : "NumPy " + build.numpy,
          build.tag.str(),
          "by " + summary.publisher,
          human_size(summary.size),
          format_time(summary.published)};
}

/// The first of those, up to two, in which it differs from the builds that look the same.
std::string distinction_of(const BuildSummary& summary,
                           const std::vector<const BuildSummary*>& alike) {
  const Strings own = lesser_facts(summary);
  const auto others = mapped(alike, [](const BuildSummary* other) { return lesser_facts(*other); });
  Strings told;
  for (std::size_t fact = 0; fact < own.size() && told.size() < (fact + 1 < own.size() ? 2 : 1);
       ++fact) {
    if (!own[fact].empty() && std::ranges::any_of(others, [&](const Strings& other) {
          return other[fact] != own[fact];
        })) {
      told.push_back(own[fact]);
    }
  }
  return join(told, " · ");
}

Html needs_cells(const Build& build, const Html& gpu, bool any_cuda) {
  if (build.kind == ArtifactKind::sdist) {
    return html(
        R"(<td class="wide faint" colspan="{}">Source archive, built where it is installed</td>)",
        any_cuda ? 5 : 3);
  }
  const std::string python = python_label(build.tag);
  return html(
      "{}{}{}{}",
      cell("System", join(system_labels(build.tag), ", "), versioned("glibc", glibc_of(build))),
      cell("Python", python.empty() ? "Library" : python), cpu_cell(build), gpu);
}

Html build_row(const BuildSummary& summary, const std::string& root, const Html& cells,
               const std::string& distinction) {
  return html(
      R"(<tr class="build{}"><td class="lead"><a class="digest" href="{}">{}</a> {}<small>{}</small>{}</td>{}</tr>)",
      summary.yanked ? " yanked" : "", build_url(root, summary.build.name, summary.sha256),
      summary.sha256.short_hex(), summary.yanked ? badge(Tone::bad, "Yanked") : Html(),
      date_of(summary.published),
      distinction.empty() ? Html() : html(R"(<small class="why apart">{}</small>)", distinction),
      cells);
}

/// With the next GPU of each later family, since people ask most about cards newer than a build.
std::set<ComputeCapability> with_newer(std::set<ComputeCapability> generations) {
  std::set<int> majors;
  const ComputeCapability newest =
      generations.empty() ? ComputeCapability{INT32_MAX} : *generations.rbegin();
  for (const ComputeCapability cc : known_capabilities()) {
    if (cc > newest && !is_tegra(cc) && majors.insert(cc.major).second) {
      generations.insert(cc);
    }
  }
  return generations;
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
  return html(R"(<span class="strip">{}</span>)",
              Html::each(with_newer(generations),
                         [&](ComputeCapability cc) { return generation_mark(build, cc); }));
}

Html build_table(std::span<const BuildSummary> builds, const std::string& root) {
  std::set<ComputeCapability> generations;
  bool any_cuda = false;
  for (const BuildSummary& summary : builds) {
    generations.merge(generations_of(summary.build));
    any_cuda = any_cuda || summary.build.uses_cuda();
  }
  const Html legend = generations.empty() ? Html() : gpu_legend();
  if (with_newer(generations).size() > most_generations) {
    generations.clear();
  }
  const auto cells = mapped(builds, [&](const BuildSummary& summary) {
    return needs_cells(summary.build, any_cuda ? gpu_cells(summary.build, generations) : Html(),
                       any_cuda);
  });
  // The text of a tooltip does not tell two rows apart.
  const auto look_of = [&](std::size_t row) {
    const Build& build = builds[row].build;
    return fmt::format("{} {} {}", build.title(), widest_isa(build.isa),
                       replace_all(cells[row].markup(), cpu_cell(build).markup(), ""));
  };
  std::map<std::string, std::vector<const BuildSummary*>> alike;
  for (std::size_t row = 0; row < builds.size(); ++row) {
    alike[look_of(row)].push_back(&builds[row]);
  }
  Html rows;
  std::string release;
  for (std::size_t row = 0; row < builds.size(); ++row) {
    const BuildSummary& summary = builds[row];
    const Build& build = summary.build;
    if (std::exchange(release, build.title()) != build.title()) {
      rows +=
          html(R"(<tr class="release"><th colspan="{}"><a href="{}">{}</a> {}</th></tr>)",
               any_cuda ? 6 : 4, project_url(root, build.name), build.name, build.version.str());
    }
    rows += build_row(summary, root, cells[row], distinction_of(summary, alike[look_of(row)]));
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
