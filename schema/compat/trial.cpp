#include "schema/compat/trial.hpp"

#include <algorithm>

#include "schema/compat/framework.hpp"
#include "schema/compat/runtime.hpp"

namespace tfget::inline compat {
namespace {

/// Windows takes no notice of case in a library's name.
bool is_same_dll(std::string_view left, std::string_view right) {
  return left.size() == right.size() && lower(left) == lower(right);
}

/// The version of the host's copy, "" if it has none, and nothing if the loader finds no copy.
std::optional<std::string> find_on_host(const Host& host, const std::string& name) {
  if (const auto found = host.libraries.find(name); found != host.libraries.end()) {
    return found->second;
  }
  if (host.system_libraries && host.system_libraries->contains(name)) {
    return "";
  }
  if (!lower(name).ends_with(".dll")) {
    return std::nullopt;
  }
  for (const auto& [other, version] : host.libraries) {
    if (is_same_dll(name, other)) {
      return version;
    }
  }
  const auto same = [&](const std::string& other) { return is_same_dll(name, other); };
  if (host.system_libraries && std::ranges::any_of(*host.system_libraries, same)) {
    return "";
  }
  return std::nullopt;
}

/// A build that can do without the driver's library does not list it, so a listed one is linked.
LibraryUse settle_use(LibraryUse stated, const LibraryName& name, bool opens_cuda) {
  if (stated != LibraryUse::unstated) {
    return stated;
  }
  const bool opened = opens_cuda && name.is_gpu() && name.group != LibraryGroup::driver;
  return opened ? LibraryUse::opened : LibraryUse::linked;
}

}  // namespace

Trial::Trial(const Build& the_build, const Host& the_host, Device the_device)
    : build(the_build),
      host(the_host),
      device(the_device),
      os(host.os),
      cuda(cuda_of(build)),
      cudnn(build.cudnn),
      uses_cuda(build.uses_cuda()) {
  if (os.empty() && !build.tag.platforms.empty()) {
    os = Platform::parse(build.tag.platforms.front()).os;
  }
  const bool opens_cuda = has_trait(build, os, Trait::opens_cuda);
  for (const LibraryNeed& need : build.libraries) {
    LibraryName name = LibraryName::parse(need.name);
    if (need.use != LibraryUse::optional && name.stem == "cudnn" && !cudnn) {
      cudnn = NumericVersion::try_parse(name.suffix);
    }
    if (need.use == LibraryUse::dependency || build.provides.contains(need.name)) {
      continue;
    }
    const auto found = find_on_host(host, need.name);
    const LibraryUse use = settle_use(need.use, name, opens_cuda);
    const bool presumed =
        need.system && !host.system_libraries && !host.lacks.contains(lower(need.name));
    needs.push_back({&need, std::move(name), use, found || presumed,
                     found ? NumericVersion::leading(*found) : std::nullopt, presumed && !found});
  }
}

const Need* Trial::find_need(std::string_view stem) const {
  const auto found = std::ranges::find_if(needs, [&](const Need& need) {
    return need.name.stem == stem && need.use != LibraryUse::optional;
  });
  return found != needs.end() ? &*found : nullptr;
}

bool Trial::host_lacks(const Need& need) const {
  return !need.present &&
         (!host_unknown("libraries") || host.lacks.contains(lower(need.stated->name)));
}

bool Trial::host_has_card() const {
  return !host.gpus.empty() || (host.gpu_problem && host.gpu_problem->kind != "stub" &&
                                host.gpu_problem->kind != "hidden");
}

Verdict Trial::gpu_lost() const {
  if (device == Device::cpu) {
    return Verdict::works;
  }
  return device == Device::gpu || host_has_card() ? Verdict::fails : Verdict::degraded;
}

Verdict Trial::gpu_hindered() const {
  return device == Device::cpu ? Verdict::works : Verdict::degraded;
}

void Trial::add(Cause cause, Verdict effect, std::string message, std::string hint) {
  result.findings.push_back({cause, effect, std::move(message), std::move(hint)});
}

void Trial::note_host_unknown(Cause cause, std::string_view need, std::string_view fact,
                              std::string_view command) {
  add(cause, Verdict::works, fmt::format("needs {}; the host's {} not known", need, fact),
      fmt::format("run `{}` on that machine to find out", command));
}

void Trial::note_build_unknown(Cause cause, std::string_view fact) {
  add(cause, Verdict::works, fmt::format("the build's {} not known", fact),
      "the smoke test will show whether it runs");
}

bool is_below(const NumericVersion& have, const NumericVersion& want) {
  return have.size() == 1 ? have[0] < want[0] : have < want;
}

}  // namespace tfget::inline compat
