#pragma once

#include "schema/compat/judge.hpp"
#include "schema/model/library.hpp"

// The judge's inside: one build held against one host, and the rules that examine the pair.

namespace tfget::inline compat {

/// A library that the build needs, looked up on the host.
struct Need {
  const LibraryNeed* stated;
  LibraryName name;
  /// Never `unstated`: that is settled from the framework and its version.
  LibraryUse use;
  bool present;
  std::optional<NumericVersion> version;  ///< Of the host's copy.
  /// Most systems have it, and the host's description does not say.
  bool presumed = false;
};

/// The facts that several rules share, and the findings so far.
struct Trial {
  Trial(const Build& the_build, const Host& the_host, Device the_device);

  const Build& build;
  const Host& host;
  Device device;
  /// The host's, or else the one that the build is for.
  std::string os;
  /// Those that neither the build nor a dependency brings.
  std::vector<Need> needs;
  /// As stated, or else as far as the libraries' names tell.
  std::optional<NumericVersion> cuda;
  std::optional<NumericVersion> cudnn;
  bool uses_cuda;
  Judgement result;

  bool host_unknown(const char* field) const { return host.unknown.contains(field); }
  bool build_unknown(const char* field) const { return build.unknown.contains(field); }
  /// The required library with this stem, if the host must supply one.
  const Need* find_need(std::string_view stem) const;
  /// Whether the host certainly lacks it, as against not being known to have it.
  bool host_lacks(const Need& need) const;
  /// Whether there is a card, even one that CUDA programs cannot see.
  bool host_has_card() const;

  /// The effect of a finding that leaves the build no GPU, and of one that only costs it something.
  Verdict gpu_lost() const;
  Verdict gpu_hindered() const;

  void add(Cause cause, Verdict effect, std::string message, std::string hint);
  /// A note that `fact` is not known about the host, which leaves `need` unchecked.
  void note_host_unknown(Cause cause, std::string_view need, std::string_view fact,
                         std::string_view command);
  void note_build_unknown(Cause cause, std::string_view fact);
};

/// Before this major, each CUDA minor has its own library names and symbol versions.
inline constexpr std::uint32_t first_stable_cuda = 11;

/// Whether the build refuses any cuDNN but of the minor that it was built with.
bool needs_same_cudnn_minor(const Trial& trial);

/// Whether `have` is certainly below `want`. A version that gives only its major may be any minor.
bool is_below(const NumericVersion& have, const NumericVersion& want);

/// False if the build is for another system, which leaves little else worth saying.
bool check_platform(Trial& trial);
void check_python(Trial& trial);
void check_c_runtime(Trial& trial);
void check_isa(Trial& trial);
/// Whether the host offers CUDA programs any GPU, and the build can use one.
bool check_gpu_presence(Trial& trial);
/// False if the driver is missing or too old for the build.
bool check_driver(Trial& trial);
/// Fills `usable_gpus`, unless the driver is unfit.
void check_gpus(Trial& trial, bool driver_fits);
void check_libraries(Trial& trial);
void check_library_versions(Trial& trial);

/// The newest CUDA that the host's driver fully supports, if that can be told.
std::optional<NumericVersion> driver_ceiling(const Host& host);
/// False for the first drivers of CUDA 11, which are from before minors became compatible.
bool runs_later_minors(const Host& host);
/// "driver 410.48 (CUDA 10.0)".
std::string describe_driver(const Host& host);

}  // namespace tfget::inline compat
