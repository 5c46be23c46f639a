#include "registry/server/web/labels.hpp"

#include <algorithm>
#include <map>

#include "registry/choose/select.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline server {
namespace {

std::string os_label(const std::string& os) {
  static const std::map<std::string, std::string> labels = {
      {"linux", "Linux"}, {"windows", "Windows"}, {"macos", "macOS"}, {"any", "Any system"}};
  return lookup(labels, os).value_or(os);
}

void add_label(Strings& labels, std::string label) {
  if (!label.empty()) {
    add_once(labels, std::move(label));
  }
}

std::string one_python_label(std::string_view word, const Strings& abis) {
  const std::string_view kind = take_while(word, is_alpha);
  if (word.empty()) {
    return std::string(kind);
  }
  if (word.size() == 1) {
    return fmt::format("{}.x", word);
  }
  const auto has_abi = [&](auto test) { return std::ranges::any_of(abis, test); };
  const bool open_ended =
      kind == "py" || has_abi([](const std::string& abi) { return abi == "abi3"; });
  const bool threaded = has_abi([](const std::string& abi) { return abi.ends_with('t'); });
  return fmt::format("{}{}.{}{}", kind == "pp" ? "PyPy " : "", word.front(), word.substr(1),
                     open_ended ? "+" : (threaded ? "t" : ""));
}

}  // namespace

Strings system_labels(const Tag& tag) {
  Strings labels;
  for (const auto& name : tag.platforms) {
    const Platform platform = Platform::parse(name);
    add_label(labels, std::string(trim(fmt::format("{} {}{}", os_label(platform.os), platform.arch,
                                                   platform.libc == "musl" ? " (musl)" : ""))));
  }
  return labels;
}

std::string python_label(const Tag& tag) {
  Strings labels;
  for (const auto& word : tag.needs_python() ? tag.pythons : Strings()) {
    add_label(labels, one_python_label(word, tag.abis));
  }
  return join(labels, ", ");
}

std::optional<NumericVersion> glibc_of(const Build& build) {
  // A wheel with several tags runs wherever the oldest of them does.
  std::optional<NumericVersion> promised;
  for (const auto& name : build.tag.platforms) {
    const Platform platform = Platform::parse(name);
    if (platform.libc == "glibc" && (!promised || platform.libc_version < promised)) {
      promised = platform.libc_version;
    }
  }
  return std::max(promised, build.glibc);
}

std::string widest_isa(const IsaSet& isa) {
  const IsaSet all = with_implied(isa);
  for (const char* name : {"avx512f", "avx2", "avx", "sse4_2", "sse4_1", "ssse3", "pni"}) {
    if (all.contains(name)) {
      return replace_all(isa_label(name), "512F", "512");
    }
  }
  return {};
}

std::string system_label(const Host& host) {
  Strings parts;
  add_label(parts, std::string(trim(os_label(host.os) + " " + host.arch)));
  add_label(parts, host.libc ? host.libc->str() : "");
  return join(parts, ", ");
}

std::string cpu_label(const Host& host) {
  const std::string name = replace_all(replace_all(host.cpu, "(R)", ""), "(TM)", "");
  std::string widest = widest_isa(host.isa);
  if (host.arch == "x86_64" && !host.unknown.contains("isa") && !widest.starts_with("AVX")) {
    widest += widest.empty() ? "no AVX" : ", no AVX";
  }
  return name.empty() || widest.empty() ? name + widest : fmt::format("{} ({})", name, widest);
}

std::string gpu_label(const Host& host) {
  Strings models;
  for (const Gpu& gpu : host.gpus) {
    const std::string name = gpu.name.empty() ? "GPU" : gpu.name;
    add_label(models, gpu.cc ? fmt::format("{} ({})", name, gpu.cc->str()) : name);
  }
  if (!models.empty() || host.unknown.contains("gpus")) {
    return join(models, ", ");
  }
  return host.gpu_problem ? fmt::format("No usable GPU ({})", host.gpu_problem->kind) : "No GPU";
}

std::string gpu_software_label(const Host& host) {
  Strings parts;
  add_label(parts, host.driver ? "driver " + host.driver->str() : "");
  for (const auto& [stem, label] : {std::pair("cudart", "CUDA "), std::pair("cudnn", "cuDNN ")}) {
    for (const auto& [file, version] : host.libraries) {
      if (const LibraryName name = LibraryName::parse(file); name.stem == stem) {
        add_label(parts, label + (version.empty() ? name.suffix : version));
      }
    }
  }
  return join(parts, ", ");
}

std::string python_label(const Host& host) {
  Strings versions;
  for (const Interpreter& python : described_pythons(host)) {
    add_label(versions, python.version.major_minor().str());
  }
  return join(versions, ", ");
}

}  // namespace tfget::inline server
