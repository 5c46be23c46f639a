#include "registry/choose/siblings.hpp"

#include <algorithm>
#include <map>

#include "embedded/families_json.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline choose {
namespace {

using Features = std::set<std::string>;

/// The one feature that a build can have without its name saying so.
constexpr const char* gpu_feature = "gpu";

struct Sibling {
  Strings names;
  Features offers;
  Strings declines;
  bool behind_stub = false;
  /// The releases that only reserve the name, and hold nothing.
  std::optional<Specifiers> placeholders;
};

std::map<std::string, Sibling> read_siblings() {
  const Json document = Json::parse(embedded::families_json, "families.json");
  std::map<std::string, Sibling> siblings;
  for (const JsonView& group : document.view()["siblings"].items()) {
    Strings names;
    for (const JsonView& member : group.items()) {
      names.push_back(member["name"].str());
    }
    for (const JsonView& member : group.items()) {
      siblings[member["name"].str()] = {
          names, to_set(member["offers"].strings()), member["declines"].strings(),
          member["behind_stub"].boolean(), member["placeholders"].as_optional<Specifiers>()};
    }
  }
  return siblings;
}

const Sibling& sibling(const std::string& name) {
  static const std::map<std::string, Sibling> siblings = read_siblings();
  static const Sibling alone;
  const auto found = siblings.find(name);
  return found != siblings.end() ? found->second : alone;
}

Features features_of(const std::string& name, Device device) {
  Features features = sibling(name).offers;
  if (device == Device::cpu) {
    features.erase(gpu_feature);
  }
  return features;
}

Features features_of(const Build& build, Device device) {
  Features features = features_of(build.name, device);
  const Family* family = family_of(build.name);
  const bool was_read = build.inspector != 0;
  if (device != Device::cpu && family != nullptr && build.name == family->plain &&
      (build.uses_cuda() || (!was_read && is_known_to_use_cuda(build)))) {
    features.insert(gpu_feature);
  }
  return features;
}

/// Empty if none of `choices` covers all of `names`.
std::string first_to_cover(const Strings& choices, const Strings& names, Device device) {
  const auto found = std::ranges::find_if(choices, [&](const std::string& name) {
    return std::ranges::all_of(
        names, [&](const std::string& other) { return covers(name, other, device); });
  });
  return found != choices.end() ? *found : "";
}

bool is_placeholder(const Build& build) {
  const auto& versions = sibling(build.name).placeholders;
  return versions && versions->contains(build.version);
}

}  // namespace

Strings sibling_names(const std::string& name) {
  const Strings& names = sibling(name).names;
  return names.empty() ? Strings{name} : names;
}

bool are_siblings(const std::string& one, const std::string& other) {
  return one != other && includes(sibling(one).names, other);
}

bool is_behind_stub(const std::string& name) {
  return sibling(name).behind_stub;
}

bool covers(const std::string& name, const std::string& other, Device device) {
  return name == other ||
         (are_siblings(name, other) &&
          std::ranges::includes(features_of(name, device), features_of(other, device)));
}

std::string fullest_of(const Strings& names, Device device) {
  return first_to_cover(names, names, device);
}

std::string cover_of(const Strings& names, Device device) {
  return first_to_cover(sibling_names(names.front()), names, device);
}

bool stands_for(const Build& build, const std::string& name, Device device) {
  return build.name == name ||
         (are_siblings(build.name, name) && !is_placeholder(build) &&
          std::ranges::includes(features_of(build, device), features_of(name, device)));
}

bool offers_more(const Build& build, const std::string& name, Device device) {
  return !std::ranges::includes(features_of(name, device), features_of(build, device));
}

bool is_declined_by(const Build& build, const std::string& name) {
  const Features features = features_of(build, Device::automatic);
  return std::ranges::any_of(sibling(name).declines,
                             [&](const std::string& each) { return features.contains(each); });
}

std::vector<Requirement> stub_requirements(const Build& build, const MarkerEnvironment& markers) {
  std::vector<Requirement> found;
  if (sibling(build.name).names.empty()) {
    return found;
  }
  for (const std::string& text : build.requires_dist) {
    if (auto requirement = Requirement::try_parse_published(text);
        requirement && are_siblings(build.name, requirement->name) &&
        requirement->applies(markers)) {
      found.push_back(std::move(*requirement));
    }
  }
  return found;
}

bool is_stub_of(const Build& stub, const Build& real, const MarkerEnvironment& markers) {
  return std::ranges::any_of(stub_requirements(stub, markers), [&](const Requirement& each) {
    return each.name == real.name && each.specifiers.contains(real.version);
  });
}

bool displaces(const Build& incoming, const Build& installed, const MarkerEnvironment& markers) {
  return incoming.name == installed.name ||
         (are_siblings(incoming.name, installed.name) && !is_placeholder(incoming) &&
          !is_placeholder(installed) && !is_stub_of(incoming, installed, markers) &&
          !is_stub_of(installed, incoming, markers));
}

}  // namespace tfget::inline choose
