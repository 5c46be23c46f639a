#pragma once

#include <optional>
#include <string_view>

#include "schema/model/gpu.hpp"
#include "schema/model/numeric_version.hpp"

// NVIDIA's compatibility rules, over the tables in data/cuda.json.

namespace tfget::inline compat {

/// The oldest driver that runs machine code built with `cuda`, which from CUDA 11 is one for the
/// whole major. Nothing for a major newer than the tables.
std::optional<NumericVersion> driver_floor(const NumericVersion& cuda, std::string_view os);
/// The first driver branch that fully supports `cuda`, PTX included; nothing past the tables.
std::optional<NumericVersion> full_support_branch(const NumericVersion& cuda);
/// The newest CUDA that `driver` fully supports. Nothing if it is older or newer than the tables.
std::optional<NumericVersion> cuda_of_driver(const NumericVersion& driver);
/// Whether `driver` is of a later branch than `branch`. Windows numbers run on within a branch:
/// 474.64 belongs to 470.
bool is_past_branch(const NumericVersion& driver, const NumericVersion& branch);
/// Whether `driver` is newer than every driver in the tables.
bool is_past_tables(const NumericVersion& driver);

/// The first CUDA that reads this version of PTX.
NumericVersion first_cuda_with_ptx(const NumericVersion& ptx_version);
/// The first CUDA that reads the PTX which `cuda` writes.
NumericVersion cuda_for_ptx_of(const NumericVersion& cuda);

/// Where NVIDIA's support for an old GPU ended.
struct Retirement {
  NumericVersion last_cuda;
  NumericVersion last_driver;
};
std::optional<Retirement> retirement_of(ComputeCapability gpu);
/// The first CUDA that can make machine code which `gpu` runs well; nothing for the oldest GPUs.
std::optional<NumericVersion> first_cuda_for(ComputeCapability gpu);

/// Whether it is the GPU of a Jetson board, whose driver comes with the system.
bool is_tegra(ComputeCapability gpu);
/// `cuda` is the toolkit that made the code.
bool runs_cubin(ComputeCapability gpu, GpuTarget target, const std::optional<NumericVersion>& cuda);
bool compiles_ptx(ComputeCapability gpu, GpuTarget target);

/// The oldest cuDNN that computes correctly on a GPU, and the oldest CUDA it may be built for.
struct CudnnFloor {
  NumericVersion cudnn;
  NumericVersion cuda;
};
std::optional<CudnnFloor> cudnn_floor(ComputeCapability gpu);
/// The first cuDNN that no longer supports `gpu`.
std::optional<NumericVersion> cudnn_that_dropped(ComputeCapability gpu);
/// Whether the maths libraries of `cuda` load on `gpu`, yet are known to fail on some inputs.
bool is_unreliable(ComputeCapability gpu, const NumericVersion& cuda);

}  // namespace tfget::inline compat
