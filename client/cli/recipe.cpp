#include "schema/diagnose/recipe/recipe.hpp"

#include <optional>

#include "client/cli/commands.hpp"
#include "client/cli/option_values.hpp"
#include "client/cli/options.hpp"
#include "client/session/destinations.hpp"

namespace tfget::inline cli {
namespace {

struct RecipeOptions {
  std::string spec;
  HostOptions hosts;
  std::string device;
  std::string python;
  std::string cuda;
  bool library = false;
  Strings symbols;
};

std::optional<NumericVersion> series_in(const std::string& text, std::string_view option,
                                        std::string_view example) {
  auto version = NumericVersion::try_parse(text);
  if (!text.empty() && (!version || version->size() < 2)) {
    fail(ErrorKind::usage, "{} takes a version such as {}, not {}", option, example,
         quoted_input(text));
  }
  return version;
}

Report print_recipe(const Config& config, const RecipeOptions& options) {
  RecipeRequest request{.requirement = Requirement::parse(options.spec),
                        .device = device_option(options.device),
                        .library = options.library,
                        .python = series_in(options.python, "--python", "3.6"),
                        .cuda = series_in(options.cuda, "--cuda", "10.0"),
                        .symbols = options.symbols};
  if (request.cuda && request.device == Device::cpu) {
    fail(ErrorKind::usage, "--cuda cannot be given with `--device cpu`");
  }
  request.hosts = options.hosts.hosts(config);
  if (options.hosts.is_local()) {
    for (const Python& python : config.pythons()) {
      request.hosts.front().interpreters.push_back(python.interpreter);
    }
  }
  const Recipe recipe = make_recipe(request);
  return {recipe_json(recipe), lines(recipe_script(recipe))};
}

}  // namespace

void add_recipe_command(Subcommand& top) {
  const auto options = std::make_shared<RecipeOptions>();
  top.command("recipe",
              "Print a script that compiles a framework for this machine and publishes the build",
              print_recipe, options)
      .value("SPEC", options->spec, "", "A requirement such as tensorflow-gpu==1.12", required)
      .with(options->hosts)
      .value("--device", options->device, "auto|gpu|cpu",
             "The device to build for; by default auto")
      .flag("--library", options->library, "Build the C library instead of the wheel")
      .values(
          "--require-symbol", options->symbols, "NAME",
          "A symbol that the library must export, where a C++ name selects the C++ DLL; may repeat")
      .value("--python", options->python, "X.Y",
             "The Python version to build for, even one that the machine lacks; by default one "
             "that it has")
      .value("--cuda", options->cuda, "X.Y",
             "The CUDA version to build with; by default one that suits the machine");
}

}  // namespace tfget::inline cli
