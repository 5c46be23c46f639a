#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "schema/base/text.hpp"
#include "schema/model/library.hpp"
#include "schema/model/numeric_version.hpp"

// What data/library_facts.json knows of libraries, by their normal names.

namespace tfget::inline inspect {

/// Whether it comes with the C or C++ runtime, with Python or with Windows itself.
bool is_platform_library(std::string_view name);
bool is_python_library(std::string_view name);
bool is_musl_library(std::string_view name);
/// Whether a file is one of NVIDIA's whose name does not show it.
bool is_nvidia_path(std::string_view path);
bool is_nvidia_project(std::string_view name);
/// Whether a word of a file's name is a GPU toolkit's, with or without a release: "cu12", "xpu".
bool is_toolkit_word(std::string_view word);
/// Whether ordinary Linux distributions have it.
bool is_system_library(std::string_view name);

/// The glibc, or the GLIBCXX level, that first had a symbol version such as "GLIBC_2.27".
std::optional<NumericVersion> glibc_of_symbol_version(std::string_view version);
std::optional<NumericVersion> glibcxx_of_symbol_version(std::string_view version);

/// The CUDA release that a library's name tells: "10.0", or only "12".
std::optional<NumericVersion> cuda_in_soname(std::string_view name);
/// The suffix of a toolkit library in a release, as Linux spells it; empty if it is not known.
std::string cuda_library_suffix(std::string_view stem, const NumericVersion& cuda);
/// A version as Windows names spell it: "64_112" and "112" are 11.2, and "12" is 12.
std::optional<NumericVersion> cuda_of_windows_suffix(std::string_view suffix);

struct ProviderRule {
  /// Best first, without any `-cu12` ending. `name[extra]` needs that extra to be asked for.
  Strings packages;
  /// Its library is in the process before a wheel that links it is loaded.
  bool plugin = false;
};

/// The Python packages that bring a library.
ProviderRule provider_rule(std::string_view name);

}  // namespace tfget::inline inspect
