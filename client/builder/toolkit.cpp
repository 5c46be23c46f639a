#include "client/builder/toolkit.hpp"

#include <algorithm>

#include "client/conda/conda.hpp"
#include "client/interpreter/part_files.hpp"
#include "registry/choose/flavour.hpp"
#include "schema/base/os.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline builder {
namespace {

/// Earlier wheels of that name hold only ptxas.
constexpr std::uint32_t first_cuda_with_nvcc_wheels = 13;

/// A toolkit that the user has named is the only one.
std::vector<Path> toolkit_homes() {
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const std::string home = environment_value(variable); !home.empty()) {
      return {home};
    }
  }
  std::vector<Path> homes;
  if (const auto program = find_program("nvcc")) {
    homes.push_back(program->parent_path().parent_path());
  }
  for (const char* parent : {"/usr/local", "/opt"}) {
    extend(homes, filtered(list_readable(parent), [](const Path& each) {
             return each.filename().string().starts_with("cuda");
           }));
  }
  return homes;
}

std::optional<Nvcc> nvcc_in(const Path& home) {
  const Path program = home / fmt::format("bin/nvcc{}", program_suffix);
  const std::string said =
      is_file(program) ? run_process({.arguments = {program.string(), "--version"}}).output : "";
  const auto version = NumericVersion::leading(cut(said, "release ").second);
  return version ? std::optional(Nvcc{home, version->major_minor()}) : std::nullopt;
}

Path nvcc_from_wheels(const NumericVersion& cuda, BuildEnvironment& environment) {
  environment.add(mapped(
      words("cuda-nvcc cuda-crt cuda-cccl cuda-runtime nvvm"),
      [&](const std::string& part) { return fmt::format("nvidia-{}=={}.*", part, cuda.str()); }));
  // Some of those may be the target's, so their files are brought together.
  const Path home = environment.scratch() / "cuda";
  for (const Path& site : environment.sites()) {
    const Path root = site / fmt::format("nvidia/cu{}", cuda[0]);
    for (const Path& file : files_under(root)) {
      const Path copy = home / file.lexically_relative(root);
      if (!stamp_of(copy)) {
        make_directories(copy.parent_path());
        // nvcc finds the rest from its own real place.
        copy.parent_path() == home / "bin" || on_windows
            ? link_or_copy(file, copy, FileMode::executable)
            : make_link(file.string(), copy);
      }
    }
  }
  for (const Path& library : on_windows ? std::vector<Path>() : list_folder(home / "lib")) {
    const std::string name = library.filename().string();
    if (const Path plain = home / "lib" / fmt::format("{}.so", cut(name, ".so.").first);
        contains(name, ".so.") && !stamp_of(plain)) {
      make_link(name, plain);
    }
  }
  return home;
}

Path nvcc_from_conda(const NumericVersion& cuda, BuildEnvironment& environment) {
  const auto& [sources, downloader, host] = environment.supplies();
  if (sources->conda() == nullptr) {
    fail(ErrorKind::no_fit, "only conda has one, and no conda channel is in use");
  }
  auto packages = sources->conda()->solve({"cuda-nvcc-impl", "cuda-version=" + cuda.str()},
                                          {host.os, host.arch, host.cpu, host.isa, host.libc});
  // The rest are a C++ compiler and its libraries, for which the system's serve.
  std::erase_if(packages, [](const CondaPackage& each) { return !each.name.starts_with("cuda-"); });
  Path root = environment.scratch() / "cuda";
  Copier copier;
  for (const CandidatePtr& part : downloader->acquire(parts_from(packages))) {
    const PartFiles files = part_files(part->unpacked->manifest, part->build.name, {});
    check_links(files);
    const Placeholders placeholders = placeholders_of(*part->unpacked);
    for (const auto& entry : files) {
      if (const Path path = root / entry.first; !stamp_of(path)) {
        make_directories(path.parent_path());
        file_to_place(*part->unpacked, placeholders, root, entry).write(path, copier);
      }
    }
  }
  if (on_windows) {
    return root / "Library";
  }
  // nvcc finds its parts only from `bin`, and builds look for the rest beside that.
  for (const Path& target : list_folder(root / "targets")) {
    for (const auto& [link, folder] : {std::pair("include", "include"), {"lib64", "lib"}}) {
      if (!stamp_of(root / link)) {
        make_link((target / folder).string(), root / link);
      }
    }
  }
  return root;
}

}  // namespace

Variables gpu_variables(const std::vector<Host>& hosts) {
  std::set<ComputeCapability> gpus;
  for (const Host& host : hosts) {
    for (const Gpu& gpu : host.gpus) {
      if (gpu.cc) {
        gpus.insert(*gpu.cc);
      }
    }
  }
  const auto list = [&](auto spell) { return join(to_set(mapped(gpus, spell)), ";"); };
  Variables variables{
      {"TORCH_CUDA_ARCH_LIST", list(&ComputeCapability::str)},
      {"CUDAARCHS", list([](auto gpu) { return fmt::format("{}{}", gpu.major, gpu.minor); })},
      {"FLASH_ATTN_CUDA_ARCHS", list([](auto gpu) { return fmt::format("{}0", gpu.major); })},
      {"FORCE_CUDA", gpus.empty() && environment_value("TORCH_CUDA_ARCH_LIST").empty() ? "" : "1"}};
  for (auto& [name, value] : variables) {
    value = environment_variable(name).value_or(value);
  }
  std::erase_if(variables, [](const auto& variable) { return variable.second.empty(); });
  return variables;
}

std::optional<NumericVersion> cuda_of_framework(const std::vector<Path>& sites) {
  for (const Path& site : sites) {
    const Path file = site / flavoured_framework() / "version.py";
    for (const std::string& line : is_file(file) ? lines(read_text(file)) : Strings()) {
      if (const Strings parts = words(line, " :='\""); !parts.empty() && parts.front() == "cuda") {
        return NumericVersion::leading(parts.back());
      }
    }
  }
  return std::nullopt;
}

Nvcc nvcc_for(const NumericVersion& cuda, BuildEnvironment& environment, Reporter& reporter) {
  // An earlier minor may not know a GPU that the framework does, so it is the last resort.
  std::optional<Nvcc> best;
  for (const Path& home : toolkit_homes()) {
    const auto rank = [&](const Nvcc& each) {
      return std::pair(each.version == cuda, each.version);
    };
    if (const auto found = nvcc_in(home);
        found && found->version[0] == cuda[0] && (!best || rank(*found) > rank(*best))) {
      best = found;
    }
  }
  const auto knows = [&](const Gpu& gpu) {
    const Command ask{.arguments = {(best->home / "bin/nvcc").string(), "--list-gpu-arch"}};
    return !gpu.cc || best->version >= cuda ||
           contains(run_process(ask).output,
                    fmt::format("compute_{}{}", gpu.cc->major, gpu.cc->minor));
  };
  if (best && std::ranges::all_of(environment.supplies().host.gpus, knows)) {
    return *best;
  }
  reporter.note(fmt::format("this machine has no nvcc of CUDA {} for its GPUs; getting {}", cuda[0],
                            cuda.str()));
  try {
    const Path home = cuda[0] >= first_cuda_with_nvcc_wheels ? nvcc_from_wheels(cuda, environment)
                                                             : nvcc_from_conda(cuda, environment);
    if (const auto fetched = nvcc_in(home)) {
      return *fetched;
    }
    fail(ErrorKind::failure, "the one that was fetched does not run here");
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted || error.kind() == ErrorKind::integrity) {
      throw;
    }
    throw Error(ErrorKind::failure,
                fmt::format("it needs an nvcc of CUDA {}, and tfget could not get one: {}", cuda[0],
                            error.what()),
                fmt::format("install the CUDA {} toolkit, and set CUDA_HOME to it", cuda.str()),
                error.details());
  }
}

}  // namespace tfget::inline builder
