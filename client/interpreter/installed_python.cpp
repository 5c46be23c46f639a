#include "client/interpreter/installed_python.hpp"

#include <algorithm>

#include "client/env/modules.hpp"
#include "client/env/owners.hpp"
#include "client/env/staging.hpp"
#include "client/env/venv.hpp"
#include "client/imports/interpreter.hpp"
#include "schema/base/files.hpp"
#include "schema/base/os.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline interpreter {
namespace {

constexpr std::string_view record_name = "tfget-interpreter.json";
constexpr std::string_view receipts_folder = "tfget-receipts";
constexpr std::string_view settings_name = "pyvenv.cfg";

/// Bytecode beside its source is Python 2's own, and is checked against that.
bool could_be_loaded(const Path& file) {
  const std::string name = file.filename();
  const auto module = module_file(name);
  if (module && module->form == ModuleForm::bytecode) {
    return !is_file(file.parent_path() / fmt::format("{}.py", module->name));
  }
  return module || name.ends_with(".zip") || name.ends_with(".pth") || name.ends_with("._pth") ||
         contains(name, ".so.") || name.ends_with(".dll") || name == "pybuilddir.txt" ||
         name == settings_name;
}

}  // namespace

InstalledPython::InstalledPython(const Path& folder, std::string executable)
    : m_parts{folder, folder / receipts_folder}, m_executable(std::move(executable)) {
  const auto version = NumericVersion::leading(cut(m_executable, "python").second);
  m_parts.places.site = site_of(version.value_or(NumericVersion()));
}

InstalledPython InstalledPython::place(const ManagedPython& managed, const Path& folder,
                                       LinkMode mode, const std::vector<Receipt>& projects) {
  check_interpreter_folder(folder.string());
  InstalledPython placed(
      folder, on_windows ? "python.exe" : "bin/python" + managed.version().major_minor().str());
  placed.m_is_shared = !projects.empty();
  const std::vector<PartFiles> own = placed.m_parts.divide(managed.parts);
  if (!own.front().contains(placed.m_executable)) {
    fail(ErrorKind::integrity, "{} contains no {}", managed.python().file.filename,
         placed.m_executable);
  }
  Copier copier(mode);
  Path last_folder;
  for (std::size_t i = 0; i < own.size(); ++i) {
    for (const WheelFile& file : placed.m_parts.add(managed.parts[i], own[i], projects)) {
      throw_if_interrupted();
      if (const Path above = Path(file.target).parent_path(); above != last_folder) {
        make_directories(last_folder = above);
      }
      file.write(file.target, copier);
    }
  }
  placed.save();
  return placed;
}

std::optional<WheelFile> InstalledPython::hook() const {
  if (!m_is_shared) {
    return std::nullopt;
  }
  const std::string text = base_hook_text(m_parts.places.site);
  return WheelFile{.target = root() / m_parts.places.site / base_hook_name,
                   .expected = {.size = text.size(), .sha256 = Digest::of(text)},
                   .content = text};
}

void InstalledPython::save() const {
  Json launchers = Json::object();
  for (const auto& [name, link] : m_launchers) {
    launchers.set(name, Json::or_null(link));
  }
  const auto part_json = [&](const Installed& part) {
    return Json::object(
        {{"name", part.metadata.name}, {"without", lookup(m_parts.yielded, part.metadata.name)}});
  };
  write_file(m_parts.folder / record_name,
             Json::object({{"format", 1},
                           {"folder", m_parts.folder.string()},
                           {"executable", m_executable},
                           {"packages", Json::array(parts(), part_json)},
                           {"shares_packages", m_is_shared},
                           {"launchers", launchers},
                           {"settings", m_settings}})
                 .pretty());
}

std::optional<InstalledPython> InstalledPython::open(const Path& folder) {
  if (!stamp_of(folder)) {
    return std::nullopt;
  }
  try {
    const Json document = read_json(folder / record_name);
    const JsonView json = document.view();
    json.expect_format(1);
    if (json["folder"].str() != folder.string()) {
      fail(ErrorKind::integrity, "it was made in {}, and cannot be moved", json["folder"].str());
    }
    check_archive_path(json["executable"].str());
    InstalledPython placed(folder, json["executable"].str());
    placed.m_is_shared = json["shares_packages"].boolean();
    for (const JsonView& part : json["packages"].items()) {
      const std::string name = parse_project_name(part["name"].str());
      placed.m_parts.read(name);
      placed.m_parts.yielded[name] = to_set(part["without"].strings());
    }
    if (placed.parts().empty()) {
      json["packages"].reject("is empty");
    }
    for (const auto& [name, link] : json["launchers"].members()) {
      check_archive_path(name);
      placed.m_launchers[name] = link.str_or();
    }
    placed.m_settings = json["settings"].str_or();
    return placed;
  } catch (const Error& error) {
    throw Error(
        ErrorKind::integrity,
        fmt::format("the Python in {} cannot be checked: {}", folder.string(), error.what()),
        "remove the environment, and install again");
  }
}

Path InstalledPython::executable() const {
  return m_parts.folder / m_executable;
}

void InstalledPython::adopt(const Path& environment) {
  for (const Path& path : list_folder(environment / "bin")) {
    if (const std::string name = path.filename().string(); name.starts_with("python")) {
      m_launchers[name] = link_target(path);
    }
  }
  m_settings = read_file(environment / settings_name, limits::text_file);
  if (const auto file = hook()) {
    create_file(file->target, file->content);
  }
  save();
}

ExpectedFiles InstalledPython::expected_files(const Installed& part) const {
  ExpectedFiles expected = m_parts.expected_files(part);
  const auto program = lookup(expected, executable().string());
  if (program && part.metadata.name == interpreter_name) {
    for (const auto& [name, link] : m_launchers) {
      expected[(root() / "bin" / name).string()] =
          link.empty() ? *program : ManifestFile{.link = link};
    }
    if (const auto file = hook()) {
      expected[file->target] = file->expected;
    }
  }
  return expected;
}

std::vector<Damage> InstalledPython::damage_to(const Installed& part,
                                               std::size_t& files_checked) const {
  const ExpectedFiles expected = expected_files(part);
  files_checked = expected.size();
  std::vector<Damage> damage = check_files(expected);
  // Its owner may edit it, but without it there is no environment.
  if (part.metadata.name == interpreter_name && !m_settings.empty() &&
      !is_file(root() / settings_name)) {
    damage.push_back({root() / settings_name, "is missing"});
  }
  return damage;
}

std::vector<Damage> InstalledPython::added_code() const {
  ExpectedFiles expected;
  for (const Installed& part : parts()) {
    if (!part.receipt) {
      return {};
    }
    expected.merge(expected_files(part));
  }
  const auto is_passed_over = [&](const Path& folder) {
    return folder.filename() == "__pycache__" ||
           (folder.filename() == "site-packages" && !m_is_shared);
  };
  std::vector<Damage> added;
  for (const Path& file : files_under(m_parts.folder, is_passed_over)) {
    if (!expected.contains(file) && (could_be_loaded(file) || is_folder(file))) {
      added.push_back(
          {file, "did not come with this Python, which could load it", Damage::Kind::added});
    }
  }
  // On Windows the environment's programs are copies of this Python's own, or of its launchers.
  for (const Path& file : on_windows ? list_folder(root() / "Scripts") : std::vector<Path>()) {
    const auto is_its_origin = [&, sha256 = digest_at(file)](const auto& entry) {
      return entry.second.sha256 == sha256;
    };
    if (file.extension() == ".exe" && is_interpreter_or_activator(file.filename().string()) &&
        std::ranges::none_of(expected, is_its_origin)) {
      added.push_back({file, "is not a copy of any of this Python's files", Damage::Kind::added});
    }
  }
  if (const Path home = venv_setting(root(), "home");
      !home.empty() && !is_within(real_path(home), real_path(m_parts.folder))) {
    added.push_back(
        {root() / settings_name, "names another Python as its home", Damage::Kind::added});
  }
  return added;
}

void InstalledPython::repair(const Installed& part, const Unpacked& source,
                             const std::vector<Damage>& damage, Transaction& transaction) const {
  std::vector<WheelFile> sound = m_parts.sound_files(part, source, damage);
  for (const Damage& found : damage) {
    const Path& path = found.path;
    if (path == root() / settings_name) {
      sound.push_back({.target = path, .content = m_settings});
    } else if (const auto file = hook(); file && path == Path(file->target)) {
      sound.push_back(*file);
    } else if (!is_within(path, m_parts.folder)) {
      sound.push_back({.target = path,
                       .expected = {.executable = true},
                       .source = executable(),
                       .link = m_launchers.at(path.filename())});
    }
  }
  Copier copier;
  stage_without_bytecode(sound, {}, copier, transaction);
}

}  // namespace tfget::inline interpreter
