#pragma once

#include <string>
#include <string_view>

namespace tfget::inline model {

/// Who makes a shared library, which decides the rules that apply to it.
enum class LibraryGroup { driver, cuda, cudnn, nccl, tensorrt, mkl, msvc, other };

/// What a shared library's name says, on Linux or Windows.
struct LibraryName {
  /// Lower case: "cudart" for both libcudart.so.10.0 and cudart64_100.dll.
  std::string stem;
  /// As the name spells it: "10.0" and "100" for those two. Empty if there is none.
  std::string suffix;
  LibraryGroup group = LibraryGroup::other;

  static LibraryName parse(std::string_view filename);
  /// Whether it is of use only with an NVIDIA GPU.
  bool is_gpu() const { return group <= LibraryGroup::tensorrt; }
};

/// Whether the name ends in .so, .so.N or .dll.
bool is_library_filename(std::string_view filename);

/// "libcudart.so.10.1" or "cudart64_101.dll".
std::string nvidia_library_name(std::string_view stem, std::string_view suffix, bool windows);

/// The driver's library on `os`: libcuda.so.1 or nvcuda.dll.
std::string driver_library(std::string_view os);

}  // namespace tfget::inline model
