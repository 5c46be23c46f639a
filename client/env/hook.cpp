#include "client/env/hook.hpp"

#include <algorithm>
#include <set>

#include "embedded/load_runtime_py.hpp"
#include "schema/archive/wheel.hpp"

namespace tfget::inline env {
namespace {

std::string module_for(const std::string& project) {
  return "_tfget_" + replace_all(project, "-", "_");
}

/// A bytes literal that Python 2 and 3 read alike, whatever the path holds.
std::string literal(std::string_view bytes) {
  std::string text = "b\"";
  for (const char c : bytes) {
    text += is_alnum(c) || contains("/.-_+", {&c, 1})
                ? std::string(1, c)
                : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return text + "\"";
}

std::set<std::string> top_modules(const Manifest& wheel) {
  std::set<std::string> names;
  for (const ManifestFile& file : wheel.files) {
    if (!file.path.ends_with(".py") && !file.path.ends_with(".so") &&
        !file.path.ends_with(".pyd")) {
      continue;
    }
    const auto [scheme, path] = place_wheel_file(file.path, Scheme::purelib);
    const std::string_view name = cut(cut(path, "/").first, ".").first;
    if (scheme <= Scheme::platlib && !name.empty() && is_made_of(name, "_")) {
      names.emplace(name);
    }
  }
  return names;
}

/// Python runs this at every start, so it imports nothing until one of the modules is looked for.
/// Python 2 calls find_module, and later ones find_spec.
std::string trigger(const std::set<std::string>& modules, const std::string& loader) {
  const std::string is_own = fmt::format("name in ('{}',)", join(modules, "', '"));
  return fmt::format(
      "import sys; sys.meta_path.insert(0, type('TfgetRuntime', (), dict("
      "find_spec=lambda self, name, *rest, **_: "
      "__import__('{1}').find_spec(self, name, *rest) if {0} else None, "
      "find_module=lambda self, name, *_, **__: __import__('{1}').load() if {0} else None))())\n",
      is_own, loader);
}

std::string loader_text(const Preload& preload) {
  std::string text = replace_all(embedded::load_runtime_py, "TOOLKIT = b\"\"",
                                 "TOOLKIT = " + literal(preload.toolkit));
  for (const auto& [name, paths] : {std::pair{"LIBRARIES", &preload.libraries},
                                    {"PARTS", &preload.parts},
                                    {"PACKAGES", &preload.packages}}) {
    std::string list;
    for (const std::string& path : *paths) {
      list += fmt::format("    {},\n", literal(path));
    }
    text = replace_all(text, fmt::format("{} = [b\"\"]", name),
                       fmt::format("{} = [\n{}]", name, list));
  }
  return text;
}

}  // namespace

bool is_hook_file(std::string_view name, const std::string& project) {
  return consume(name, module_for(project)) && (name == ".pth" || name == ".py");
}

std::vector<HookFile> hook_files(const std::string& project, const Manifest& wheel,
                                 const Preload& preload) {
  const auto modules = preload.needs_hook() ? top_modules(wheel) : std::set<std::string>();
  if (modules.empty()) {
    return {};
  }
  const std::string loader = module_for(project);
  return {{loader + ".pth", trigger(modules, loader)}, {loader + ".py", loader_text(preload)}};
}

}  // namespace tfget::inline env
