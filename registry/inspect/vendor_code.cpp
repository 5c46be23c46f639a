// What a runtime, or one of NVIDIA's own wheels, is for. Elsewhere NVIDIA's libraries are only
// bundled, and say nothing of the build that they come with.

#include <algorithm>

#include "registry/inspect/library_facts.hpp"
#include "registry/inspect/needs.hpp"
#include "schema/base/file.hpp"

namespace tfget::inline inspect {
namespace {

/// Fatbins that are less than this fraction of the libraries do not show what those run on.
constexpr std::uint64_t least_share_of_code = 10;

std::optional<NumericVersion> major_among(const Strings& words) {
  for (std::string_view word : words) {
    if (consume(word, "cu") && word.size() == 2 && parse_uint(word)) {
      return NumericVersion::parse(word);
    }
  }
  return std::nullopt;
}

/// It is in the name of nvidia-cudnn-cu12, and from CUDA 13 in the path nvidia/cu13/lib.
void add_vendor_cuda(const Part& largest, Build& build) {
  const auto named = major_among(split(build.name, '-'));
  const auto major = named ? named : major_among(split(largest.module.path, '/'));
  if (major && (!build.cuda || (*build.cuda)[0] != (*major)[0])) {
    build.cuda = major;
    build.unknown.erase("cuda");
    std::erase_if(build.evidence, [](const Evidence& each) { return each.fact == "cuda"; });
    build.evidence.push_back(named ? Evidence{"cuda", "METADATA", "Name", build.name}
                                   : Evidence{"cuda", largest.module.path, "", "its directory"});
  }
}

}  // namespace

void add_vendor_wheel(const Parts& parts, Build& build) {
  if (is_nvidia_project(build.name) &&
      (parts.front().is_vendor() || std::ranges::none_of(parts, &Part::is_extension))) {
    add_vendor_cuda(parts.front(), build);
    add_vendor_code(parts, build);
  }
}

void add_vendor_code(const Parts& parts, Build& build) {
  GpuTargets all;
  Evidence largest{"", "", "", "all the fatbins of NVIDIA's libraries"};
  std::uint64_t size = 0;
  std::uint64_t weight = 0;
  for (const Part& part : parts) {
    if (!part.is_vendor()) {
      continue;
    }
    size += part.size;
    // NVIDIA compiles most kernels for one target each, so every container counts.
    for (const auto& [targets, group] :
         read_gpu_code(File::open(part.module.file), part.module.binary)) {
      largest.file = largest.file.empty() ? part.module.path : largest.file;
      weight += group.weight;
      all.sass.insert(targets.sass.begin(), targets.sass.end());
      all.ptx.insert(targets.ptx.begin(), targets.ptx.end());
    }
  }
  // From CUDA 12.8, cuFFT has one small fatbin, and its kernels in a form of its own.
  if (all.sass.empty() || weight < size / least_share_of_code) {
    return;
  }
  build.sass = std::move(all.sass);
  build.ptx = std::move(all.ptx);
  add_target_evidence(largest, build);
}

}  // namespace tfget::inline inspect
