#include "registry/inspect/library_facts.hpp"

#include "embedded/library_facts_json.hpp"
#include "registry/inspect/pattern.hpp"
#include "schema/base/json.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline inspect {
namespace {

JsonView facts() {
  static const Json document = Json::parse(embedded::library_facts_json, "library_facts.json");
  return document.view();
}

}  // namespace

bool is_platform_library(std::string_view name) {
  static const Strings runtimes = facts()["runtimes"].strings();
  static const Strings windows = facts()["windows"].strings();
  const auto [stem, extension] = cut(name, ".");
  return matches_any(runtimes, name) || is_python_library(name) ||
         ((extension == "dll" || extension == "drv") && matches_any(windows, stem));
}

bool is_python_library(std::string_view name) {
  static const Strings names = facts()["python"].strings();
  return matches_any(names, name);
}

bool is_musl_library(std::string_view name) {
  static const Strings names = facts()["musl"].strings();
  return matches_any(names, name);
}

bool is_nvidia_project(std::string_view name) {
  return matches_any(facts()["nvidia_projects"].strings(), name);
}

bool is_nvidia_path(std::string_view path) {
  static const Strings patterns = facts()["nvidia_paths"].strings();
  return path_matches_any(patterns, path);
}

bool is_toolkit_word(std::string_view word) {
  static const Strings toolkits = facts()["toolkit_words"].strings();
  const std::string_view name = take_while(word, is_alpha);
  const bool numbered = !take_while(word, is_digit).empty();
  return (word.empty() || word == "x") && (includes(toolkits, name) || (name == "cu" && numbered));
}

bool is_system_library(std::string_view name) {
  static const Strings stems = facts()["system"].strings();
  return contains(name, ".so") && matches_any(stems, LibraryName::parse(name).stem);
}

std::optional<NumericVersion> glibc_of_symbol_version(std::string_view version) {
  if (version.starts_with("GLIBC_ABI_")) {
    return facts()["glibc_marks"][version].as_optional<NumericVersion>();
  }
  return consume(version, "GLIBC_") ? NumericVersion::try_parse(version) : std::nullopt;
}

std::optional<NumericVersion> glibcxx_of_symbol_version(std::string_view version) {
  if (consume(version, "GLIBCXX_")) {
    return NumericVersion::try_parse(version);
  }
  const auto abi = consume(version, "CXXABI_") ? NumericVersion::try_parse(version) : std::nullopt;
  std::optional<NumericVersion> level;
  if (abi) {
    for (const auto& [known, glibcxx] : facts()["cxxabi"].members()) {
      if (NumericVersion::parse(known) <= *abi) {
        level = std::max(level, glibcxx.as_optional<NumericVersion>());
      }
    }
  }
  return level;
}

std::optional<NumericVersion> cuda_of_windows_suffix(std::string_view suffix) {
  consume(suffix, "64_");
  const auto number = parse_uint(cut(suffix, "_").first);
  if (!number || *number > 999) {
    return std::nullopt;
  }
  const auto digits = static_cast<std::uint32_t>(*number);
  return digits < 50 ? NumericVersion::of_major(digits) : NumericVersion(digits / 10, digits % 10);
}

std::optional<NumericVersion> cuda_in_soname(std::string_view name) {
  // The other libraries' numbers parted from the toolkit's at 10.1.
  static const Strings in_step = {"cudart", "cublas", "cublaslt", "nvrtc", "nvjitlink"};
  static const Strings once_in_step = {"cufft", "curand", "cusolver", "cusparse", "cupti"};
  const LibraryName library = LibraryName::parse(name);
  const std::string stem = library.stem.substr(0, library.stem.find_first_of("-."));
  auto version = name.ends_with(".dll") ? cuda_of_windows_suffix(library.suffix)
                                        : NumericVersion::try_parse(library.suffix);
  if (!version) {
    return std::nullopt;
  }
  if (matches_any(in_step, stem) && (*version)[0] >= 11) {
    return NumericVersion::of_major((*version)[0]);  // Every 11.x has libcudart.so.11.0.
  }
  if (matches_any(in_step, stem)) {
    return version->size() > 1 && (stem == "cudart" || *version <= NumericVersion(10, 0))
               ? version->major_minor()
               : NumericVersion::of_major((*version)[0]);
  }
  const bool tells =
      matches_any(once_in_step, stem) && version->size() == 2 && *version <= NumericVersion(10, 0);
  return tells ? version : std::nullopt;
}

std::string cuda_library_suffix(std::string_view stem, const NumericVersion& cuda) {
  if (cuda < NumericVersion(10, 1)) {
    return cuda.major_minor().str();
  }
  std::string suffix;
  for (const auto& [first, suffixes] : facts()["suffixes"].members()) {
    if (const NumericVersion release = NumericVersion::parse(first);
        release[0] == cuda[0] && release <= cuda) {
      suffix = suffixes[stem].str_or();
    }
  }
  return suffix;
}

ProviderRule provider_rule(std::string_view name) {
  const std::string stem = LibraryName::parse(name).stem;
  for (const auto& rule : facts()["providers"].items()) {
    if (matches_any(rule["stems"].strings(), stem)) {
      return {rule["packages"].strings(), rule["plugin"].boolean()};
    }
  }
  return {};
}

}  // namespace tfget::inline inspect
