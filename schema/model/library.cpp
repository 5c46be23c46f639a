#include "schema/model/library.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "schema/base/text.hpp"

namespace tfget::inline model {
namespace {

struct Members {
  LibraryGroup group;
  /// Stems with spaces between them; a final `*` matches any ending.
  std::string_view stems;
};

constexpr auto groups = std::to_array<Members>({
    {LibraryGroup::driver, "cuda nvcuda nvidia-ml nvml nvidia-ptxjitcompiler"},
    {LibraryGroup::cudnn, "cudnn*"},
    {LibraryGroup::cuda,
     "cudart cublas* cufft* curand cusolver* cusparse* cupti cufile* cutensor* nvrtc* nvjitlink "
     "nvjpeg nvtoolsext nvvm nvshmem* nvfatbin nvblas nppc nppi* npps"},
    {LibraryGroup::nccl, "nccl"},
    {LibraryGroup::tensorrt, "nvinfer* nvonnxparser nvparsers"},
    {LibraryGroup::mkl, "mkl* iomp5*"},
    {LibraryGroup::msvc, "msvcp* msvcr1* vcruntime* vcomp* concrt*"},
});

LibraryGroup group_of(std::string_view stem) {
  for (const auto& [group, stems] : groups) {
    for (const std::string_view pattern : words(stems)) {
      if (fits_pattern(stem, pattern)) {
        return group;
      }
    }
  }
  return LibraryGroup::other;
}

std::pair<std::string_view, std::string_view> split_dll_name(std::string_view name) {
  if (contains(name, "64_")) {
    return cut(name, "64_");
  }
  const auto last = name.rfind('_');
  const bool numbered = last != std::string_view::npos && parse_uint(name.substr(last + 1));
  if (numbered && group_of(name.substr(0, last)) != LibraryGroup::msvc) {
    return {name.substr(0, last), name.substr(last + 1)};
  }
  return {name, {}};
}

}  // namespace

LibraryName LibraryName::parse(std::string_view filename) {
  const std::string lowered = lower(filename);
  std::string_view name = lowered;
  consume(name, "lib");
  auto [stem, suffix] =
      name.ends_with(".dll") ? split_dll_name(name.substr(0, name.size() - 4)) : cut(name, ".so");
  consume(suffix, ".");
  // NVRTC and nvJitLink carry two numbers on Windows: nvJitLink_120_0.dll.
  if (const auto [first, second] = cut(stem, "_");
      parse_uint(second) && group_of(first) == LibraryGroup::cuda) {
    stem = first;
    suffix = second;
  }
  return {std::string(stem), std::string(suffix), group_of(stem)};
}

bool is_library_filename(std::string_view filename) {
  const auto at = filename.rfind(".so");
  return lower(filename).ends_with(".dll") ||
         (at != std::string_view::npos && std::ranges::all_of(filename.substr(at + 3), [](char c) {
            return c == '.' || is_digit(c);
          }));
}

std::string nvidia_library_name(std::string_view stem, std::string_view suffix, bool windows) {
  consume(suffix, "64_");
  if (!windows) {
    return fmt::format("lib{}.so.{}", stem, suffix);
  }
  const std::string digits = replace_all(suffix, ".", "");
  if (stem == "nvrtc") {
    return fmt::format("nvrtc64_{}{}_0.dll", digits, contains(suffix, ".") ? "" : "0");
  }
  return fmt::format("{}64_{}.dll", stem, digits);
}

std::string driver_library(std::string_view os) {
  return os == "windows" ? "nvcuda.dll" : "libcuda.so.1";
}

}  // namespace tfget::inline model
