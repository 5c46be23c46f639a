#include "registry/choose/variant_fit.hpp"

#include <algorithm>

#include "registry/choose/flavour.hpp"
#include "registry/choose/report.hpp"
#include "schema/base/ranges.hpp"
#include "schema/compat/cuda.hpp"

namespace tfget::inline choose {
namespace {

/// How well a host suits one value; nothing if it does not.
using Fit = std::optional<int>;

/// What each level of x86-64 adds, less the sets that a host's description need not list.
constexpr std::array<std::string_view, 4> level_sets{"", "pni ssse3 sse4_1 sse4_2 popcnt",
                                                     "avx avx2 bmi1 bmi2 f16c fma abm movbe",
                                                     "avx512f avx512bw avx512cd avx512dq avx512vl"};

/// The providers' own orders of features; any other follows.
constexpr std::array<std::string_view, 4> usual_features{"level", "cuda_version_lower_bound",
                                                         "cuda_version_upper_bound", "sm_arch"};

Fit cpu_fit(const std::string& feature, std::string_view value, const Host& host) {
  const IsaSet isa = with_implied(host.isa);
  const auto has = [&](const std::string& name) { return isa.contains(normal_isa(name)); };
  if (feature != "level") {
    return value == "on" && has(feature) ? Fit(0) : std::nullopt;
  }
  const std::uint64_t level = consume(value, "v") ? parse_uint(value).value_or(0) : 0;
  if (level == 0 || level > level_sets.size()) {
    return std::nullopt;
  }
  for (std::size_t index = 0; index < level; ++index) {
    if (!std::ranges::all_of(words(level_sets.at(index)), has)) {
      return std::nullopt;
    }
  }
  return static_cast<int>(level);
}

/// "90_real" is machine code, and "90_virtual" PTX.
std::optional<GpuTarget> target_in(std::string_view value, std::string_view kind) {
  return consume_end(value, kind) ? GpuTarget::try_parse(value) : std::nullopt;
}

Fit code_fit(std::string_view value, const Host& host) {
  const auto any_gpu = [&](auto test) {
    return std::ranges::any_of(host.gpus, [&](const Gpu& gpu) { return gpu.cc && test(*gpu.cc); });
  };
  if (const auto real = target_in(value, "_real");
      real && any_gpu([&](ComputeCapability cc) { return runs_cubin(cc, *real, std::nullopt); })) {
    return 1 + real->cc.minor;
  }
  const auto ptx = target_in(value, "_virtual");
  return ptx && any_gpu([&](ComputeCapability cc) {
           return cc.major == ptx->cc.major && compiles_ptx(cc, *ptx);
         })
             ? Fit(0)
             : std::nullopt;
}

/// A driver that is not known is not held against a variant, as it is not against any build.
Fit gpu_fit(const std::string& feature, std::string_view value, const Host& host) {
  if (feature == "sm_arch") {
    return code_fit(value, host);
  }
  const auto bound = NumericVersion::try_parse(value);
  const auto cuda =
      host.driver_cuda || !host.driver ? host.driver_cuda : cuda_of_driver(*host.driver);
  const bool is_lower = feature == "cuda_version_lower_bound";
  if (!bound || (*bound)[0] > 999 || (*bound)[1] > 999 ||
      (!is_lower && feature != "cuda_version_upper_bound") ||
      (cuda && (*cuda >= *bound) != is_lower)) {
    return std::nullopt;
  }
  return static_cast<int>((*bound)[0] * 1000 + (*bound)[1]);
}

Fit value_fit(const Variant& variant, const std::string& space, const std::string& feature,
              const std::string& value, const Host& host) {
  if (space == "x86_64") {
    return cpu_fit(feature, value, host);
  }
  if (space == "nvidia") {
    return host.gpus.empty() ? std::nullopt : gpu_fit(feature, value, host);
  }
  return includes(variant.static_namespaces, space) ? Fit(0) : std::nullopt;
}

template <class Range>
int place_among(const Range& order, const std::string& name) {
  return static_cast<int>(std::ranges::find(order, name) - order.begin());
}

/// That of the best of a feature's values. Those that its makers put first outrank the rest.
Fit feature_fit(const Variant& variant, const std::string& space, const std::string& feature,
                const Host& host) {
  constexpr int above_any_fit = 10'000'000;
  const Strings order =
      lookup(lookup(variant.value_order, space).value_or(std::map<std::string, Strings>()), feature)
          .value_or(Strings());
  Fit best;
  for (const std::string& value : variant.properties.at(space).at(feature)) {
    const Fit fit = value_fit(variant, space, feature, value, host);
    best = std::max(
        best, fit && includes(order, value) ? Fit(above_any_fit - place_among(order, value)) : fit);
  }
  return best;
}

std::string namespace_refusal(const Variant& variant, const std::string& space, Device device) {
  if (const std::string toolkit = other_toolkit_of_namespace(space); !toolkit.empty()) {
    return fmt::format("is for {}, which tfget does not judge", toolkit);
  }
  if (space == "nvidia") {
    return device == Device::gpu ? "" : "is for a GPU, and the CPU is the wanted device";
  }
  return space == "x86_64" || includes(variant.static_namespaces, space)
             ? ""
             : fmt::format("has properties of {}, which tfget cannot check", quoted_input(space));
}

}  // namespace

std::string variant_refusal(const Variant& variant, const std::vector<Host>& hosts, Device device) {
  for (const auto& [space, features] : variant.properties) {
    if (const std::string why = namespace_refusal(variant, space, device); !why.empty()) {
      return fmt::format("its variant {} {}", variant.label, why);
    }
    for (const auto& [feature, values] : features) {
      for (std::size_t index = 0; index < hosts.size(); ++index) {
        // In a mixed cluster, a node without a GPU has only to import the build.
        const bool is_spared = space == "nvidia" && hosts.size() > 1 && hosts[index].gpus.empty();
        if (!is_spared && !feature_fit(variant, space, feature, hosts[index])) {
          return printable(fmt::format(
              "its variant {} needs {} :: {} :: {}, which {} lacks", variant.label, space, feature,
              first_few_of({values.begin(), values.end()}, " or "), host_label(hosts, index)));
        }
      }
    }
  }
  return {};
}

VariantRank rank_of(const Variant& variant, const Host& host) {
  VariantRank rank;
  for (const auto& [space, features] : variant.properties) {
    Strings order = lookup(variant.feature_order, space).value_or(Strings());
    order.insert(order.end(), usual_features.begin(), usual_features.end());
    for (const auto& [feature, values] : features) {
      rank.push_back({-place_among(variant.namespace_order, space), -place_among(order, feature),
                      feature_fit(variant, space, feature, host).value_or(0)});
    }
  }
  std::ranges::sort(rank, std::greater());
  return rank;
}

Build with_needs_of_variant(Build build, const Variant& variant) {
  const auto gpu = lookup(variant.properties, "nvidia");
  if (!gpu) {
    return build;
  }
  // The bound is on the driver, and tells only the major of the CUDA that it was built with.
  const auto flavour = Flavour::try_parse(variant.label);
  build.cuda = flavour && flavour->cuda ? flavour->cuda : build.cuda;
  for (const std::string& value : lookup(*gpu, "cuda_version_lower_bound").value_or(Strings())) {
    if (const auto bound = NumericVersion::try_parse(value); bound && !build.cuda) {
      build.cuda = NumericVersion::of_major((*bound)[0]);
    }
  }
  for (const std::string& value : lookup(*gpu, "sm_arch").value_or(Strings())) {
    if (const auto real = target_in(value, "_real")) {
      build.sass.insert(*real);
    } else if (const auto ptx = target_in(value, "_virtual")) {
      build.ptx.insert(*ptx);
    }
  }
  build.unknown =
      build.sass.empty() ? std::set<std::string>{"sass", "ptx"} : std::set<std::string>();
  return build;
}

}  // namespace tfget::inline choose
