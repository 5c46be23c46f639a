#include "registry/server/web/feedback/hardware.hpp"

#include <array>

#include "schema/base/ranges.hpp"
#include "schema/base/text.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline server {
namespace {

constexpr std::size_t longest_text = 80;

constexpr auto unknown_fields = std::to_array<std::string_view>(
    {"os", "arch", "cpu", "isa", "libc", "glibcxx", "python", "driver", "gpus", "libraries"});
constexpr auto gpu_problems = std::to_array<std::string_view>(
    {"stub", "mismatch", "broken", "timeout", "no-driver", "hidden"});

/// `text` if it is short and has only letters, digits and `marks`; otherwise nothing.
std::string if_made_of(std::string_view text, std::string_view marks) {
  return text.size() <= longest_text && is_made_of(text, marks) ? std::string(text) : "";
}

std::string word(std::string_view text) {
  return if_made_of(text, "_-+.");
}

std::string product(std::string_view name) {
  const std::string spaced = " " + join(words(name), " ") + " ";
  const std::string plain = replace_all(replace_all(spaced, " w/ ", " with "), " @ ", " at ");
  return if_made_of(trim(plain), " ().,+-_");
}

std::set<std::string> words_in(const std::set<std::string>& texts) {
  auto kept = to_set(mapped(texts, word));
  kept.erase("");
  return kept;
}

/// One of each model.
std::vector<Gpu> models_of(const std::vector<Gpu>& gpus) {
  std::set<std::pair<std::optional<ComputeCapability>, std::string>> models;
  for (const Gpu& gpu : gpus) {
    models.emplace(gpu.cc, product(gpu.name));
  }
  return mapped(models, [](const auto& model) { return Gpu{model.second, model.first}; });
}

}  // namespace

Host hardware_of(const Host& host) {
  Host kept{.os = word(host.os),
            .arch = word(host.arch),
            .cpu = product(host.cpu),
            .isa = words_in(host.isa),
            .libc = host.libc,
            .glibcxx = host.glibcxx,
            .python = host.python,
            .python_abi = word(host.python_abi),
            .driver = host.driver,
            .driver_cuda = host.driver_cuda,
            .gpus = models_of(host.gpus),
            .lacks = words_in(host.lacks)};
  for (const Interpreter& python : host.interpreters) {
    kept.interpreters.push_back({.version = python.version, .abi = word(python.abi)});
  }
  if (host.gpu_problem && includes(gpu_problems, host.gpu_problem->kind)) {
    kept.gpu_problem = GpuProblem{host.gpu_problem->kind};
  }
  for (const auto& [name, version] : host.libraries) {
    if (!word(name).empty() && LibraryName::parse(name).group != LibraryGroup::other) {
      kept.libraries[name] = NumericVersion::leading(version).value_or(NumericVersion()).str();
    }
  }
  for (const std::string_view field : unknown_fields) {
    const bool dropped =
        (field == "os" && kept.os.empty()) || (field == "arch" && kept.arch.empty());
    if (dropped || host.unknown.contains(std::string(field))) {
      kept.unknown.emplace(field);
    }
  }
  if (const std::size_t size = kept.to_json().dump().size(); size > largest_hardware) {
    fail(ErrorKind::usage, "the host's hardware takes {} bytes to describe, and the limit is {}",
         size, largest_hardware);
  }
  return kept;
}

}  // namespace tfget::inline server
