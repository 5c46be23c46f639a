// What a build needs of the system's C and C++ runtimes, and of its loader.

#include "registry/inspect/binary/pe.hpp"
#include "registry/inspect/library_facts.hpp"
#include "registry/inspect/needs.hpp"
#include "schema/base/file.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline inspect {
namespace {

/// From toolset 14.40, a std::mutex is made without a call to the runtime, and an older
/// msvcp140.dll then crashes when it is locked.
bool has_constant_mutexes(const Part& part) {
  const Binary& binary = part.module.binary;
  if (binary.linker < std::pair(14U, 40U) || !includes(part.outside, "msvcp140.dll")) {
    return false;
  }
  bool locks = false;
  bool initialises = false;
  const auto was_read = unless_error([&] {
    for_each_pe_import(File::open(part.module.file), binary,
                       [&](std::string_view, std::string_view name, std::uint64_t) {
                         locks = locks || name == "_Mtx_lock";
                         initialises = initialises || name == "_Mtx_init_in_situ";
                       });
    return true;
  });
  return was_read && locks && !initialises;
}

void add_needs_of_core(const Part& part, Build& build) {
  const Module& module = part.module;
  if (!build.executable_stack && module.binary.executable_stack && module.binary.is_library) {
    build.executable_stack = true;
    build.evidence.push_back({"executable_stack", module.path, "PT_GNU_STACK", "executable"});
  }
  if (!build.msvc && has_constant_mutexes(part)) {
    const auto [major, minor] = module.binary.linker;
    build.msvc = NumericVersion(14, 40);
    build.evidence.push_back(
        {"msvc", module.path, "imports",
         fmt::format("toolset {}.{} locks mutexes that the runtime did not make", major, minor)});
  }
}

void raise(std::optional<NumericVersion>& level, Evidence& evidence,
           std::optional<NumericVersion> needed, const Part& part, const std::string& version) {
  if (needed > level) {
    level = std::move(needed);
    evidence.file = part.module.path;
    evidence.detail = version;
  }
}

}  // namespace

void add_runtime_versions(const Survey& survey, Build& build) {
  Evidence glibc{"glibc", "", ".gnu.version_r"};
  Evidence glibcxx{"glibcxx", "", ".gnu.version_r"};
  for (const auto& part : survey.parts) {
    if (part.role == Role::core) {
      add_needs_of_core(part, build);
    }
    for (const auto& [library, versions] : part.module.binary.version_needs) {
      if (part.role > Role::side || !includes(part.outside, library)) {
        continue;
      }
      for (const auto& version : versions) {
        raise(build.glibc, glibc, glibc_of_symbol_version(version), part, version);
        raise(build.glibcxx, glibcxx, glibcxx_of_symbol_version(version), part, version);
      }
    }
  }
  for (auto* evidence : {&glibc, &glibcxx}) {
    if (!evidence->file.empty()) {
      build.evidence.push_back(std::move(*evidence));
    }
  }
}

}  // namespace tfget::inline inspect
