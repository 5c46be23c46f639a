#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schema/model/gpu.hpp"
#include "schema/model/isa.hpp"
#include "schema/model/numeric_version.hpp"

namespace tfget::inline inspect {

/// One thing that a publisher says of a build.
struct Claim {
  /// In the order they are applied: a target is judged after the CUDA that comes with it.
  enum class Kind {
    os,
    isa,
    cpu,
    glibc,
    glibcxx,
    python,
    cuda,
    cudnn,
    library,
    product,
    target,
    gpu
  };

  Kind kind = Kind::isa;
  std::string words;  ///< As it is shown back.
  bool denied = false;
  /// The sets named, or all that a named CPU has.
  IsaSet isa;
  std::optional<NumericVersion> version;
  /// A library's file name, a system such as "linux", or a product: "tensorrt", "nccl" or "mkl".
  std::string name;
  GpuTarget target;
  bool cubin_only = false;
};

/// Reads needs as people write them. A word that is not understood is a usage Error.
std::vector<Claim> parse_claims(std::string_view text);

}  // namespace tfget::inline inspect
