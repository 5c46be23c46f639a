// Which of an upstream's flavours pip and uv are shown at a machine's own address. Pure.

#include <algorithm>

#include "registry/choose/flavour.hpp"
#include "registry/server/simple/offer.hpp"

namespace tfget::inline server {
namespace {

/// Greater is better; nothing for a flavour that is of no use. It depends on the label alone, so
/// that a framework and the projects that go with it get the same one.
std::optional<std::pair<bool, NumericVersion>> merit_of(const Flavour& flavour,
                                                        std::vector<Host> hosts, bool wants_gpu) {
  if (flavour.is_cpu()) {
    return std::pair(!wants_gpu, NumericVersion());
  }
  for (Host& host : hosts) {
    host.unknown.emplace("python");  // A profile has none.
  }
  const bool runs = flavour.cuda && can_run_cuda(*flavour.cuda, flavour.label, hosts);
  return runs ? std::optional(std::pair(wants_gpu, *flavour.cuda)) : std::nullopt;
}

bool is_for_system_of(const Tag& tag, const Host& host) {
  return std::ranges::any_of(tag.platforms, [&](const std::string& name) {
    const Platform platform = Platform::parse(name);
    return platform.os == "any" || (platform.os == host.os && platform.arch == host.arch &&
                                    (!platform.libc_version || !host.libc || !host.libc->version ||
                                     platform.libc_version <= host.libc->version));
  });
}

}  // namespace

void keep_best_flavours(std::vector<UpstreamFile>& files, const Profile& profile) {
  const bool wants_gpu =
      profile.device == Device::gpu ||
      (profile.device == Device::automatic &&
       std::ranges::any_of(profile.hosts, [](const Host& host) { return !host.gpus.empty(); }));
  using Merit = std::optional<std::pair<bool, NumericVersion>>;
  std::map<std::string, Merit> merits;
  /// For a flavour: what it competes for, and how well it does.
  const auto standing = [&](const IndexFile& file) -> std::optional<std::pair<std::string, Merit>> {
    const auto wheel = WheelName::try_parse(file.filename);
    const auto flavour = wheel ? Flavour::of(wheel->version) : std::nullopt;
    if (!wheel || !flavour || flavour->label.empty()) {
      return std::nullopt;
    }
    if (!merits.contains(flavour->label)) {
      merits[flavour->label] = merit_of(*flavour, profile.hosts, wants_gpu);
    }
    const bool fits = std::ranges::all_of(
        profile.hosts, [&](const Host& host) { return is_for_system_of(wheel->tag, host); });
    return std::pair(
        fmt::format("{} {} {}", wheel->version.without_local().str(), join(wheel->tag.abis, "."),
                    flavour->series.value_or(NumericVersion()).str()),
        fits && !file.yanked ? merits[flavour->label] : std::nullopt);
  };
  std::map<std::string, Merit> best;
  for (const UpstreamFile& each : files) {
    if (const auto own = standing(each.file)) {
      best[own->first] = std::max(best[own->first], own->second);
    }
  }
  std::erase_if(files, [&](const UpstreamFile& each) {
    const auto own = standing(each.file);
    return own && (!own->second || own->second != best[own->first]);
  });
  for (UpstreamFile& each : files) {
    if (const auto own = standing(each.file);
        own && own->second && !own->second->first && (wants_gpu || each.is_added_flavour)) {
      each.file.yanked = wants_gpu ? "it would leave this machine's GPU idle"
                                   : "it is made for a GPU, and none is wanted here";
    }
  }
}

}  // namespace tfget::inline server
