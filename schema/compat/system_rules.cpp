// What any binary needs of a machine: its platform, Python, C and C++ runtimes, and processor.

#include <algorithm>

#include "schema/compat/trial.hpp"
#include "schema/model/specifier.hpp"

namespace tfget::inline compat {
namespace {

bool is_arch_of(const Platform& platform, const std::string& arch) {
  if (platform.os == "macos" && platform.arch == "universal2") {
    return arch == "x86_64" || arch == "aarch64";
  }
  if (platform.os == "macos" && (platform.arch == "intel" || platform.arch == "universal")) {
    return arch == "x86_64" || arch == "x86";
  }
  return platform.arch == arch || (platform.arch == "armv7l" && arch == "armv8l");
}

std::vector<Platform> fitting_platforms(const Trial& trial) {
  const Host& host = trial.host;
  std::vector<Platform> fitting;
  for (const auto& tag : trial.build.tag.platforms) {
    Platform platform = Platform::parse(tag);
    if (platform.os == "any" || ((host.os.empty() || platform.os == host.os) &&
                                 (host.arch.empty() || is_arch_of(platform, host.arch)))) {
      fitting.push_back(std::move(platform));
    }
  }
  return fitting;
}

std::string describe_system(std::string_view os, std::string_view arch) {
  return std::string(trim(fmt::format("{} {}", os, arch)));
}

/// "3.6" for cp36, "3.8 or later" for cp38-abi3.
std::string describe_pythons(const Tag& tag) {
  Strings versions;
  for (std::string_view name : tag.pythons) {
    const std::string_view kind = take_while(name, is_alpha);
    const bool onward = name.size() > 1 && (kind == "py" || tag.abis == Strings{"abi3"});
    versions.push_back(fmt::format(
        "{}{}{}",
        name.size() > 1 ? fmt::format("{}.{}", name[0], name.substr(1)) : std::string(name),
        onward ? " or later" : "", kind == "pp" ? " (PyPy)" : ""));
  }
  return join(versions, " or ");
}

/// A Python known only as 3.6 may be any 3.6.x.
bool meets_requires_python(const Build& build, const NumericVersion& python) {
  const auto range = build.requires_python.empty()
                         ? std::nullopt
                         : Specifiers::try_parse_published(build.requires_python);
  const auto with_patch = [&](std::uint64_t patch) {
    return range->contains(Version{.release = {python[0], python[1], patch}});
  };
  return !range || with_patch(python[2]) || (python.size() < 3 && with_patch(99));
}

std::string python_hint(const Trial& trial) {
  for (const Interpreter& other : trial.host.interpreters) {
    if (python_distance(trial.build.tag, {other.version, other.abi}) &&
        meets_requires_python(trial.build, other.version)) {
      return fmt::format("use Python {}, which is at {}", other.version.str(), other.path);
    }
  }
  return trial.host.python ? fmt::format("use such a Python, or take a build for Python {}",
                                         trial.host.python->major_minor().str())
                           : "install such a Python";
}

/// The C library that the build needs: the host's kind if any tag allows that, at the higher of
/// what the binary shows and what the most lenient tag promises.
std::optional<Libc> needed_libc(const Trial& trial) {
  const auto& own = trial.host.libc;
  const auto leniency = [&](const Platform& platform) {
    const bool foreign = own && !platform.libc.empty() && platform.libc != own->family;
    return std::pair(foreign, platform.libc_version);
  };
  const Platform tag = std::ranges::min(fitting_platforms(trial), {}, leniency);
  if (tag.libc == "musl" && !(own && own->family == "glibc" && trial.build.glibc)) {
    return Libc{tag.libc, tag.libc_version};
  }
  const auto glibc =
      std::max(trial.build.glibc, tag.libc == "glibc" ? tag.libc_version : std::nullopt);
  return glibc ? std::optional(Libc{"glibc", glibc}) : std::nullopt;
}

void check_libc(Trial& trial) {
  if (trial.build_unknown("glibc")) {
    trial.note_build_unknown(Cause::glibc, "glibc version is");
  }
  const auto need = needed_libc(trial);
  if (!need) {
    return;
  }
  const auto& own = trial.host.libc;
  const Cause too_old = need->family == "glibc" ? Cause::glibc : Cause::libc;
  if (own && own->family != need->family) {
    trial.add(Cause::libc, Verdict::fails,
              fmt::format("needs {}; the host has {}", need->str(), own->str()),
              fmt::format("take a build for {}, or use a system or container with {}", own->family,
                          need->family));
  } else if (!own || !own->version) {
    trial.note_host_unknown(too_old, need->str(), "C library version is", "ldd --version");
  } else if (need->version && is_below(*own->version, *need->version)) {
    trial.add(too_old, Verdict::fails,
              fmt::format("needs {}; the host has {}", need->str(), own->str()),
              fmt::format("take a build made on an older distribution, or use a newer {}; "
                          "do not replace the system's {}",
                          trial.host.within.contains("container") ? "base image" : "container",
                          own->family));
  }
}

/// A program that links such a library starts with an executable stack, so only `dlopen` fails.
void check_stack(Trial& trial) {
  const NumericVersion first_to_refuse(2, 41);
  const auto& own = trial.host.libc;
  if (!trial.build.executable_stack || !own || own->family != "glibc" ||
      own->version < first_to_refuse) {
    return;
  }
  const bool is_imported = trial.build.kind == ArtifactKind::wheel;
  trial.add(Cause::glibc, is_imported ? Verdict::fails : Verdict::works,
            fmt::format("asks for an executable stack, which the host's {} does not allow in a "
                        "library loaded by {}",
                        own->str(), is_imported ? "an import" : "dlopen"),
            is_imported ? "take a later release, or a build linked with `-z noexecstack`"
                        : "link your program to it, or take a build linked with `-z noexecstack`");
}

void check_glibcxx(Trial& trial) {
  if (trial.build_unknown("glibcxx")) {
    trial.note_build_unknown(Cause::glibcxx, "libstdc++ version is");
  }
  const auto& need = trial.build.glibcxx;
  const auto& own = trial.host.glibcxx;
  if (!need || own >= need || trial.build.provides.contains("libstdc++.so.6")) {
    return;
  }
  const std::string wanted = fmt::format("libstdc++ with GLIBCXX_{}", need->str());
  if (trial.host_unknown("glibcxx")) {
    trial.note_host_unknown(Cause::glibcxx, wanted, "libstdc++ is", "tfget host");
  } else if (own) {
    trial.add(Cause::glibcxx, Verdict::fails,
              fmt::format("needs {}; the host's ends at {}", wanted, own->str()),
              "put a newer libstdc++ first on LD_LIBRARY_PATH, or take a build made with an older "
              "GCC");
  } else {
    trial.add(Cause::glibcxx, Verdict::fails, fmt::format("needs {}; the host has none", wanted),
              "install the system's libstdc++ package");
  }
}

IsaSet missing_isa(const Trial& trial) {
  // Only the sets that switch the wide registers on follow from others: code for AVX2 faults
  // without AVX, but need hold no SSE4 instruction.
  IsaSet missing = trial.build.isa;
  const IsaSet implied = with_implied(missing);
  for (const char* name : {"avx", "avx512f"}) {
    if (implied.contains(name)) {
      missing.emplace(name);
    }
  }
  if (trial.host.arch != "x86" || trial.host.isa.contains("sse2")) {
    for (const char* baseline : {"cmov", "fxsr", "mmx", "sse", "sse2"}) {
      missing.erase(baseline);
    }
  }
  std::erase_if(missing, [&](const std::string& name) { return trial.host.isa.contains(name); });
  return missing;
}

bool is_virtual(const Host& host) {
  return host.isa.contains("hypervisor") ||
         contains_any(lower(host.cpu), {"kvm", "qemu", "virtual"});
}

}  // namespace

bool check_platform(Trial& trial) {
  const Host& host = trial.host;
  const Tag& tag = trial.build.tag;
  if (tag.is_pure()) {
    return true;
  }
  const Platform made_for = Platform::parse(tag.platforms.empty() ? "" : tag.platforms.front());
  const std::string wanted = describe_system(made_for.os, made_for.arch);
  if (fitting_platforms(trial).empty()) {
    const std::string own = describe_system(host.os, host.arch);
    const bool narrow = made_for.os == host.os && made_for.arch == "x86_64" && host.arch == "x86";
    trial.add(Cause::platform, Verdict::fails,
              fmt::format("built for {}; the host is {}", wanted, own),
              narrow ? "use a 64-bit Python or program; a 32-bit one cannot load this build"
                     : fmt::format("take a build for {}", own));
    return false;
  }
  if (host.os.empty() || host.arch.empty()) {
    trial.note_host_unknown(Cause::platform, wanted,
                            host.os.empty() ? "operating system is" : "architecture is",
                            "uname -a");
  }
  return true;
}

void check_python(Trial& trial) {
  const Build& build = trial.build;
  const Host& host = trial.host;
  if (!build.tag.needs_python()) {
    return;
  }
  const auto refuse = [&](std::string_view need, std::string_view own) {
    trial.add(Cause::python, Verdict::fails,
              fmt::format("needs Python {}; the host has {}", need, own), python_hint(trial));
  };
  const auto tagged = [&] { return describe_pythons(build.tag); };
  if (!host.python && trial.host_unknown("python")) {
    trial.note_host_unknown(Cause::python, "Python " + tagged(), "Python is", "python -VV");
  } else if (!host.python) {
    refuse(tagged(), "no Python");
  } else if (!python_distance(build.tag, {*host.python, host.python_abi})) {
    const bool same_version = tagged() == host.python->major_minor().str();
    refuse(same_version ? fmt::format("{} with ABI {}", tagged(), join(build.tag.abis, " or "))
                        : tagged(),
           same_version && !host.python_abi.empty() ? host.python_abi : host.python->str());
  } else if (!meets_requires_python(build, *host.python)) {
    refuse(build.requires_python, host.python->str());
  }
}

void check_c_runtime(Trial& trial) {
  if (trial.os == "linux") {
    check_libc(trial);
    check_stack(trial);
    check_glibcxx(trial);
  }
}

void check_isa(Trial& trial) {
  if (trial.build_unknown("isa")) {
    trial.note_build_unknown(Cause::isa, "instruction sets are");
  }
  IsaSet missing = missing_isa(trial);
  if (!missing.empty() && trial.host_unknown("isa")) {
    const std::string unseen = isa_labels(missing);
    std::erase_if(missing,
                  [&](const std::string& name) { return !trial.host.lacks.contains(name); });
    if (missing.empty()) {
      trial.note_host_unknown(Cause::isa, unseen, "CPU flags are", "lscpu");
    }
  }
  if (missing.empty()) {
    return;
  }
  const std::string labels = isa_labels(missing);
  const std::string& cpu = trial.host.cpu;
  trial.add(
      Cause::isa, Verdict::fails,
      fmt::format("needs {}, which the host's CPU{} lacks", labels,
                  cpu.empty() ? "" : fmt::format(" ({})", cpu)),
      fmt::format(
          "take a build made without {}{}", missing.size() == 1 ? labels : "them",
          is_virtual(trial.host) ? ", or have the virtual machine pass its real CPU through" : ""));
}

}  // namespace tfget::inline compat
