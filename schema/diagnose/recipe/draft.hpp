#pragma once

#include <cstddef>
#include <optional>

#include "schema/diagnose/recipe/recipe.hpp"

namespace tfget::inline diagnose {

/// One way to build one release, and what the judge makes of it.
struct Draft {
  Recipe recipe;
  Strings obstacles;           ///< It cannot work unless this is empty.
  std::size_t hindrances = 0;  ///< Degraded findings, and GPUs newer than its CUDA.
  std::size_t lacks = 0;       ///< Findings that installing a library would mend.
};

/// The request's hosts must share a system, and its device and kind must be settled. Without
/// `cuda` it is a CPU build.
Draft draft_recipe(const RecipeRequest& request, const RecipeBook::Release& release,
                   const NumericVersion& python, const std::optional<NumericVersion>& cuda);

}  // namespace tfget::inline diagnose
