#include "schema/compat/cuda.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "embedded/cuda_json.hpp"
#include "schema/base/json.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline compat {
namespace {

/// Branches are numbered in fives.
constexpr std::uint32_t branch_width = 5;

struct Release {
  NumericVersion cuda;
  NumericVersion linux_driver;
  NumericVersion windows_driver;
  NumericVersion ptx;

  const NumericVersion& driver(std::string_view os) const {
    return os == "windows" ? windows_driver : linux_driver;
  }
};

template <class Value>
using ByGpu = std::map<ComputeCapability, Value>;

struct Tables {
  std::vector<Release> releases;
  std::vector<Release> majors;
  ByGpu<Retirement> retired_below;
  ByGpu<NumericVersion> first_cuda;
  std::set<ComputeCapability> tegra;
  ByGpu<ComputeCapability> renamed;
  ByGpu<NumericVersion> takes_desktop_code;
  ByGpu<CudnnFloor> cudnn_needed;
  ByGpu<NumericVersion> cudnn_dropped_below;
  ByGpu<NumericVersion> unreliable;
};

Release read_release(const JsonView& row) {
  return {row["cuda"].as<NumericVersion>(), row["linux"].as<NumericVersion>(),
          row["windows"].as<NumericVersion>(),
          row["ptx"].as_optional<NumericVersion>().value_or(NumericVersion())};
}

/// Maps each row's `key` to a Value made of its `fields`.
template <class Value, class Field = NumericVersion, class... Names>
ByGpu<Value> read_by_gpu(const JsonView& rows, std::string_view key, Names... fields) {
  ByGpu<Value> table;
  for (const auto& row : rows.items()) {
    table[row[key].as<ComputeCapability>()] = Value{row[fields].template as<Field>()...};
  }
  return table;
}

Tables read_tables() {
  const Json document = Json::parse(embedded::cuda_json, "the CUDA tables");
  const JsonView json = document.view();
  return {mapped(json["releases"].items(), read_release),
          mapped(json["minor_compatibility"].items(), read_release),
          read_by_gpu<Retirement>(json["retired"], "below", "last_cuda", "last_driver"),
          read_by_gpu<NumericVersion>(json["first_cuda"], "gpu", "cuda"),
          to_set(mapped(json["tegra"].items(), &JsonView::as<ComputeCapability>)),
          read_by_gpu<ComputeCapability, ComputeCapability>(json["renamed"], "from", "to"),
          read_by_gpu<NumericVersion>(json["tegra_takes_desktop_code"], "gpu", "cuda"),
          read_by_gpu<CudnnFloor>(json["cudnn_needed"], "gpu", "cudnn", "cuda"),
          read_by_gpu<NumericVersion>(json["cudnn_dropped"], "below", "cudnn"),
          read_by_gpu<NumericVersion>(json["unreliable"], "gpu", "cuda")};
}

const Tables& tables() {
  static const Tables parsed = read_tables();
  return parsed;
}

/// The row of the first bound that `gpu` lies below.
template <class Value>
std::optional<Value> row_above(const ByGpu<Value>& table, ComputeCapability gpu) {
  const auto row = table.upper_bound(gpu);
  return row != table.end() ? std::optional(row->second) : std::nullopt;
}

/// The row of the last bound that `gpu` reaches.
template <class Value>
std::optional<Value> row_reached(const ByGpu<Value>& table, ComputeCapability gpu) {
  const auto row = table.upper_bound(gpu);
  return row != table.begin() ? std::optional(std::prev(row)->second) : std::nullopt;
}

/// The first release that is not older than `cuda`.
const Release* find_release(const NumericVersion& cuda) {
  const auto& releases = tables().releases;
  const auto found = std::ranges::lower_bound(releases, cuda.major_minor(), {}, &Release::cuda);
  return found != releases.end() ? &*found : nullptr;
}

ComputeCapability current_name(ComputeCapability gpu) {
  return lookup(tables().renamed, gpu).value_or(gpu);
}

bool is_later_in_family(ComputeCapability gpu, ComputeCapability target) {
  return gpu.major == target.major && gpu >= target;
}

}  // namespace

std::optional<NumericVersion> driver_floor(const NumericVersion& cuda, std::string_view os) {
  const Release* release = find_release(cuda);
  for (const Release& major : tables().majors) {
    if (major.cuda[0] == cuda[0]) {
      return release != nullptr ? std::min(release->driver(os), major.driver(os))
                                : major.driver(os);
    }
  }
  return release != nullptr ? std::optional(release->driver(os)) : std::nullopt;
}

std::optional<NumericVersion> full_support_branch(const NumericVersion& cuda) {
  const Release* release = find_release(cuda);
  return release != nullptr ? std::optional(NumericVersion::of_major(release->linux_driver[0]))
                            : std::nullopt;
}

std::optional<NumericVersion> cuda_of_driver(const NumericVersion& driver) {
  const auto& releases = tables().releases;
  const auto next = std::ranges::upper_bound(
      releases, driver[0], {}, [](const Release& release) { return release.linux_driver[0]; });
  if (next == releases.begin() || is_past_tables(driver)) {
    return std::nullopt;
  }
  return std::prev(next)->cuda;
}

bool is_past_branch(const NumericVersion& driver, const NumericVersion& branch) {
  // The last Windows driver of the 470 branch is 475.14.
  return driver[0] > branch[0] + branch_width;
}

bool is_past_tables(const NumericVersion& driver) {
  return driver[0] >= tables().releases.back().linux_driver[0] + branch_width;
}

NumericVersion first_cuda_with_ptx(const NumericVersion& ptx_version) {
  const auto& releases = tables().releases;
  const auto found = std::ranges::lower_bound(releases, ptx_version, {}, &Release::ptx);
  if (found != releases.end()) {
    return found->cuda;
  }
  // Past the tables, the two series are taken to stay in step.
  const Release& last = releases.back();
  return {ptx_version[0] - last.ptx[0] + last.cuda[0], ptx_version[1]};
}

NumericVersion cuda_for_ptx_of(const NumericVersion& cuda) {
  const Release* release = find_release(cuda);
  return release != nullptr ? std::min(first_cuda_with_ptx(release->ptx), cuda.major_minor())
                            : cuda.major_minor();
}

std::optional<Retirement> retirement_of(ComputeCapability gpu) {
  return row_above(tables().retired_below, gpu);
}

std::optional<NumericVersion> first_cuda_for(ComputeCapability gpu) {
  return row_reached(tables().first_cuda, gpu);
}

bool is_tegra(ComputeCapability gpu) {
  return tables().tegra.contains(current_name(gpu));
}

bool runs_cubin(ComputeCapability gpu, GpuTarget target,
                const std::optional<NumericVersion>& cuda) {
  gpu = current_name(gpu);
  const ComputeCapability made_for = current_name(target.cc);
  if (gpu == made_for) {
    return true;
  }
  if (target.suffix == 'a' || !is_later_in_family(gpu, made_for)) {
    return false;
  }
  if (target.suffix == 'f') {
    return true;
  }
  if (!is_tegra(gpu)) {
    return !is_tegra(made_for);
  }
  const auto since = tables().takes_desktop_code.find(gpu);
  return since != tables().takes_desktop_code.end() && cuda >= since->second;
}

bool compiles_ptx(ComputeCapability gpu, GpuTarget target) {
  gpu = current_name(gpu);
  const ComputeCapability made_for = current_name(target.cc);
  switch (target.suffix) {
    case 'a':
      return gpu == made_for;
    case 'f':
      return is_later_in_family(gpu, made_for);
    default:
      return gpu >= made_for;
  }
}

std::optional<CudnnFloor> cudnn_floor(ComputeCapability gpu) {
  return row_reached(tables().cudnn_needed, gpu);
}

std::optional<NumericVersion> cudnn_that_dropped(ComputeCapability gpu) {
  return row_above(tables().cudnn_dropped_below, gpu);
}

bool is_unreliable(ComputeCapability gpu, const NumericVersion& cuda) {
  const auto row = tables().unreliable.find(gpu);
  return row != tables().unreliable.end() && cuda.major_minor() <= row->second;
}

}  // namespace tfget::inline compat
