#include "schema/diagnose/recipe/draft.hpp"

#include <algorithm>
#include <iterator>

#include "schema/base/ranges.hpp"
#include "schema/compat/cuda.hpp"
#include "schema/diagnose/toolkit.hpp"
#include "schema/model/interpreter.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline diagnose {
namespace {

using Hosts = std::vector<Host>;

void lower_to(std::optional<NumericVersion>& least, const std::optional<NumericVersion>& value) {
  if (value && (!least || *value < *least)) {
    least = value;
  }
}

std::optional<NumericVersion> dotted_value(const BuildSettings& settings, const std::string& name) {
  return NumericVersion::try_parse(lookup(settings.values, name).value_or(""));
}

/// For each GPU, the toolkit's newest target that is not past it. Where there is none, the oldest
/// stands in, so that the judge says why it will not do.
std::set<GpuTarget> targets_for(const Hosts& hosts, const CudaToolkit& toolkit) {
  std::set<GpuTarget> targets;
  for (const Host& host : hosts) {
    for (const Gpu& gpu : host.gpus) {
      const auto next = toolkit.targets.upper_bound(gpu.cc.value_or(ComputeCapability()));
      if (next != toolkit.targets.begin()) {
        targets.insert({*std::prev(next)});
      }
    }
  }
  return targets.empty() ? std::set<GpuTarget>{{*toolkit.targets.begin()}} : targets;
}

std::string cudnn_library(const NumericVersion& cudnn, std::string_view os) {
  return nvidia_library_name("cudnn", std::to_string(cudnn[0]), os == "windows");
}

/// The tested cuDNN, as far as the toolkit has it, unless the hosts have another minor that will
/// do. A build refuses a cuDNN older than its own, so the hosts' oldest decides.
NumericVersion cudnn_for(const Hosts& hosts, const NumericVersion& tested,
                         const CudaToolkit& toolkit) {
  NumericVersion usual = std::clamp(tested, toolkit.oldest_cudnn, toolkit.newest_cudnn);
  std::optional<NumericVersion> oldest;
  for (const Host& host : hosts) {
    const auto own =
        NumericVersion::leading(lookup(host.libraries, cudnn_library(usual, host.os)).value_or(""));
    if (own && own->size() > 1 && (*own)[0] == usual[0]) {
      lower_to(oldest, own->major_minor());
    }
  }
  return oldest && *oldest >= usual && *oldest <= toolkit.newest_cudnn ? *oldest : usual;
}

void add_cuda(Recipe& recipe, const RecipeBook::Release& release) {
  Build& build = recipe.build;
  const NumericVersion cuda = build.cuda.value_or(NumericVersion());
  const CudaToolkit& toolkit = cuda_toolkit(cuda);
  const std::string& os = recipe.hosts.front().os;
  const Flags& flags = recipe.settings.flags;

  // A build that fetches its own cuDNN knows only some versions.
  const NumericVersion cudnn =
      cudnn_for(flags.contains("hermetic") ? Hosts() : recipe.hosts, release.cudnn, toolkit);
  build.cudnn = cudnn;
  for (auto& name : toolkit_libraries(cuda, os)) {
    build.libraries.push_back({std::move(name)});
  }
  build.libraries.push_back({cudnn_library(cudnn, os)});
  if (flags.contains("links-driver")) {
    build.libraries.push_back({driver_library(os)});
  }
  if (recipe.settings.values.at("compiler") == "gcc") {
    std::erase_if(recipe.compilers, [&](const std::string& version) {
      return NumericVersion::parse(version) > toolkit.newest_gcc;
    });
  }
  if (cuda != release.cudas.front()) {
    recipe.notes.push_back(fmt::format("this release was tested by its makers with CUDA {}, not {}",
                                       release.cudas.front().str(), cuda.str()));
  }
}

void add_cpu_flags(Recipe& recipe) {
  const Host& first = recipe.hosts.front();
  for (const auto& [flag, isa] : cpu_flags_for(first.os, first.arch)) {
    const IsaSet& needed = isa;
    const auto has_all = [&](const Host& host) { return std::ranges::includes(host.isa, needed); };
    if (!std::ranges::all_of(recipe.hosts, has_all)) {
      continue;
    }
    if (first.os == "windows") {
      recipe.cpu_flags.clear();
    }
    recipe.cpu_flags.push_back(flag);
    recipe.build.isa.insert(isa.begin(), isa.end());
  }
}

/// A binary needs no newer C and C++ runtimes than the machine that made it, so the script holds
/// that machine to the oldest among the hosts.
void add_runtimes(Recipe& recipe) {
  auto glibc = dotted_value(recipe.settings, "newest_glibc");
  std::optional<NumericVersion> glibcxx;
  for (const Host& host : recipe.hosts) {
    if (host.libc && host.libc->family == "glibc") {
      lower_to(glibc, host.libc->version);
    }
    lower_to(glibcxx, host.glibcxx);
  }
  Build& build = recipe.build;
  build.glibc = std::max(glibc, dotted_value(recipe.settings, "oldest_glibc"));
  build.glibcxx = std::max(glibcxx, dotted_value(recipe.settings, "oldest_glibcxx"));
  if (!glibc) {
    build.unknown.emplace("glibc");
  }
  if (!glibcxx) {
    build.unknown.emplace("glibcxx");
  }
}

Tag tag_for(const Host& host, const NumericVersion& python, bool library) {
  const bool windows = host.os == "windows";
  const std::string platform = windows ? "win_amd64" : "linux_" + host.arch;
  if (library) {
    return {{"none"}, {"none"}, {platform}};
  }
  return {{fmt::format("cp{}{}", python[0], python[1])}, {usual_abi(python, host.os)}, {platform}};
}

/// The host as it runs `python`: with its own copy that best suits the tag, or one still to come.
Host with_python(Host host, const NumericVersion& python, const Tag& tag) {
  std::vector<PythonAbi> own;
  if (host.python) {
    own.push_back({*host.python, host.python_abi});
  }
  for (const Interpreter& interpreter : host.interpreters) {
    own.push_back({interpreter.version, interpreter.abi});
  }
  std::erase_if(own, [&](const PythonAbi& one) { return one.version.major_minor() != python; });
  const auto unsuited = [&](const PythonAbi& one) { return !python_distance(tag, one); };
  const PythonAbi best = own.empty() ? PythonAbi{python} : std::ranges::min(own, {}, unsuited);
  host.python = best.version;
  host.python_abi = best.abi;
  return host;
}

Strings cxx_symbols_in(const RecipeRequest& request) {
  return filtered(request.symbols, [](const std::string& symbol) {
    return std::ranges::none_of(recipe_book().c_prefixes, [&](const std::string& start) {
      return symbol.starts_with(start);
    });
  });
}

/// A DLL exports only what it is told to, by decorated name.
void add_exports(const Strings& symbols, BuildSettings& settings) {
  const Strings known = filtered(keys_in(settings.lists),
                                 [](const std::string& name) { return contains(name, "::"); });
  Strings& exports = settings.lists["exports"];
  for (const std::string& symbol : symbols) {
    const auto name = std::ranges::find_if(known, [&](const std::string& each) {
      return ("::" + each).ends_with(symbol.starts_with("::") ? symbol : "::" + symbol);
    });
    if (symbol.starts_with('?') && is_made_of(symbol, "?@$_")) {
      add_once(exports, symbol);
    } else if (name != known.end()) {
      std::ranges::for_each(settings.lists.at(*name),
                            [&](const std::string& each) { add_once(exports, each); });
    } else {
      settings.refusals.push_back(
          fmt::format("the decorated name of {} is not known; give it as the linker prints it, "
                      "starting with `?`, or name one of {}",
                      quoted_input(symbol), join(known, ", ")));
    }
  }
}

bool is_installable(const Finding& finding, const Host& host) {
  return finding.cause == Cause::library || finding.cause == Cause::library_version ||
         (finding.cause == Cause::glibcxx && !host.glibcxx);
}

/// What no installing of libraries would change. The host is given the build's cuDNN for this,
/// since its own may be one that dropped its GPU.
void find_drawbacks(Draft& draft, Host host, const std::string& label) {
  const Build& build = draft.recipe.build;
  if (build.cudnn) {
    host.libraries[cudnn_library(*build.cudnn, host.os)] = build.cudnn->str();
  }
  for (const Finding& finding : judge(build, host, draft.recipe.device).findings) {
    if (!is_installable(finding, host)) {
      (finding.effect == Verdict::fails ? draft.obstacles : draft.recipe.notes)
          .push_back(fmt::format("on {}: {}", label, finding.message));
      draft.hindrances += finding.effect == Verdict::degraded ? 1 : 0;
    }
  }
  for (const Gpu& gpu : host.gpus) {
    draft.hindrances += gpu.cc && build.cuda && build.cuda < first_cuda_for(*gpu.cc) ? 1 : 0;
  }
}

/// Of a draft without obstacles, whatever still fails is mended by installing something.
void find_lacks(Draft& draft, const Host& host, const std::string& label) {
  for (const Finding& finding : judge(draft.recipe.build, host, draft.recipe.device).findings) {
    if (is_installable(finding, host) || finding.effect == Verdict::fails) {
      draft.recipe.notes.push_back(
          fmt::format("on {}: {}; {}", label, finding.message, finding.hint));
      draft.lacks += finding.effect != Verdict::works ? 1 : 0;
    }
  }
}

}  // namespace

Draft draft_recipe(const RecipeRequest& request, const RecipeBook::Release& release,
                   const NumericVersion& python, const std::optional<NumericVersion>& cuda) {
  const Host& first = request.hosts.front();
  Draft draft{{.device = request.device, .python = python, .bazel = release.bazel}};
  Recipe& recipe = draft.recipe;
  Build& build = recipe.build;
  build.version = release.version;
  build.tag = tag_for(first, python, request.library);
  build.cuda = cuda;

  // The hosts' words are checked before they become flags, lest one pass for another flag.
  Flags flags{request.requirement.name, request.library ? "library" : "wheel",
              "python" + python.str()};
  flags.insert(first.os == "linux" || first.os == "windows" ? first.os : "other-system");
  flags.insert(first.arch == "x86_64" || first.arch == "aarch64" ? first.arch : "other-machine");
  if (cuda) {
    flags.emplace("cuda");
    build.sass = build.ptx = targets_for(request.hosts, cuda_toolkit(*cuda));
    for (const GpuTarget& target : build.sass) {
      flags.insert(fmt::format("sm_{}{}", target.cc.major, target.cc.minor));
    }
  }
  const Strings cxx_symbols = cxx_symbols_in(request);
  if (!cxx_symbols.empty()) {
    flags.emplace("c++");
  }
  recipe.settings = recipe_book().settings(release.version, std::move(flags));
  if (!cxx_symbols.empty() && recipe.settings.refusals.empty()) {
    add_exports(cxx_symbols, recipe.settings);
    recipe.notes.emplace_back(
        "if your program's linker misses another name, give --require-symbol the decorated name, "
        "which starts with `?`");
  }
  draft.obstacles = recipe.settings.refusals;
  if (!draft.obstacles.empty()) {
    return draft;
  }

  build.name = recipe.settings.values.at("name");
  recipe.compilers = words(recipe.settings.values.at("compilers"));
  for (const Host& host : request.hosts) {
    recipe.hosts.push_back(request.library ? host : with_python(host, python, build.tag));
  }
  add_cpu_flags(recipe);
  if (first.os == "linux") {
    add_runtimes(recipe);
  }
  if (cuda) {
    add_cuda(recipe, release);
  }
  for (std::size_t index = 0; index < recipe.hosts.size(); ++index) {
    const std::string label = host_label(recipe.hosts, index);
    find_drawbacks(draft, recipe.hosts[index], label);
    if (draft.obstacles.empty()) {
      find_lacks(draft, recipe.hosts[index], label);
    }
  }
  return draft;
}

}  // namespace tfget::inline diagnose
