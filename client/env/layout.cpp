#include "client/env/layout.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "client/env/modules.hpp"
#include "client/env/scripts.hpp"
#include "registry/choose/project_source.hpp"
#include "schema/base/files.hpp"
#include "schema/base/os.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline env {
namespace {

constexpr std::string_view spare_prefix = "tfget-spare-";

/// The dotted name that importing a file would take; empty if it is not a module.
std::string module_of(std::string_view path) {
  const auto [stem, ending] = cut(base_name(path), ".");
  const bool extension = ending == "pyd" || ending.ends_with(".pyd") || ending.ends_with(".so") ||
                         (ending == "so" && !stem.starts_with("lib"));
  Strings parts = split(path, '/');
  parts.back() = stem;
  if (stem == "__init__") {
    parts.pop_back();
  }
  return (ending == "py" || extension) && std::ranges::all_of(parts, is_identifier)
             ? join(parts, ".")
             : "";
}

}  // namespace

Layout::Layout(const Python& python)
    : m_root(python.prefix), m_work(m_root / work_folder), m_interpreter(python.interpreter.path) {
  const std::string series = "python" + python.interpreter.version.major_minor().str();
  m_folders = {{Scheme::purelib, python.paths.at("purelib")},
               {Scheme::platlib, python.paths.at("platlib")},
               {Scheme::scripts, python.paths.at("scripts")},
               {Scheme::data, python.paths.at("data")},
               {Scheme::headers,
                python.is_virtual ? m_root / "include/site" / series : python.paths.at("include")}};
  // lib64 is often a link to lib, and one file must have one name.
  if (real_path(folder(Scheme::platlib)) == real_path(folder(Scheme::purelib))) {
    m_folders[Scheme::platlib] = folder(Scheme::purelib);
  }
}

std::vector<Path> Layout::package_folders() const {
  if (folder(Scheme::purelib) == folder(Scheme::platlib)) {
    return {folder(Scheme::purelib)};
  }
  return {folder(Scheme::purelib), folder(Scheme::platlib)};
}

std::string Layout::target_of(std::string_view wheel_path, const std::string& project,
                              Scheme root) const {
  const auto [scheme, path] = place_wheel_file(wheel_path, root);
  return (scheme == Scheme::headers ? folder(scheme) / project : folder(scheme)) / path;
}

/// The innermost that is at the top of the environment, or on the way to where packages go.
Path Layout::own_folder_holding(const Path& folder) const {
  Path own = folder;
  while (own != m_root && own.parent_path() != m_root && own != m_root / "lib/tfget" &&
         std::ranges::none_of(m_folders,
                              [&](const auto& scheme) { return is_within(scheme.second, own); })) {
    own = own.parent_path();
  }
  return own;
}

Layout::Standing Layout::standing_of(std::string_view folder) const {
  if (const auto known = m_standings.find(folder); known != m_standings.end()) {
    return known->second;
  }
  const auto slash = folder.rfind('/');
  // Nothing under a missing folder can be a link, so most of a new package needs no look at the
  // disk.
  Standing standing = Standing::yet_to_be_made;
  if (slash == std::string_view::npos || slash == 0 ||
      standing_of(folder.substr(0, slash)) != Standing::yet_to_be_made) {
    if (!is_within(folder, m_root) ||
        (!is_within(real_path(folder), real_path(m_root)) &&
         !is_within(real_path(folder), real_path(own_folder_holding(folder))))) {
      standing = Standing::outside;
    } else if (stamp_of(folder)) {
      standing = Standing::inside;
    }
  }
  return m_standings[std::string(folder)] = standing;
}

bool Layout::contains(std::string_view path) const {
  return standing_of(path.substr(0, std::max<std::size_t>(path.rfind('/'), 1))) !=
         Standing::outside;
}

bool Layout::is_reserved(std::string_view path) const {
  static const std::string provided = interpreter_folder({}).filename().string();
  if (tfget::contains(path, provided) &&
      is_within(real_path(path), real_path(interpreter_folder(m_root)))) {
    return true;
  }
  if (is_interpreter_or_activator(base_name(path))) {
    return real_path(Path(path).parent_path()) == real_path(folder(Scheme::scripts)) ||
           path == m_interpreter;
  }
  return Path(base_name(path)) == "pyvenv.cfg"
             ? real_path(Path(path).parent_path()) == real_path(m_root) ||
                   real_path(Path(path).parent_path()) == real_path(folder(Scheme::scripts))
             : is_within(path, m_work);
}

bool is_interpreter_or_activator(std::string_view filename) {
  static const std::set<std::string_view> names{"activate",      "activate.bat", "activate.csh",
                                                "activate.fish", "activate.nu",  "activate.ps1",
                                                "pypy",          "pypy3",        "deactivate.bat",
                                                "python",        "pythonw",      "\U0001d70bthon"};
  const std::string file = lower(filename);
  std::string_view name = file;
  name.remove_suffix(name.ends_with(program_suffix) ? std::string_view(program_suffix).size() : 0);
  if (names.contains(name)) {
    return true;
  }
  name.remove_suffix(name.ends_with('t') ? 1 : 0);
  return (consume(name, "python") || consume(name, "pypy")) && NumericVersion::try_parse(name);
}

std::string spare_name(const Digest& sha256) {
  return std::string(spare_prefix) + sha256.short_hex();
}

std::string dist_info_of(const Manifest& manifest) {
  for (const auto& file : manifest.files) {
    if (const auto [folder, name] = cut(file.path, "/");
        folder.ends_with(".dist-info") && name == "METADATA") {
      return std::string(folder);
    }
  }
  fail(ErrorKind::integrity, "a wheel's manifest lists no METADATA");
}

std::string read_wheel_info(const Unpacked& wheel, std::string_view name) {
  const Path path = wheel.folder / dist_info_of(wheel.manifest) / name;
  return is_file(path) ? read_file(path, limits::metadata_file) : std::string();
}

void expect_identity(const Metadata& metadata, const Build& listed) {
  if (metadata.name != listed.name ||
      metadata.version.without_local() != listed.version.without_local()) {
    fail(ErrorKind::integrity, "it is listed as {}, but holds {} {}", listed.title(), metadata.name,
         metadata.version.str());
  }
}

std::string launcher_for(const EntryPoint& point, const std::string& interpreter) {
  const std::string source = fmt::format(
      "import sys\n\nfrom {} import {}\n\nif __name__ == \"__main__\":\n    sys.exit({}())\n",
      point.module, cut(point.attribute, ".").first, point.attribute);
  return program_for(source, interpreter, point.is_gui);
}

std::string direct_url_json(const Candidate& candidate) {
  const IndexFile& file = candidate.file;
  if (candidate.source) {
    return candidate.source->to_json(file.sha256.value()).dump();
  }
  const Json hashes = Json::object({{"sha256", file.sha256->hex()}});
  return Json::object(
             {{"url", file.url.recorded()}, {"archive_info", Json::object({{"hashes", hashes}})}})
      .dump();
}

bool is_installers_own(std::string_view target, const Path& dist_info) {
  static const std::set<std::string_view> names{"INSTALLER",  "RECORD",     "RECORD.jws",
                                                "RECORD.p7s", "REQUESTED",  "direct_url.json",
                                                receipt_name, manifest_name};
  return (names.contains(base_name(target)) || base_name(target).starts_with(spare_prefix)) &&
         Path(target).parent_path() == dist_info;
}

std::vector<Path> bytecode_of(const Strings& files) {
  std::map<Path, std::set<std::string, std::less<>>> stems;
  for (const Path file : files) {
    if (file.extension() == ".py") {
      stems[file.parent_path()].insert(file.stem().string());
    }
  }
  std::vector<Path> found;
  for (const auto& [folder, names] : stems) {
    // Python 2 writes it beside the source.
    for (const auto& place : {folder / "__pycache__", folder}) {
      for (const auto& path : list_folder(place)) {
        if ((path.extension() == ".pyc" || path.extension() == ".pyo") &&
            names.contains(cut(path.filename().string(), ".").first)) {
          found.push_back(path);
        }
      }
    }
  }
  return found;
}

void remove_bytecode_of(const Strings& files) {
  for (const Path& bytecode : bytecode_of(files)) {
    discard(bytecode);
    if (bytecode.parent_path().filename() == "__pycache__") {
      remove_if_empty(bytecode.parent_path());
    }
  }
}

void remove_empty_folders(const Path& folder) {
  if (stamp_of(folder).value_or(FileStamp()).directory) {
    std::ranges::for_each(list_folder(folder), remove_empty_folders);
    remove_if_empty(folder);
  }
}

Strings modules_of(const Strings& paths, const std::string& project) {
  std::set<std::string> all = to_set(mapped(paths, module_of));
  all.erase("");
  // The outermost modules: `google.protobuf`, where `google` is only a namespace.
  Strings modules;
  for (const auto& name : all) {
    if (modules.empty() || !name.starts_with(modules.back() + ".")) {
      modules.push_back(name);
    }
  }
  if (const auto own = std::ranges::find(modules, project, normal_name); own != modules.end()) {
    return {*own};
  }
  const std::set<std::string_view> strays{"benchmarks", "build",    "conftest", "doc",
                                          "docs",       "examples", "scripts",  "setup",
                                          "test",       "testing",  "tests",    "tools"};
  std::erase_if(modules, [&](const std::string& name) {
    return strays.contains(cut(name, ".").first) || name.ends_with("__main__");
  });
  const auto is_private = [](const std::string& name) {
    return name.starts_with('_') || tfget::contains(name, "._");
  };
  if (!std::ranges::all_of(modules, is_private)) {
    std::erase_if(modules, is_private);
  }
  constexpr std::size_t most = 8;
  modules.resize(std::min(modules.size(), most));
  return modules;
}

Path interpreter_folder(const Path& environment) {
  return environment / "lib/tfget-python";
}

}  // namespace tfget::inline env
