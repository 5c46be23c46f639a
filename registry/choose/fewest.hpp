#pragma once

#include <string>
#include <vector>

#include "registry/choose/fleet.hpp"
#include "schema/diagnose/recipe/recipe.hpp"

namespace tfget::inline choose {

// Which fewest builds would serve a fleet. Pure.

/// The fewest of `sets` that between them hold every member of any, by their places.
struct SetCover {
  std::vector<std::size_t> sets;
  /// False if the search was cut short, so that fewer may do.
  bool is_least = true;
};

/// `options[member]` lists, in order, the sets that hold it. Of equal sets the later is taken.
SetCover least_cover(std::vector<std::vector<std::size_t>> options);

struct ServingBuild {
  CandidatePtr build;
  Strings hosts;
};

struct ServingRecipe {
  Recipe recipe;
  Strings hosts;
};

struct Fewest {
  /// Among the builds that there are. They serve every host that any of them serves.
  std::vector<ServingBuild> existing;
  bool is_least = true;
  Strings unserved;
  /// New builds, for the hosts that are unserved or else for all.
  std::vector<ServingRecipe> recipes;
  /// Those of these hosts for which no recipe is known.
  Strings without_recipe;
};

Fewest fewest_builds(FleetChooser& chooser, const Requirement& wanted, Device device,
                     const std::vector<Host>& hosts);

}  // namespace tfget::inline choose
