#include "registry/inspect/runtime/labels.hpp"

#include "registry/inspect/pattern.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline inspect {
namespace {

void add_cuda(std::optional<NumericVersion> version, Evidence evidence, RuntimeLabels& labels) {
  if (version && (*version)[0] >= 5 && (*version)[0] < 100) {
    evidence.fact = "cuda";
    evidence.detail = printable(evidence.detail.substr(0, 200));
    labels.cuda.push_back({version->size() > 2 ? version->major_minor() : *version, evidence});
  }
}

/// "7.4.1.5-1+cuda9.0", "8.9.7.29_cuda12", "x86_64-gnu.cuda-10.0" and "cudnn-10.0-linux-x64-v7".
std::optional<NumericVersion> cuda_in_name(std::string_view name) {
  const std::string lowered = lower(name);
  if (std::string_view rest = lowered; consume(rest, "cudnn-") && contains(rest, "-v")) {
    return NumericVersion::leading(rest);
  }
  for (std::string_view rest = cut(lowered, "cuda").second; !rest.empty();
       rest = cut(rest, "cuda").second) {
    const bool parted = rest.starts_with('-') || rest.starts_with('_');
    if (auto version = NumericVersion::leading(rest.substr(parted ? 1 : 0))) {
      return version;
    }
  }
  return std::nullopt;
}

/// "10.0|10.0.*" and ">=12.1,<12.2.0a0" name a minor version; ">=12.0,<13.0a0" does not.
std::optional<NumericVersion> cuda_in_conda_range(std::string_view range) {
  const auto [low, high] = cut(range, "<");
  const auto floor =
      NumericVersion::leading(low.substr(std::min(low.find_first_not_of(">="), low.size())));
  const auto ceiling = NumericVersion::leading(high);
  const bool narrow = floor && (ceiling ? *ceiling <= NumericVersion((*floor)[0], (*floor)[1] + 1)
                                        : !low.starts_with('>'));
  return !floor || narrow ? floor : NumericVersion::of_major((*floor)[0]);
}

void read_conda(const std::string& text, RuntimeLabels& labels) {
  labels.file = "info/index.json";
  const Json document = Json::parse(text, labels.file);
  const JsonView index = document.view();
  labels.name = index["name"].str_or();
  labels.version = Version::try_parse(index["version"].str_or());
  labels.licence = printable(index["license"].str_or().substr(0, 200));
  if (labels.name == "cudatoolkit") {
    add_cuda(NumericVersion::leading(index["version"].str_or()), {"", labels.file, "version"},
             labels);
  }
  for (const auto& dependency : index["depends"].strings()) {
    if (const auto [name, range] = cut(dependency, " ");
        name == "cudatoolkit" || name == "cuda-version") {
      add_cuda(cuda_in_conda_range(range), {"", labels.file, "depends", dependency}, labels);
    }
  }
}

std::string control_field(const std::string& control, std::string_view key) {
  const std::string text = "\n" + control;
  return std::string(trim(cut(cut(text, fmt::format("\n{}:", key)).second, "\n").first));
}

void read_debian(const std::string& control, RuntimeLabels& labels) {
  labels.file = "DEBIAN/control";
  labels.name = control_field(control, "Package");
  const std::string version = control_field(control, "Version");
  if (const auto upstream = NumericVersion::leading(version.substr(version.find(':') + 1))) {
    labels.version = Version::try_parse(upstream->str());
  }
  add_cuda(cuda_in_name(version), {"", labels.file, "Version", version}, labels);
  // The toolkit's packages end in its version: cuda-cublas-9-0, libcufft-12-1.
  if (const Strings parts = split(labels.name, '-'); parts.size() > 2) {
    add_cuda(NumericVersion::try_parse(parts[parts.size() - 2] + "." + parts.back()),
             {"", labels.file, "Package", labels.name}, labels);
  }
  add_cuda(cuda_in_name(labels.name), {"", labels.file, "Package", labels.name}, labels);
}

/// "libcublas-linux-x86_64-12.1.3.1-archive".
void read_archive_folder(std::string_view folder, RuntimeLabels& labels) {
  labels.file = folder;
  labels.name = cut(cut(folder, "-linux-").first, "-windows-").first;
  if (const auto versions = versions_in(folder); !versions.empty()) {
    labels.version = Version::try_parse(versions.front().str());
  }
}

}  // namespace

std::vector<NumericVersion> versions_in(std::string_view text) {
  std::vector<NumericVersion> versions;
  while (!text.empty()) {
    const auto version = NumericVersion::leading(text);
    if (version && version->size() > 1) {
      versions.push_back(*version);
    }
    text.remove_prefix(version ? version->str().size() : 1);
  }
  return versions;
}

RuntimeLabels read_labels(const GatheredRuntime& runtime, const std::string& filename) {
  RuntimeLabels labels;
  const std::string folder(cut(runtime.origins.begin()->second, "/").first);
  if (!runtime.conda_index.empty()) {
    read_conda(runtime.conda_index, labels);
  } else if (!runtime.debian_control.empty()) {
    read_debian(runtime.debian_control, labels);
  } else if (matches_any({"*-linux-*-archive", "*-windows-*-archive"}, folder)) {
    read_archive_folder(folder, labels);
  }
  labels.name = is_project_name(labels.name) ? normal_name(labels.name) : "";
  add_cuda(cuda_in_name(folder), {"", folder, "", "from the folder's name"}, labels);
  add_cuda(cuda_in_name(filename), {"", filename, "", "guessed from the file's name"}, labels);
  return labels;
}

}  // namespace tfget::inline inspect
