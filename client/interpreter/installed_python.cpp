#include "client/interpreter/installed_python.hpp"

#include <algorithm>

#include "client/env/modules.hpp"
#include "client/env/owners.hpp"
#include "client/env/records.hpp"
#include "client/env/staging.hpp"
#include "client/imports/interpreter.hpp"
#include "client/interpreter/part_files.hpp"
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

Installed read_part(const Path& folder, const std::string& name) {
  Installed part{{name}, folder / receipts_folder / name};
  part.read_receipt();
  part.metadata.name = name;  // Its files go by this, whatever the receipt says.
  return part;
}

std::string executable_among(const PartFiles& files, const ManagedPython& managed) {
  std::string path =
      on_windows ? "python.exe" : "bin/python" + managed.version().major_minor().str();
  if (!files.contains(path)) {
    fail(ErrorKind::integrity, "{} holds no {}", managed.python().file.filename, path);
  }
  return path;
}

Installed write_part(const CandidatePtr& part, const PartFiles& files, const Path& folder,
                     Copier& copier) {
  const Build& build = part->build;
  Installed placed{{build.name, build.version},
                   folder / receipts_folder / build.name,
                   receipt_for({.candidate = part}, {}, current_time())};
  Receipt& receipt = placed.receipt.value();
  if (!receipt.signature) {
    receipt.yanks_checked.reset();  // A conda channel tells of none.
  }
  const Placeholders placeholders = placeholders_of(*part->unpacked);
  Path last_folder;
  for (const auto& entry : files) {
    throw_if_interrupted();
    const WheelFile file = file_to_place(*part->unpacked, placeholders, folder, entry);
    if (const Path above = Path(file.target).parent_path(); above != last_folder) {
      make_directories(last_folder = above);
    }
    file.write(file.target, copier);
    if (file.is_generated) {
      receipt.generated.push_back(file.expected);
    }
  }
  write_file(placed.info / manifest_name, part->unpacked->manifest_text, FileMode::plain,
             Durability::casual);
  placed.save_receipt();
  return placed;
}

/// Bytecode beside its source is Python 2's own, and is checked against that.
bool could_be_loaded(const Path& file) {
  const std::string name = file.filename();
  const auto module = module_file(name);
  if (module && module->form == ModuleForm::bytecode) {
    return !is_file(file.parent_path() / fmt::format("{}.py", module->name));
  }
  return module || name.ends_with(".zip") || name.ends_with("._pth") || contains(name, ".so.") ||
         name.ends_with(".dll") || name == "pybuilddir.txt" || name == settings_name;
}

}  // namespace

InstalledPython InstalledPython::place(const ManagedPython& managed, const Path& folder,
                                       LinkMode mode) {
  check_interpreter_folder(folder.string());
  InstalledPython placed(folder);
  PartFiles all;
  std::vector<PartFiles> own;
  for (const CandidatePtr& part : managed.parts) {
    own.push_back(part_files(part->unpacked->manifest, part->build.name));
    std::erase_if(own.back(), [&](const PartFiles::value_type& file) {
      const bool yields = file.first.starts_with("tfget-") || !all.insert(file).second;
      return yields && placed.m_yielded[part->build.name].insert(file.first).second;
    });
  }
  check_links(all);
  placed.m_executable = executable_among(all, managed);
  Copier copier(mode);
  for (std::size_t i = 0; i < own.size(); ++i) {
    placed.m_parts.push_back(write_part(managed.parts[i], own[i], folder, copier));
  }
  placed.save();
  return placed;
}

void InstalledPython::save() const {
  Json launchers = Json::object();
  for (const auto& [name, link] : m_launchers) {
    launchers.set(name, Json::or_null(link));
  }
  const auto part_json = [&](const Installed& part) {
    const auto yielded = m_yielded.find(part.metadata.name);
    return Json::object({{"name", part.metadata.name},
                         {"without", yielded != m_yielded.end() ? Json(yielded->second) : Json()}});
  };
  write_file(m_folder / record_name, Json::object({{"format", 1},
                                                   {"folder", m_folder.string()},
                                                   {"executable", m_executable},
                                                   {"packages", Json::array(m_parts, part_json)},
                                                   {"launchers", launchers},
                                                   {"settings", m_settings}})
                                         .pretty());
}

std::optional<InstalledPython> InstalledPython::open(const Path& folder) {
  if (!stamp_of(folder)) {
    return std::nullopt;
  }
  InstalledPython placed(folder);
  try {
    const Json document = read_json(folder / record_name);
    const JsonView json = document.view();
    json.expect_format(1);
    if (json["folder"].str() != folder.string()) {
      fail(ErrorKind::integrity, "it was made in {}, and cannot be moved", json["folder"].str());
    }
    check_archive_path(placed.m_executable = json["executable"].str());
    for (const JsonView& part : json["packages"].items()) {
      const std::string name = parse_project_name(part["name"].str());
      placed.m_parts.push_back(read_part(folder, name));
      placed.m_yielded[name] = to_set(part["without"].strings());
    }
    if (placed.m_parts.empty()) {
      json["packages"].reject("is empty");
    }
    for (const auto& [name, link] : json["launchers"].members()) {
      check_archive_path(name);
      placed.m_launchers[name] = link.str_or();
    }
    placed.m_settings = json["settings"].str_or();
  } catch (const Error& error) {
    throw Error(
        ErrorKind::integrity,
        fmt::format("the Python in {} cannot be checked: {}", folder.string(), error.what()),
        "remove the environment, and install again");
  }
  return placed;
}

Path InstalledPython::executable() const {
  return m_folder / m_executable;
}

void InstalledPython::adopt(const Path& environment) {
  for (const Path& path : list_folder(environment / "bin")) {
    if (const std::string name = path.filename().string(); name.starts_with("python")) {
      m_launchers[name] = link_target(path);
    }
  }
  m_settings = read_file(environment / settings_name, limits::text_file);
  save();
}

ExpectedFiles InstalledPython::expected_files(const Installed& part) const {
  const Receipt& receipt = part.receipt.value();
  const Path list = part.info / manifest_name;
  ExpectedFiles expected{
      {list.string(),
       {.size = is_file(list) ? size_of(list) : 0, .sha256 = receipt.manifest_sha256}}};
  const auto manifest = part.manifest();
  if (!manifest) {
    return expected;
  }
  PartFiles files = part_files(*manifest, part.metadata.name);
  for (const ManifestFile& changed : receipt.generated) {
    files[changed.path] = changed;
  }
  const auto yielded = m_yielded.find(part.metadata.name);
  for (const auto& [path, file] : files) {
    if (yielded == m_yielded.end() || !yielded->second.contains(path)) {
      expected[(m_folder / path).string()] = file;
    }
  }
  if (const auto program = files.find(m_executable);
      program != files.end() && part.metadata.name == interpreter_name) {
    for (const auto& [name, link] : m_launchers) {
      expected[(root() / "bin" / name).string()] =
          link.empty() ? program->second : ManifestFile{.link = link};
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
  for (const Installed& part : m_parts) {
    if (!part.receipt) {
      return {};
    }
    expected.merge(expected_files(part));
  }
  // An environment does not look in its base's site-packages.
  const auto is_passed_over = [](const Path& folder) {
    return folder.filename() == "__pycache__" || folder.filename() == "site-packages";
  };
  std::vector<Damage> added;
  for (const Path& file : files_under(m_folder, is_passed_over)) {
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
      !home.empty() && !is_within(real_path(home), real_path(m_folder))) {
    added.push_back(
        {root() / settings_name, "names another Python as its home", Damage::Kind::added});
  }
  return added;
}

void InstalledPython::repair(const Installed& part, const Unpacked& source,
                             const std::vector<Damage>& damage, Transaction& transaction) const {
  if (Digest::of(source.manifest_text) != part.receipt.value().manifest_sha256) {
    throw Error(ErrorKind::integrity,
                fmt::format("{} cannot be repaired: its source no longer gives the same files",
                            part.title()),
                "remove the environment, and install again");
  }
  const PartFiles files = part_files(source.manifest, part.metadata.name);
  const Placeholders placeholders = placeholders_of(source);
  std::vector<WheelFile> sound;
  for (const Damage& found : damage) {
    const Path& path = found.path;
    if (path == part.info / manifest_name) {
      sound.push_back({.target = path, .content = source.manifest_text});
    } else if (path == root() / settings_name) {
      sound.push_back({.target = path, .content = m_settings});
    } else if (!is_within(path, m_folder)) {
      sound.push_back({.target = path,
                       .expected = {.executable = true},
                       .source = executable(),
                       .link = m_launchers.at(path.filename())});
    } else if (const auto file = files.find(path.lexically_relative(m_folder));
               file != files.end()) {
      sound.push_back(file_to_place(source, placeholders, m_folder, *file));
    }
  }
  Copier copier;
  stage_without_bytecode(sound, {}, copier, transaction);
}

}  // namespace tfget::inline interpreter
