#include "client/env/search_path.hpp"

#include <algorithm>

#include "client/env/modules.hpp"
#include "schema/archive/zip.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline env {
namespace {

/// `setup.py develop` may put these two around the paths in easy-install.pth, to move them forward.
bool only_reorders_paths(std::string_view line) {
  return line == "import sys; sys.__plen = len(sys.path)" ||
         line ==
             "import sys; new = sys.path[sys.__plen:]; del sys.path[sys.__plen:]; p = "
             "getattr(sys, '__egginsert', 0); sys.path[p:p] = new; sys.__egginsert = p + len(new)";
}

/// Returns whether its folders go to the front.
bool read_path_file(PathFile& file) {
  std::string text = read_file(file.path, limits::text_file);
  // Some releases of Python end a line at any of these, and skip a byte-order mark.
  for (const char* separator : {"\xef\xbb\xbf", "\xc2\x85", "\xe2\x80\xa8", "\xe2\x80\xa9"}) {
    text = replace_all(text, separator, "\n");
  }
  bool goes_first = false;
  for (const std::string& line : words(text, "\r\n\v\f\x1c\x1d\x1e")) {
    if (only_reorders_paths(trim(line))) {
      goes_first = true;
    } else if (line.starts_with("import ") || line.starts_with("import\t")) {
      file.runs_code = true;
    } else if (!line.starts_with('#') && !trim(line).empty()) {
      file.folders.push_back(normal_path(file.path.parent_path() / trim(line)));
    }
  }
  return goes_first;
}

std::set<std::string> modules_in_zip(const Path& path) {
  std::set<std::string> modules;
  try {
    const File file = File::open(path);
    const Zip zip(file);
    for (const ZipEntry& entry : zip.entries()) {
      const Path member = entry.name;
      if (member.extension() == ".py" || member.extension() == ".pyc") {
        const Path directory = member.parent_path();
        modules.insert(member.stem() == "__init__" ? directory : directory / member.stem());
      }
    }
  } catch (const Error&) {
    throw_if_interrupted();  // Python passes over a file that is no zip, too.
  }
  return modules;
}

}  // namespace

SearchPath SearchPath::of(const Environment& environment) {
  const Layout& layout = environment.layout();
  SearchPath search{.sites = layout.package_folders()};
  std::set<Path> own;
  std::ranges::transform(search.sites, std::inserter(own, own.end()), real_path);
  for (const Path& folder : folders_in_list(environment_value("PYTHONPATH"))) {
    search.before.push_back(normal_path(folder));
  }
  if (const auto& paths = environment.python().paths;
      paths.contains("user") && environment_value("PYTHONNOUSERSITE").empty()) {
    search.sites.push_back(search.before.emplace_back(paths.at("user")));
  }
  for (const Path& site : search.sites) {
    for (const Path& path : list_folder(site)) {
      if (path.string().ends_with(".pth") && is_file(path)) {
        PathFile& file = search.path_files.emplace_back(PathFile{path});
        const bool goes_first = read_path_file(file) || !own.contains(real_path(site));
        extend(goes_first ? search.before : search.after, file.folders);
      }
    }
  }
  for (const Path& path : search.before) {
    if (is_file(path)) {
      search.archives[path] = modules_in_zip(path);
    }
  }
  for (std::vector<Path>* folders : {&search.before, &search.after}) {
    std::erase_if(*folders, [&](const Path& folder) {
      return !is_folder(folder) || own.contains(real_path(folder));
    });
  }
  return search;
}

std::vector<Path> directories_added_by(const Path& site) {
  PathFile all;
  for (const Path& path : list_readable(site)) {
    try {
      if (path.string().ends_with(".pth") && is_file(path)) {
        all.path = path;
        read_path_file(all);
      }
    } catch (const Error&) {
      throw_if_interrupted();  // Python passes over one that it cannot read, too.
    }
  }
  return all.folders;
}

std::vector<Path> files_for_module(const Path& folder, std::string_view name) {
  std::vector<Path> files;
  const auto add = [&](const Path& place, std::string_view wanted) {
    for (Path& path : list_readable(place)) {
      const std::string filename = path.filename();
      if (const auto module = module_file(filename);
          module && module->name == wanted && is_file(path)) {
        files.push_back(std::move(path));
      }
    }
  };
  add(folder / name, "__init__");
  add(folder, name);
  return files;
}

}  // namespace tfget::inline env
