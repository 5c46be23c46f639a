#include "schema/diagnose/parsed_facts.hpp"

#include <algorithm>

#include "schema/diagnose/gpu_names.hpp"
#include "schema/diagnose/toolkit.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline diagnose {
namespace {

std::string settle_arch(const ParsedFacts& facts) {
  std::string arch = facts.arch.value().value_or("");
  if (facts.python_is_32_bit && (arch == "x86_64" || arch == "aarch64")) {
    return arch == "x86_64" ? "x86" : "armv7l";
  }
  return arch;
}

std::optional<Libc> settle_libc(const ParsedFacts& facts) {
  const auto& family = facts.libc_family.value();
  if (!family) {
    return std::nullopt;
  }
  std::optional<NumericVersion> version = facts.libc_version.value();
  const auto& python = facts.python.value();
  if (*family == "glibc" && (version || !python || *python >= NumericVersion(3, 8))) {
    version = std::max(version, facts.glibc_by_python);
  }
  return Libc{*family, version};
}

/// Whether `full` may be what `name`, perhaps cut short, stands for.
bool may_be_same(std::string_view name, std::string_view full) {
  return contains(full, trim(cut(name, "...").first));
}

/// Fills in a GPU from the other lists. Their orders can differ, so only names tie them together.
void complete(Gpu& gpu, const ParsedFacts& facts) {
  std::map<std::string, const Gpu*> matches;
  for (const auto& [source, list] : facts.gpus) {
    for (const auto& [index, other] : list) {
      if (!other.name.ends_with("...") && may_be_same(gpu.name, other.name) &&
          (gpu.name.ends_with("...") || gpu.name == other.name) && source < GpuSource::typed) {
        matches.try_emplace(other.name, &other);
      }
    }
  }
  // One name for several cut ones need not be the name of each, unless the table agrees.
  if (matches.size() == 1 && (!gpu.name.ends_with("...") || capability_of(gpu.name))) {
    gpu.name = matches.begin()->first;
    gpu.cc = gpu.cc ? gpu.cc : matches.begin()->second->cc;
  }
  gpu.cc = gpu.cc ? gpu.cc : capability_of(gpu.name);
}

/// The longest list of a tool, since a log shows only the GPUs that its program was allowed to see.
std::vector<Gpu> settle_gpus(const ParsedFacts& facts) {
  const std::map<std::size_t, Gpu>* best = nullptr;
  for (const auto& [source, list] : facts.gpus) {
    if (best == nullptr || (list.size() > best->size() && source < GpuSource::typed)) {
      best = &list;
    }
  }
  std::vector<Gpu> gpus;
  if (best != nullptr) {
    for (const auto& [index, gpu] : *best) {
      complete(gpus.emplace_back(gpu), facts);
    }
  }
  // A person may have typed the name that the table cut.
  const auto typed = facts.gpus.lower_bound(GpuSource::typed);
  if (gpus.size() == 1 && !gpus[0].cc && gpus[0].name.ends_with("...") &&
      typed != facts.gpus.end()) {
    gpus[0].cc = capability_of(typed->second.begin()->second.name);
  }
  return gpus;
}

void settle_cuda(const ParsedFacts& facts, Host& host) {
  host.driver = facts.driver.value();
  host.driver_cuda = facts.driver_cuda.value();
  host.gpus = settle_gpus(facts);
  // A tool that listed a GPU shows that the failure was at another time.
  if (facts.gpus.empty() || facts.gpus.begin()->first >= GpuSource::typed) {
    host.gpu_problem = facts.gpu_problem;
  }
  const bool has_none = host.gpus.empty() && (host.gpu_problem || facts.saw_no_gpu);
  if (host.gpus.empty() && !has_none) {
    host.unknown.emplace("gpus");
  }
  if (!host.driver && (!has_none || host.gpu_problem)) {
    host.unknown.emplace("driver");
  }
}

void settle_libraries(const ParsedFacts& facts, Host& host) {
  if (const auto& cuda = facts.toolkit.value()) {
    // From 10.1 only the runtime shares the toolkit's version.
    for (const std::string& name : toolkit_libraries(*cuda, host.os)) {
      host.libraries[name] =
          *cuda < NumericVersion(10, 1) || contains(name, "cudart") ? cuda->str() : "";
    }
  }
  for (const auto& [name, versions] : facts.libraries) {
    std::string& version = host.libraries[name];
    if (!versions.empty()) {
      version = versions.size() == 1 ? versions.begin()->str() : "";
    }
  }
  if (const auto& cudnn = facts.cudnn.value()) {
    host.libraries[nvidia_library_name("cudnn", std::to_string((*cudnn)[0]),
                                       host.os == "windows")] = cudnn->str();
  }
  // A library that failed to load is off the path, whatever is installed.
  for (const std::string& name : facts.lacks) {
    const auto is_it = [&](const auto& entry) { return lower(entry.first) == name; };
    if (!host.isa.contains(name)) {
      host.lacks.insert(name);
      std::erase_if(host.libraries, is_it);
    }
  }
  host.unknown.emplace("libraries");
}

}  // namespace

std::optional<std::string_view> answer_to(Lines lines, std::size_t at, std::string_view label) {
  const auto answer = lines[at].after_label(label);
  if (answer && answer->empty() && lines[at].low.starts_with('#') && at + 1 < lines.size()) {
    return lines[at + 1].text;
  }
  return answer;
}

std::optional<NumericVersion> version_after(const Line& line, std::string_view fragment) {
  std::string_view rest = cut(line.low, fragment).second;
  take_while(rest, [](char c) {
    return c == ' ' || c == ':' || c == '=' || c == '-' || c == '|' || c == 'v';
  });
  return NumericVersion::leading(rest);
}

Host host_of(const ParsedFacts& facts) {
  Host host;
  host.os = facts.os.value().value_or("");
  host.arch = settle_arch(facts);
  host.cpu = printable(facts.cpu.value().value_or(""));
  host.isa = facts.isa;
  host.within = facts.within;
  host.python = facts.python.value();
  const bool may_be_linux = host.os.empty() || host.os == "linux";
  if (may_be_linux) {
    host.libc = settle_libc(facts);
    host.glibcxx = facts.glibcxx.value();
  }
  for (const auto& [field, is_unknown] : {std::pair{"os", host.os.empty()},
                                          {"arch", host.arch.empty()},
                                          {"cpu", host.cpu.empty()},
                                          {"isa", !facts.isa_is_whole},
                                          {"python", !host.python},
                                          {"libc", may_be_linux && !host.libc},
                                          {"glibcxx", may_be_linux && !host.glibcxx}}) {
    if (is_unknown) {
      host.unknown.emplace(field);
    }
  }
  settle_cuda(facts, host);
  settle_libraries(facts, host);
  return host;
}

}  // namespace tfget::inline diagnose
