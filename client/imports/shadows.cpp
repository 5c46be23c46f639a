#include "client/imports/shadows.hpp"

#include <algorithm>

#include "schema/archive/folders.hpp"
#include "schema/base/files.hpp"

namespace tfget::inline imports {
namespace {

/// By path from site-packages, without an ending.
using OwnModules = std::map<std::string, ModuleForm, std::less<>>;

void note_module(OwnModules& modules, std::string_view module, ModuleForm form) {
  ModuleForm& known = modules.try_emplace(std::string(module), form).first->second;
  known = std::max(known, form);
}

OwnModules modules_among(const ExpectedFiles& files, const Layout& layout) {
  OwnModules modules;
  for (const auto& [path, file] : files) {
    const std::string_view inside = inside_site(path, layout);
    const std::string_view folder = folder_holding(inside);
    const auto module = module_file(base_name(inside));
    if (!module || contains(folder, ".") || folder.ends_with("__pycache__")) {
      continue;
    }
    if (!folder.empty() || module->name != "__init__") {
      note_module(modules, (Path(folder) / module->name).string(), module->form);
    }
    ModuleForm form =
        module->name == "__init__" ? ModuleForm::package : ModuleForm::namespace_folder;
    for (std::string_view above = folder; !above.empty(); above = folder_holding(above)) {
      note_module(modules, above, std::exchange(form, ModuleForm::namespace_folder));
    }
  }
  return modules;
}

/// Whether Python looks for it in every folder of the search path, as it does at the top and in a
/// namespace.
bool is_searched_for(std::string_view module, const OwnModules& modules) {
  const std::string_view above = folder_holding(module);
  return above.empty() || (modules.find(above)->second == ModuleForm::namespace_folder &&
                           is_searched_for(above, modules));
}

bool is_for_this_python(std::string_view filename, const NumericVersion& version) {
  const std::string digits = fmt::format("{}{}", version[0], version[1]);
  const std::string_view tag = cut(filename, ".").second;
  return contains(tag, "-" + digits) || tag.starts_with("cp" + digits) ||
         tag.starts_with("pypy" + digits);
}

}  // namespace

ShadowSearch::ShadowSearch(const Environment& environment, const SearchPath& search)
    : m_environment(&environment), m_search(&search), m_owners(environment.packages()) {}

/// A folder counts as a namespace here, whatever it holds.
const ShadowSearch::Modules& ShadowSearch::files_in(const Path& folder) {
  const auto [listing, is_new] = m_listings.try_emplace(folder.string());
  const bool is_own = is_within(folder, m_environment->layout().root());
  for (Path& path :
       !is_new ? std::vector<Path>() : (is_own ? list_folder : list_readable)(folder)) {
    const std::string name = path.filename();
    if (const auto module = module_file(name)) {
      if (module->form != ModuleForm::tagged_extension ||
          is_for_this_python(name, m_environment->python().interpreter.version)) {
        listing->second.emplace(module->name, Found{module->form, std::move(path)});
      }
    } else if (!contains(name, ".")) {
      listing->second.emplace(name, Found{ModuleForm::namespace_folder, std::move(path)});
    }
  }
  return listing->second;
}

std::vector<ShadowSearch::Found> ShadowSearch::rivals_for(const Path& base,
                                                          std::string_view module) {
  std::vector<Found> rivals;
  const auto [first, last] = files_in((base / module).parent_path()).equal_range(base_name(module));
  for (const auto& [name, found] : std::ranges::subrange(first, last)) {
    if (found.form != ModuleForm::namespace_folder) {
      rivals.push_back(found);
      continue;
    }
    const auto [init, end] = files_in(found.path).equal_range("__init__");
    if (init != end) {
      const auto by_form = [](const auto& entry) { return entry.second.form; };
      rivals.push_back(
          {ModuleForm::package, std::ranges::max_element(init, end, {}, by_form)->second.path});
    }
  }
  return rivals;
}

bool ShadowSearch::is_excused(const Found& rival, std::string_view module, ModuleForm own,
                              const Installed& package) const {
  const Holding* owner = m_owners.present_at(rival.path, &package);
  const bool is_inside = !inside_site(rival.path.string(), m_environment->layout()).empty();
  // An __init__ makes a package of a namespace, and hides nothing that is in its own folder.
  if (own == ModuleForm::namespace_folder && rival.form == ModuleForm::package) {
    const std::string text =
        rival.path.extension() == ".py" && size_of(rival.path) < limits::text_file
            ? read_file(rival.path, limits::text_file)
            : "?";
    if (owner != nullptr ||
        (declares_only_a_namespace(text) && (is_inside || contains(text, "__name__")))) {
      return true;
    }
  }
  if (owner == nullptr && is_inside) {
    return false;
  }
  if (owner != nullptr && own == ModuleForm::source && rival.form == ModuleForm::package &&
      hands_over_to_module(source_at(rival.path), module)) {
    return true;
  }
  // A script is often named after the module that it starts.
  return (owner != nullptr && !is_inside) ||
         may_shadow(module, owner != nullptr ? owner->package->metadata.name : "",
                    package.metadata.name);
}

std::vector<Damage> ShadowSearch::shadows_of(const Installed& package, const ExpectedFiles& files) {
  const OwnModules modules = modules_among(files, m_environment->layout());
  std::vector<Path> before = m_search->before;
  before.push_back(m_environment->layout().folder(Scheme::scripts));
  std::map<Path, std::string> shadows;
  for (const auto& [name, own_form] : modules) {
    const auto look_in = [&, &module = name, own = own_form](const Path& base, ModuleForm above) {
      for (const Found& rival : rivals_for(base, module)) {
        if (rival.form > above && !files.contains(rival.path) && is_file(rival.path) &&
            !is_excused(rival, module, own, package)) {
          shadows.try_emplace(rival.path,
                              base_name(module) == "__init__" ? folder_holding(module) : module);
        }
      }
    };
    look_in(package.info.parent_path(), own_form);
    if (!is_searched_for(name, modules)) {
      continue;
    }
    for (const Path& folder : before) {
      look_in(folder, ModuleForm::namespace_folder);
    }
    for (const auto& [archive, held] : m_search->archives) {
      if (held.contains(name)) {
        shadows.try_emplace(archive, name);
      }
    }
    for (const Path& folder :
         own_form == ModuleForm::namespace_folder ? m_search->after : std::vector<Path>()) {
      look_in(folder, ModuleForm::namespace_folder);
    }
  }
  std::vector<Damage> damage;
  for (const auto& [path, module] : shadows) {
    const Holding* owner = m_owners.present_at(path);
    damage.push_back(
        {path,
         fmt::format("{}is what Python would import as {}",
                     owner != nullptr ? "belongs to " + owner->package->title() + ", and " : "",
                     replace_all(module, "/", ".")),
         Damage::Kind::added});
  }
  return damage;
}

}  // namespace tfget::inline imports
