#include "client/host/python.hpp"

#include <algorithm>
#include <set>

#include "client/host/platform.hpp"
#include "embedded/describe_python_py.hpp"
#include "schema/base/files.hpp"
#include "schema/base/os.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline host {
namespace {

Path folder_from(const std::string& variable, const Path& fallback) {
  const std::string value = environment_value(variable);
  return value.empty() ? fallback : Path(value);
}

bool is_python_name(std::string_view name) {
  if (!consume_end(name, program_suffix)) {
    return false;
  }
  consume_end(name, "t");
  return consume(name, "python") && (name.empty() || NumericVersion::try_parse(name));
}

void add_installation(const Path& prefix, const char* origin, std::vector<PythonPlace>& places) {
  for (const std::string& name :
       on_windows ? Strings{"python.exe"} : Strings{"bin/python3", "bin/python"}) {
    if (is_file(prefix / name)) {
      places.push_back({prefix / name, origin});
      return;
    }
  }
}

std::vector<Path> conda_prefixes(std::vector<Path> roots) {
  const Path home = home_folder();
  roots.insert(roots.end(),
               {home / ".conda", folder_from("MAMBA_ROOT_PREFIX", home / "micromamba"),
                home / "miniconda3", home / "anaconda3", home / "miniforge3", home / "mambaforge"});
  if (const Path conda = environment_value("CONDA_EXE"); !conda.empty()) {
    roots.push_back(conda.parent_path().parent_path());
  }
  std::vector<Path> prefixes = roots;
  for (const auto& root : roots) {
    extend(prefixes, list_readable(root / "envs"));
  }
  if (const Path known = home / ".conda/environments.txt"; is_file(known)) {
    extend(prefixes, words(read_text(known), "\r\n"));
  }
  return prefixes;
}

std::vector<PythonPlace> places_to_look() {
  std::vector<PythonPlace> places;
  // A version manager's shims are slow, and mostly refuse to run; only the default one is asked.
  // On Windows, python3 is mostly the Store's offer to install one.
  for (const std::string& name : on_windows ? Strings{"python"} : Strings{"python3", "python"}) {
    if (const auto program = places.empty() ? find_program(name) : std::nullopt) {
      places.push_back({*program, "PATH"});
    }
  }
  for (const auto& folder : search_path()) {
    for (const auto& path :
         folder.filename() == "shims" ? std::vector<Path>() : list_readable(folder)) {
      if (is_python_name(path.filename().string()) && is_file(path)) {
        places.push_back({path, "PATH"});
      }
    }
  }
  const PythonHomes homes = python_homes();
  extend(places, homes.listed);
  for (const auto& prefix :
       list_readable(folder_from("PYENV_ROOT", homes.pyenv_versions.parent_path()) / "versions")) {
    add_installation(prefix, "pyenv", places);
  }
  // pyenv's shims on PATH show where it is, even under another user's home.
  for (const auto& folder : search_path()) {
    for (const auto& prefix : folder.filename() == "shims"
                                  ? list_readable(folder.parent_path() / "versions")
                                  : std::vector<Path>()) {
      add_installation(prefix, "pyenv", places);
    }
  }
  for (const auto& prefix : conda_prefixes(homes.conda_roots)) {
    add_installation(prefix, "conda", places);
  }
  for (const auto& prefix :
       list_readable(folder_from("UV_PYTHON_INSTALL_DIR", homes.uv_versions))) {
    add_installation(prefix, "uv", places);
  }
  std::set<Path> seen;
  std::erase_if(places, [&](const PythonPlace& place) {
    return !seen.insert(real_path(place.executable)).second;
  });
  return places;
}

Command isolated(const std::string& executable, const Strings& arguments) {
  Command command{.arguments = {executable, "-E", "-s", "-B"}};
  extend(command.arguments, arguments);
  return command;
}

/// Free-threaded builds, other implementations and pre-releases have the fewest wheels.
bool is_ordinary(const Python& python) {
  const std::string& abi = python.interpreter.abi;
  return abi.starts_with("cp") && !abi.ends_with('t') &&
         NumericVersion::try_parse(python.markers.at("python_full_version"));
}

Json description_by(const Path& executable) {
  Command command = isolated(normal_path(executable).string(),
                             {"-S", "-c", std::string(embedded::describe_python_py)});
  command.time_limit_seconds = 30;
  const ProcessResult result = run_process(command);
  const auto answer = cut(cut(result.output, "\ntfget-python ").second, "\n").first;
  if (answer.empty()) {
    throw Error(ErrorKind::usage,
                fmt::format("{} does not run as Python 2.7 or later: it {}", executable.string(),
                            result.ending()),
                "", result.last_lines(3));
  }
  return Json::parse(answer, executable.string() + "'s description of itself");
}

Json description_of(const Path& executable, const ProbeCache& probe_cache) {
  const Path settings = executable.parent_path().parent_path() / "pyvenv.cfg";
  if (!is_file(settings)) {
    return description_by(executable);
  }
  const std::string question =
      fmt::format("python\n{}\n{}", normal_path(executable).string(),
                  Digest::of(read_file(settings, limits::text_file)).hex());
  if (auto answer = probe_cache.recall(question)) {
    return std::move(*answer);
  }
  Json answer = description_by(executable);
  probe_cache.keep(question, answer,
                   {normal_path(executable), answer.view()["paths"]["stdlib"].str()});
  return answer;
}

}  // namespace

Python Python::query(const Path& executable, const ProbeCache& probe_cache) {
  const Json document = description_of(executable, probe_cache);
  const JsonView json = document.view();
  Python python{
      .interpreter = {Path(json["executable"].str()), json["version"].as<NumericVersion>(),
                      json["abi"].str(), static_cast<int>(json["bits"].integer())},
      .prefix = normal_path(json["prefix"].str()),
      .is_virtual = json["virtual"].boolean(),
      .externally_managed = json["externally_managed"].boolean()};
  python.markers.merge(json["markers"].table(&JsonView::str));
  for (const auto& [name, path] : json["paths"].members()) {
    python.paths[name] = normal_path(path.str());
  }
  for (const auto& path : json["bundled_wheels"].strings()) {
    python.bundled_wheels.emplace_back(path);
  }
  python.system_sites = mapped(json["system_sites"].strings(), normal_path);
  return python;
}

Python Python::installing_into(const Path& directory) const {
  Python python{.interpreter = interpreter,
                .markers = markers,
                .prefix = directory,
                .paths = paths,
                .bundled_wheels = bundled_wheels,
                .target_directory = directory};
  for (const char* name : {"purelib", "platlib", "data"}) {
    python.paths[name] = directory;
  }
  python.paths["scripts"] = directory / "bin";
  python.paths["include"] = directory / "include/python";
  python.paths.erase("user");
  return python;
}

Command Python::command(const Strings& arguments) const {
  return isolated(interpreter.path, arguments);
}

std::vector<Python> find_pythons() {
  const std::vector<PythonPlace> places = places_to_look();
  std::vector<std::optional<Python>> answers(places.size());
  parallel_for(places.size(), [&](std::size_t index) {
    try {
      answers[index] = Python::query(places[index].executable);
      answers[index]->interpreter.origin = places[index].origin;
    } catch (const Error&) {
      throw_if_interrupted();  // Otherwise it is a broken or ancient Python, which is no use.
    }
  });
  std::vector<Python> pythons;
  std::set<Path> seen;
  for (auto& answer : answers) {
    if (answer && seen.insert(real_path(answer->interpreter.path)).second) {
      pythons.push_back(std::move(*answer));
    }
  }
  const bool has_default = !pythons.empty() && answers.front() &&
                           pythons.front().interpreter.origin == "PATH" &&
                           pythons.front().interpreter.version[0] >= 3;
  // A conda environment is some project's, and goes when that project does.
  const auto rank = [](const Python& python) {
    const Interpreter& found = python.interpreter;
    return std::tuple(is_ordinary(python), found.version.major_minor(), found.origin != "conda",
                      found.version);
  };
  std::ranges::stable_sort(pythons.begin() + (has_default ? 1 : 0), pythons.end(), std::greater(),
                           rank);
  return pythons;
}

}  // namespace tfget::inline host
