#include "registry/server/web/needs_table.hpp"

#include <algorithm>
#include <map>

#include "registry/choose/report.hpp"
#include "registry/server/web/build_table.hpp"
#include "registry/server/web/frame.hpp"
#include "registry/server/web/labels.hpp"

namespace tfget::inline server {
namespace {

/// A need with more evidence than this has it folded away.
constexpr std::size_t evidence_shown = 3;

Html evidence_item(const Evidence& evidence) {
  const auto [field, value] = cut(evidence.fact, ":");
  const std::string subject = field == "isa" && !value.empty() ? isa_label(value) : "";
  Strings place{evidence.file,
                evidence.where == "declared" ? "declared by the publisher" : evidence.where};
  std::erase(place, "");
  return html("<li>{}{}<small>{}</small></li>",
              subject.empty() ? Html() : html("<b>{}:</b> ", subject), evidence.detail,
              join(place, " · "));
}

std::string use_of(const LibraryNeed& need) {
  return use_text(need.use) + (need.provider.empty() ? "" : ", in " + need.provider) +
         (need.extra.empty() ? "" : fmt::format(" with the extra [{}]", need.extra));
}

class NeedRows {
 public:
  explicit NeedRows(const Build& build) : m_build(&build), m_unshown(build.evidence) {}

  /// `field` is the JSON field, or one value of it, as Evidence::fact names them.
  void add(std::string_view label, const std::string& field, const Html& value) {
    const auto own = std::ranges::stable_partition(m_unshown, [&](const Evidence& evidence) {
      return evidence.fact != field && !evidence.fact.starts_with(field + ":");
    });
    const Html shown = m_build->unknown.contains(field)
                           ? html("{} {}", value, badge(Tone::warning, "Could not be determined"))
                           : value;
    if (shown.empty()) {
      return;
    }
    Html evidence = own.empty() ? Html() : html("<ul>{}</ul>", Html::each(own, evidence_item));
    if (own.size() > evidence_shown) {
      evidence = html("<details><summary>{} places in the binary</summary>{}</details>", own.size(),
                      evidence);
    }
    m_rows += html(R"(<tr><th scope="row">{}</th><td>{}</td><td class="evidence">{}</td></tr>)",
                   label, shown, evidence);
    m_unshown.erase(own.begin(), own.end());
  }

  void add(std::string_view label, const std::string& field,
           const std::optional<NumericVersion>& version, std::string_view suffix = {}) {
    add(label, field, version ? html("{}{}", version->str(), suffix) : Html());
  }

  Html finish() {
    while (!m_unshown.empty()) {
      const std::string field = m_unshown.front().fact;
      const bool waived = field.starts_with("waived:");
      add(waived ? "Waived" : "Also read", field,
          html("<code>{}</code>", waived ? field.substr(field.rfind(':') + 1) : field));
    }
    return m_rows;
  }

 private:
  const Build* m_build;
  std::vector<Evidence> m_unshown;
  Html m_rows;
};

Html instructions_of(const Build& build) {
  const bool is_plain = build.isa.empty() && !build.unknown.contains("isa");
  return html("{}{}", build.isa.empty() ? (is_plain ? "Any" : "") : isa_labels(build.isa),
              build.isa_usable.empty() ? Html()
                                       : html("<small>Also uses {} where the CPU has them</small>",
                                              isa_labels(build.isa_usable)));
}

}  // namespace

Html needs_table(const Build& build) {
  NeedRows rows(build);
  rows.add("System", "tag", Html(join(system_labels(build.tag), ", ")));
  rows.add("Python", "requires_python",
           build.requires_python.empty()
               ? Html(python_label(build.tag))
               : html("{}<small>{}</small>", python_label(build.tag), build.requires_python));
  rows.add("CPU", "isa", instructions_of(build));
  rows.add("glibc", "glibc", glibc_of(build), " or newer");
  rows.add("GLIBCXX", "glibcxx", build.glibcxx, " or newer");
  rows.add("Visual C++", "msvc", build.msvc, " or newer");
  rows.add("Stack", "executable_stack",
           build.executable_stack ? Html("Executable, which needs a glibc before 2.41") : Html());
  rows.add("CUDA", "cuda", build.cuda);
  for (const Backend& backend : build.backends) {
    rows.add(&backend == &build.backends.front() ? "Backends" : "",
             "backends:" + backend.cuda.str(),
             html("CUDA {}<small>{}</small>", backend.cuda.str(), targets_text(backend.sass)));
  }
  rows.add("cuDNN", "cudnn", build.cudnn);
  rows.add("GPU code", "sass",
           build.sass.empty() ? Html() : gpu_strip(build, generations_of(build)));
  rows.add("PTX", "ptx", Html(targets_text(build.ptx)));
  for (const LibraryNeed& need : build.libraries) {
    rows.add(&need == &build.libraries.front() ? "Libraries" : "", "libraries:" + need.name,
             html("<code>{}</code><small>{}</small>", need.name, use_of(need)));
  }
  return html(
      R"(<div class="card"><table class="needs"><thead><tr><th>Need</th><th>Value</th><th>Evidence</th></tr></thead><tbody>{}</tbody></table></div>)",
      rows.finish());
}

}  // namespace tfget::inline server
