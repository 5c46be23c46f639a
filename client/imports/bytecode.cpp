#include "client/imports/bytecode.hpp"

#include <algorithm>
#include <mutex>

#include "embedded/check_bytecode_py.hpp"
#include "schema/base/files.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline imports {
namespace {

constexpr int seconds_for_a_batch = 1800;

bool is_named_for(std::string_view ending, const NumericVersion& version) {
  const std::string digits = fmt::format("{}{}", version[0], version[1]);
  const auto [tag, rest] = cut(ending, ".");
  return tag.ends_with(digits) && (rest == "pyc" || rest == "opt-1.pyc" || rest == "opt-2.pyc");
}

std::vector<Path> cache_folders_of(const Path& folder, const NumericVersion& version) {
  if (version[0] == 2) {
    return {folder};
  }
  std::vector<Path> folders{folder / "__pycache__"};
  if (const std::string prefix = environment_value("PYTHONPYCACHEPREFIX"); !prefix.empty()) {
    folders.push_back(normal_path(prefix) / cut(folder.string(), "/").second);
  }
  return folders;
}

using CachedSources = std::vector<const CachedSource*>;

/// Those that differ.
CachedSources check_batch(const CachedSources& batch, Command command) {
  const TempDir folder;
  std::string list;
  for (const CachedSource* file : batch) {
    list.append(file->source.string()).append(1, '\0').append(file->bytecode.string()) += '\0';
  }
  write_file(folder.path() / "list", list, FileMode::plain, Durability::casual);
  command.arguments.insert(command.arguments.end(),
                           {"-c", std::string(embedded::check_bytecode_py), "list", ""});
  command.folder = folder.path();
  command.time_limit_seconds = seconds_for_a_batch;
  CachedSources found;
  for (std::size_t next = 0; next < batch.size();) {
    command.arguments.back() = std::to_string(next);
    const ProcessResult result = run_process(command);
    const Strings answers = words(result.output);
    for (const std::string& answer : answers) {
      if (answer.ends_with('!')) {
        found.push_back(batch.at(parse_uint(cut(answer, "!").first).value()));
      }
    }
    next += answers.size();
    // A file that crashes Python as it is read would do so on import too.
    if (!result.signal.empty() && !result.timed_out && !answers.empty()) {
      found.push_back(batch.at(next - 1));
    } else if (!result.succeeded() || next != batch.size()) {
      throw Error(
          ErrorKind::failure,
          fmt::format("cannot check bytecode: {} {}", command.arguments.front(), result.ending()),
          "", result.last_lines(3));
    }
  }
  return found;
}

/// Python 2 compiles as it was started, and has one name for the bytecode of -O and of -OO.
CachedSources check_optimised(CachedSources batch, Command command) {
  for (int level = 1; level <= 2 && !batch.empty(); ++level) {
    command.arguments.emplace_back("-O");
    batch = check_batch(batch, command);
  }
  return batch;
}

}  // namespace

std::vector<CachedSource> bytecode_for(const Strings& sources, const NumericVersion& version) {
  std::map<Path, std::set<std::string, std::less<>>> stems;
  for (const Path source : sources) {
    if (source.extension() == ".py") {
      stems[source.parent_path()].insert(source.stem());
    }
  }
  std::vector<CachedSource> files;
  for (const auto& [folder, names] : stems) {
    for (const Path& place : cache_folders_of(folder, version)) {
      for (const std::string& name : names_in(place)) {
        const auto [stem, ending] = cut(name, ".");
        if (names.contains(stem) && is_file(place / name) &&
            (version[0] == 2 ? ending == "pyc" || ending == "pyo"
                             : is_named_for(ending, version))) {
          files.push_back({folder / fmt::format("{}.py", stem), place / name});
        }
      }
    }
  }
  return files;
}

std::set<std::size_t> find_false_bytecode(const std::vector<CachedSource>& files,
                                          const Command& python) {
  constexpr std::size_t worth_a_process = 50;
  const std::size_t shares = std::min(worker_count(), 1 + files.size() / worth_a_process);
  std::vector<CachedSources> batches(shares + 1);
  for (std::size_t index = 0; index < files.size(); ++index) {
    batches[files[index].bytecode.extension() == ".pyo" ? shares : index % shares].push_back(
        &files[index]);
  }
  std::erase_if(batches, [](const auto& batch) { return batch.empty(); });
  std::mutex mutex;
  std::set<std::size_t> found;
  parallel_for(batches.size(), [&](std::size_t number) {
    const CachedSources& batch = batches[number];
    const auto differing = batch.front()->bytecode.extension() == ".pyo"
                               ? check_optimised(batch, python)
                               : check_batch(batch, python);
    for (const CachedSource* file : differing) {
      const std::scoped_lock lock(mutex);
      found.insert(static_cast<std::size_t>(file - files.data()));
    }
  });
  return found;
}

Damage false_bytecode(const CachedSource& file) {
  return {file.bytecode,
          fmt::format("is bytecode that Python would load, and {} does not compile to it",
                      file.source.filename().string()),
          Damage::Kind::bytecode};
}

}  // namespace tfget::inline imports
