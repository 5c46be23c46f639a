#include "client/env/venv.hpp"

#include <algorithm>
#include <array>

#include "client/env/layout.hpp"
#include "schema/base/files.hpp"
#include "schema/base/os.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline env {
namespace {

constexpr auto venv_folders = std::to_array({"bin", "include", "lib", "lib64", "Scripts"});

/// Goes by its name and kind, so that it holds for an environment that is only half made.
bool comes_with_venv(const Path& file, const FileStamp& stamp, const Path& root) {
  const Path inside = file.lexically_relative(root);
  const Path folder = inside.parent_path();
  const std::string name = inside.filename();
  if (is_within(file, interpreter_folder(root)) || name == base_hook_name) {
    return true;
  }
  if (folder == "bin" || folder == "Scripts") {
    // Pythons before 3.7 copy their DLLs on Windows.
    return is_interpreter_or_activator(name) ||
           (on_windows && (name.ends_with(".dll") || name.ends_with(".pyd")));
  }
  if (on_windows && name == "init.tcl" && folder.parent_path() == "Lib") {
    return true;  // They copy this too.
  }
  if (inside == ".gitignore") {
    return stamp.regular && stamp.size < limits::kib &&
           read_file(file, limits::kib).starts_with("# Created by venv");
  }
  const bool links_python2 = folder == "lib/python2.7" || inside == "include/python2.7" ||
                             (folder == "lib" && name.starts_with("libpython2"));
  return inside == "pyvenv.cfg" || (stamp.link && (inside == "lib64" || links_python2));
}

struct VenvContents {
  Strings own;
  Strings strangers;
};

VenvContents contents_of_venv(const Path& root, std::optional<std::int64_t> made_ns) {
  const auto is_work = [](const Path& folder) {
    return folder.filename().string().starts_with(work_folder);
  };
  VenvContents contents;
  Strings sources;
  std::set<Path> others;
  for (const Path& file : files_under(root, is_work)) {
    const FileStamp stamp = stamp_of(file).value_or(FileStamp());
    if (stamp.mtime_ns <= made_ns.value_or(stamp.mtime_ns) && comes_with_venv(file, stamp, root)) {
      contents.own.push_back(file);
    } else {
      others.insert(file);
    }
    sources.push_back(file);
  }
  for (const Path& bytecode : bytecode_of(sources)) {
    others.erase(bytecode);
  }
  for (const Path& file : others) {
    contents.strangers.push_back(file.lexically_relative(root));
  }
  for (const Path& entry : list_folder(root)) {
    if (is_folder(entry) && !is_work(entry) && list_folder(entry).empty() &&
        !includes(venv_folders, entry.filename())) {
      contents.strangers.push_back(entry.filename());
    }
  }
  return contents;
}

}  // namespace

void expect_room_for_venv(const Path& folder) {
  for (const Path& file : files_under(folder, [&](const Path& inner) {
         return inner.parent_path() == folder && !includes(venv_folders, inner.filename());
       })) {
    if (file.filename() != ".gitignore" &&
        comes_with_venv(file, stamp_of(file).value_or(FileStamp()), folder)) {
      fail(ErrorKind::failure, "cannot make an environment in {}: {} is in the way",
           folder.string(), file.string());
    }
  }
}

std::string base_hook_text(std::string_view site) {
  // The first line is for tools that read such files, and the second runs that directory's own.
  return fmt::format(
      "../../../{0}\nimport os, site, sys; site.addsitedir(os.path.join(sys.prefix, '{0}'))\n",
      (interpreter_folder({}) / site).string());
}

Strings strangers_in_venv(const Path& folder, std::optional<std::int64_t> made_ns) {
  return contents_of_venv(folder, made_ns).strangers;
}

void remove_venv(const Path& folder, std::optional<std::int64_t> made_ns) {
  const Strings own = contents_of_venv(folder, made_ns).own;
  remove_bytecode_of(own);
  std::ranges::for_each(own, discard);
  for (const char* name : venv_folders) {
    remove_empty_folders(folder / name);
  }
}

Python create_venv(const Path& folder, const Python& base) {
  if (base.paths.contains("base")) {
    return create_venv(folder, Python::query(base.paths.at("base")));
  }
  if (base.interpreter.version[0] == 2) {
    create_for_python2(folder, base);
  } else {
    // From the real executable, so that the new environment does not lean on another one.
    Command command = base.command({"-I", "-m", "venv", "--without-pip", folder.string()});
    if (stamp_of(folder / ".gitignore") &&
        base.interpreter.version >= NumericVersion::parse("3.13")) {
      command.arguments.emplace_back("--without-scm-ignore-files");
    }
    if (base.is_virtual) {
      command.arguments.front() = real_path(base.interpreter.path).string();
    }
    if (const ProcessResult result = run_process(command); !result.succeeded()) {
      throw Error(ErrorKind::failure,
                  fmt::format("cannot make an environment in {}: {} {}", folder.string(),
                              base.interpreter.path, result.ending()),
                  "", result.last_lines(5));
    }
  }
  Python python = Python::query(interpreter_in(folder));
  if (real_path(python.prefix) != real_path(folder)) {
    fail(ErrorKind::failure, "{} does not recognise {} as its virtual environment",
         base.interpreter.path, folder.string());
  }
  return python;
}

}  // namespace tfget::inline env
