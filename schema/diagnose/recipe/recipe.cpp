// Which release, Python and CUDA to build with, and what to say when none will do.

#include "schema/diagnose/recipe/recipe.hpp"

#include <algorithm>
#include <cstdlib>
#include <ranges>
#include <span>
#include <tuple>

#include "schema/base/ranges.hpp"
#include "schema/diagnose/recipe/draft.hpp"

namespace tfget::inline diagnose {
namespace {

using Release = RecipeBook::Release;

std::string list_of(const std::vector<NumericVersion>& versions) {
  return join(mapped(versions, &NumericVersion::str), ", ");
}

/// Each series once, the one in use first.
std::vector<NumericVersion> pythons_of(const Host& host) {
  std::vector<NumericVersion> series;
  if (host.python) {
    series.push_back(host.python->major_minor());
  }
  for (const Interpreter& interpreter : host.interpreters) {
    add_once(series, interpreter.version.major_minor());
  }
  return series;
}

/// The Pythons to try, the best first. If there is none, `obstacles` says why.
std::vector<NumericVersion> pythons_for(const RecipeRequest& request, const Release& release,
                                        Strings& obstacles) {
  if (request.library && !request.python) {
    return {release.pythons.back()};
  }
  std::vector<NumericVersion> common = request.python ? std::vector{request.python->major_minor()}
                                                      : pythons_of(request.hosts.front());
  Strings have;
  for (std::size_t index = 0; index < request.hosts.size() && !request.python; ++index) {
    const auto own = pythons_of(request.hosts[index]);
    std::erase_if(common, [&](const NumericVersion& python) { return !includes(own, python); });
    have.push_back(fmt::format("{} has {}", host_label(request.hosts, index),
                               own.empty() ? "none that is known" : list_of(own)));
  }
  std::erase_if(common,
                [&](const NumericVersion& python) { return !includes(release.pythons, python); });
  if (common.empty()) {
    constexpr std::size_t most_named = 4;
    const std::size_t named = std::min(have.size(), most_named);
    const std::string hosts_have =
        join(std::span(have).first(named), "; ") +
        (have.size() > named ? fmt::format("; and {} more", have.size() - named) : "");
    obstacles.push_back(
        fmt::format("this release can be built only for Python {}; {}", list_of(release.pythons),
                    request.python ? request.python->str() + " was asked for" : hosts_have));
  }
  return common;
}

bool wants_cuda(const RecipeRequest& request) {
  const auto has_gpu = [](const Host& host) { return !host.gpus.empty(); };
  return request.device == Device::gpu ||
         (request.device == Device::automatic && std::ranges::any_of(request.hosts, has_gpu));
}

/// What rules out every release.
Strings obstacles_in_hosts(const RecipeRequest& request) {
  Strings obstacles;
  const Host& first = request.hosts.front();
  for (std::size_t index = 0; index < request.hosts.size(); ++index) {
    const Host& host = request.hosts[index];
    const std::string label = host_label(request.hosts, index);
    const auto is_unknown = [](const Gpu& gpu) { return !gpu.cc; };
    if (host.os.empty() || host.arch.empty()) {
      obstacles.push_back(fmt::format("the system or the architecture of {} is not known", label));
    } else if (host.os != first.os || host.arch != first.arch) {
      obstacles.push_back(fmt::format("{} is {} {}, but {} is {} {}", label, host.os, host.arch,
                                      host_label(request.hosts, 0), first.os, first.arch));
    } else if (wants_cuda(request) && std::ranges::any_of(host.gpus, is_unknown)) {
      obstacles.push_back(fmt::format(
          "the compute capability of a GPU of {} is not known; give it with --gpu", label));
    } else if (request.device == Device::gpu && host.gpus.empty()) {
      obstacles.push_back(
          fmt::format("{} shows no NVIDIA GPU to build for; describe one with --gpu", label));
    }
  }
  return obstacles;
}

/// Of equal drafts the first wins, which has the Python in use and the tested CUDA.
Draft best_draft(const RecipeRequest& request, const Release& release) {
  Draft refused{.obstacles = obstacles_in_hosts(request)};
  if (!refused.obstacles.empty()) {
    return refused;
  }
  std::vector<std::optional<NumericVersion>> cudas{std::nullopt};
  if (wants_cuda(request)) {
    cudas.assign(release.cudas.begin(), release.cudas.end());
    std::erase_if(cudas, [&](const std::optional<NumericVersion>& cuda) {
      return request.cuda && cuda != request.cuda->major_minor();
    });
  }
  if (cudas.empty()) {
    return {.obstacles = {fmt::format("its recipes are for CUDA {}", list_of(release.cudas))}};
  }
  std::vector<NumericVersion> pythons = pythons_for(request, release, refused.obstacles);
  if (pythons.empty()) {
    pythons.push_back(release.pythons.back());  // To learn what else stands in the way.
  }
  std::vector<Draft> drafts;
  for (const NumericVersion& python : pythons) {
    for (const auto& cuda : cudas) {
      drafts.push_back(draft_recipe(request, release, python, cuda));
    }
  }
  Draft best = std::move(*std::ranges::min_element(drafts, {}, [](const Draft& draft) {
    return std::tuple(draft.obstacles.size(), draft.hindrances, draft.lacks);
  }));
  if (cudas.size() > 1 && !best.obstacles.empty() && best.recipe.settings.refusals.empty()) {
    best.obstacles.push_back(
        fmt::format("of the CUDA versions that were tried ({}), that one came closest",
                    list_of(release.cudas)));
  }
  best.obstacles.insert(best.obstacles.begin(), refused.obstacles.begin(), refused.obstacles.end());
  return best;
}

/// The request with what its project's name and its CUDA imply.
RecipeRequest settled(RecipeRequest request, const RecipeBook::Project& project) {
  request.library = request.library || project.library || !request.symbols.empty();
  if (request.device == Device::automatic) {
    request.device = request.cuda ? Device::gpu : project.device;
  }
  return request;
}

/// The newest first.
std::vector<const Release*> releases_matching(const Specifiers& specifiers) {
  std::vector<const Release*> matching;
  for (const Release& release : recipe_book().releases) {
    if (specifiers.contains(release.version)) {
      matching.push_back(&release);
    }
  }
  std::ranges::reverse(matching);
  return matching;
}

/// The release closest to `wanted` that can be built. Of a series it takes the last.
const Release* nearest_buildable(const RecipeRequest& request, const Release& wanted) {
  const auto distance = [&](const Release* release) {
    return std::pair(std::abs(release - &wanted), -(release - &wanted));
  };
  std::vector<const Release*> buildable = releases_matching({});
  const auto series = [](const Release* one) {
    return std::pair(one->version.part(0), one->version.part(1));
  };
  buildable.erase(std::ranges::unique(buildable, {}, series).begin(), buildable.end());
  std::erase_if(buildable,
                [&](const Release* one) { return !best_draft(request, *one).obstacles.empty(); });
  return buildable.empty() ? nullptr : std::ranges::min(buildable, {}, distance);
}

/// Changes to the request, each of which has been tried.
Strings ways_out(const RecipeRequest& request, const Release& release) {
  Strings ways;
  const auto works = [&](auto change) {
    RecipeRequest changed = request;
    change(changed);
    return best_draft(changed, release).obstacles.empty();
  };
  const NumericVersion& python = release.pythons.back();
  const auto other_python = [&](RecipeRequest& changed) { changed.python = python; };
  const auto cpu = [](RecipeRequest& changed) { changed.device = Device::cpu; };
  if (works(other_python)) {
    ways.push_back(fmt::format("`--python {}`, once that Python is installed", python.str()));
  } else if (works(cpu)) {
    ways.emplace_back("`--device cpu`");
  } else if (works([&](RecipeRequest& changed) {
               other_python(changed);
               cpu(changed);
             })) {
    ways.push_back(fmt::format("`--device cpu --python {}`", python.str()));
  }
  if (request.cuda && works([](RecipeRequest& changed) { changed.cuda.reset(); })) {
    ways.emplace_back("leaving out --cuda");
  }
  if (const Release* nearest = nearest_buildable(request, release)) {
    ways.push_back(fmt::format("`{}=={}`", request.requirement.name, nearest->version.str()));
  }
  if (request.hosts.size() > 1 && std::ranges::all_of(request.hosts, [&](const Host& host) {
        return works([&](RecipeRequest& changed) { changed.hosts = {host}; });
      })) {
    ways.emplace_back("a recipe for each host on its own");
  }
  return ways;
}

}  // namespace

std::optional<Recipe> find_recipe(const RecipeRequest& request) {
  const auto* project = recipe_book().project(request.requirement.name);
  if (project == nullptr || !request.requirement.url.empty()) {
    return std::nullopt;
  }
  const RecipeRequest full = settled(request, *project);
  for (const Release* release : releases_matching(request.requirement.specifiers)) {
    if (Draft draft = best_draft(full, *release); draft.obstacles.empty()) {
      return std::move(draft.recipe);
    }
  }
  return std::nullopt;
}

Recipe make_recipe(const RecipeRequest& request) {
  if (auto recipe = find_recipe(request)) {
    return std::move(*recipe);
  }
  const RecipeBook& book = recipe_book();
  const std::string spec = request.requirement.str();
  const auto* project = book.project(request.requirement.name);
  if (project == nullptr || !request.requirement.url.empty()) {
    const Strings names = mapped(book.projects, &RecipeBook::Project::name);
    throw Error(ErrorKind::no_fit, fmt::format("there is no recipe for {}", quoted_input(spec)),
                fmt::format("name one of {}, with or without a version", join(names, ", ")));
  }
  const auto matching = releases_matching(request.requirement.specifiers);
  if (matching.empty()) {
    throw Error(
        ErrorKind::no_fit, fmt::format("no release with a recipe matches {}", spec),
        fmt::format("there are recipes for the final releases of {} from {} to {}", book.title,
                    book.releases.front().version.str(), book.releases.back().version.str()));
  }
  const RecipeRequest full = settled(request, *project);
  const Release& release = *matching.front();
  const Strings ways = ways_out(full, release);
  throw Error(ErrorKind::no_fit,
              fmt::format("no build of {} {}{} can serve {}", request.requirement.name,
                          release.version.str(), matching.size() > 1 ? " or an older match" : "",
                          request.hosts.size() == 1 ? "this host" : "all these hosts"),
              ways.empty() ? "no other release, Python or device would work either"
                           : "what would work: " + join(ways, "; or "),
              best_draft(full, release).obstacles);
}

}  // namespace tfget::inline diagnose
