#include "client/install/staging.hpp"

#include <algorithm>
#include <utility>

#include "client/install/scripts.hpp"
#include "schema/archive/record.hpp"
#include "schema/base/files.hpp"
#include "schema/base/os.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/system.hpp"

namespace tfget {
namespace {

WheelFile made_file(const Path& target, std::string content, bool executable,
                    const Layout& layout) {
  ManifestFile expected{target.lexically_relative(layout.root()).string(), executable,
                        content.size(), Digest::of(content)};
  return {target.string(), std::move(expected), {}, std::move(content)};
}

/// A wheel marks the scripts that want the environment's interpreter with "#!python".
WheelFile script_file(const Path& target, const ManifestFile& file, const Path& source,
                      const Layout& layout) {
  constexpr std::string_view mark = "#!python";
  if (file.size < mark.size() || file.size > limits::metadata_file ||
      File::open(source).read(0, mark.size()) != mark) {
    return {target.string(), file, source.string(), {}, true};
  }
  const std::string text = read_file(source, limits::metadata_file);
  return made_file(target, shebang_for(layout.interpreter()) + std::string(cut(text, "\n").second),
                   true, layout);
}

/// `site` is the folder that holds `info`.
std::string relative_to(const std::string& site, const std::string& path) {
  return path.starts_with(site) && path[site.size()] == '/'
             ? path.substr(site.size() + 1)
             : Path(path).lexically_relative(site).string();
}

void check_target(const std::string& target, const Path& info, const Layout& layout) {
  if (!layout.contains(target)) {
    fail(ErrorKind::usage, "it would write {}, which is outside the environment", target);
  }
  if (layout.is_reserved(target)) {
    fail(ErrorKind::usage, "it would replace {}, which belongs to the environment's interpreter",
         target);
  }
  const std::string_view folder = std::string_view(target).substr(0, target.rfind('/'));
  if (folder.ends_with(".dist-info") && Path(folder) != info &&
      real_path(Path(folder).parent_path()) == real_path(info.parent_path())) {
    fail(ErrorKind::usage, "it would write {}, among another package's records", target);
  }
}

std::string record_of(const std::map<std::string, WheelFile>& files, const Path& info,
                      bool with_receipt) {
  const auto relative = [site = info.parent_path().string()](const std::string& path) {
    return relative_to(site, path);
  };
  std::vector<RecordRow> rows;
  rows.reserve(files.size() + 2);
  for (const auto& [name, file] : files) {
    rows.push_back({relative(file.target), record_hash(file.expected.sha256),
                    std::to_string(file.expected.size)});
  }
  rows.push_back({relative((info / "RECORD").string())});
  if (with_receipt) {
    rows.push_back(
        {relative((info / receipt_name).string())});  // Without a hash, since `verify` updates it.
  }
  return format_record(rows);
}

WheelFiles files_of_wheel(const Unpacked& wheel, const std::string& project, const Layout& layout) {
  const bool pure = lower(first_header(parse_headers(read_wheel_info(wheel, "WHEEL")),
                                       "root-is-purelib")) == "true";
  const Path& site = layout.folder(pure ? Scheme::purelib : Scheme::platlib);
  WheelFiles result{site / dist_info_of(wheel.manifest)};
  const std::string folder = wheel.folder.string() + "/";
  for (const ManifestFile& file : wheel.manifest.files) {
    std::string target =
        layout.target_of(file.path, project, pure ? Scheme::purelib : Scheme::platlib);
    if (!is_installers_own(target, result.info)) {
      result.files.push_back(place_wheel_file(file.path, Scheme::purelib).scheme == Scheme::scripts
                                 ? script_file(target, file, wheel.folder / file.path, layout)
                                 : WheelFile{std::move(target), file, folder + file.path});
    }
  }
  for (const EntryPoint& point : parse_entry_points(read_wheel_info(wheel, "entry_points.txt"))) {
    check_file_names({point.name});
    result.files.push_back(made_file(layout.folder(Scheme::scripts) / (point.name + program_suffix),
                                     launcher_for(point, layout.interpreter()), true, layout));
  }
  return result;
}

/// A runtime gets the records of a package, so that every tool can list and remove it.
WheelFiles files_of_runtime(const Unpacked& runtime, const Build& build, const Layout& layout) {
  WheelFiles result{layout.folder(Scheme::purelib) / fmt::format("{}-{}.dist-info",
                                                                 replace_all(build.name, "-", "_"),
                                                                 build.version.str())};
  for (const ManifestFile& file : runtime.manifest.files) {
    result.files.push_back({(layout.runtime_folder(build.name) / file.path).string(), file,
                            (runtime.folder / file.path).string()});
  }
  result.files.push_back(
      made_file(result.info / "METADATA",
                fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\nLicense: {}\n",
                            build.name, build.version.str(), printable(build.licence)),
                false, layout));
  return result;
}

/// On Windows a link has the rights of the cached file, and those in a profile are its user's
/// alone.
bool would_shut_others_out(const std::string& from, const std::string& to) {
  static const Path profile = real_path(home_folder());
  return on_windows && is_within(from, profile) && !is_within(to, profile);
}

}  // namespace

WheelFiles files_to_install(const Unpacked& unpacked, const Build& build, const Layout& layout,
                            const Provenance& provenance) {
  WheelFiles result = build.kind == ArtifactKind::runtime
                          ? files_of_runtime(unpacked, build, layout)
                          : files_of_wheel(unpacked, build.name, layout);
  std::map<std::string, WheelFile> files;
  const auto add = [&](WheelFile file) {
    const std::string name = file.target;
    files.insert_or_assign(name, std::move(file));
  };
  for (WheelFile& file : std::exchange(result.files, {})) {
    add(std::move(file));
  }
  for (HookFile& hook : hook_files(build.name, unpacked.manifest, provenance.preload)) {
    add(made_file(layout.folder(Scheme::purelib) / hook.name, std::move(hook.text), false, layout));
  }
  add(made_file(result.info / "INSTALLER", "tfget\n", false, layout));
  if (provenance.requested) {
    add(made_file(result.info / "REQUESTED", "", false, layout));
  }
  if (!provenance.direct_url.empty()) {
    add(made_file(result.info / "direct_url.json", provenance.direct_url, false, layout));
  }
  if (provenance.with_receipt) {
    add(made_file(result.info / manifest_name, unpacked.manifest_text, false, layout));
  }
  add(made_file(result.info / "RECORD", record_of(files, result.info, provenance.with_receipt),
                false, layout));
  result.files.reserve(files.size());
  for (auto& [name, file] : files) {
    check_target(file.target, result.info, layout);
    result.files.push_back(std::move(file));
  }
  return result;
}

void Stager::remove(const std::vector<const Installed*>& packages) {
  if (packages.empty()) {
    return;
  }
  const Layout& layout = m_environment->layout();
  std::set<Path> doomed;
  for (const Installed* package : packages) {
    auto files = package->files();
    for (const auto& [path, file] :
         package->receipt ? package->expected_files(layout) : ExpectedFiles()) {
      (files ? *files : files.emplace()).emplace_back(path);
    }
    if (!files) {
      throw Error(ErrorKind::failure,
                  fmt::format("cannot remove {}: {} does not list its files", package->title(),
                              package->info.string()),
                  "remove it with the tool that installed it");
    }
    for (const std::string& path : *files) {
      if (!layout.contains(path) || layout.is_reserved(path)) {
        throw Error(
            ErrorKind::integrity,
            fmt::format("the RECORD of {} names {}, which is {}", package->title(), path,
                        layout.contains(path) ? "the interpreter's" : "outside the environment"),
            fmt::format("take that line out of {}", (package->info / "RECORD").string()));
      }
    }
    doomed.insert(files->begin(), files->end());
    for (const auto& path : list_folder(package->info)) {
      doomed.insert(path);
    }
  }
  for (const Installed& other : m_environment->installed()) {
    for (const auto& path : std::ranges::count(packages, &other) == 0
                                ? other.files().value_or(Strings())
                                : Strings()) {
      doomed.erase(path);
    }
  }
  for (const auto& path : doomed) {
    m_transaction->remove(path);
  }
  for (const auto& path : bytecode_of({doomed.begin(), doomed.end()})) {
    m_transaction->remove(path);
  }
}

void Stager::share(const std::string& from, const std::string& to) {
  // What fails for one file would fail for all, so each way is given up once.
  Sharing way = would_shut_others_out(from, to) ? Sharing::copy : m_sharing.load();
  if (way == Sharing::reflink &&
      !try_reflink(from, to, stamp_of(from).value().executable == true)) {
    m_sharing = way = Sharing::hard_link;
  }
  if (way == Sharing::hard_link && !try_hard_link(from, to)) {
    m_sharing = way = Sharing::copy;
  }
  if (way == Sharing::copy) {
    copy_contents(from, to,
                  stamp_of(from).value_or(FileStamp()).executable == true ? FileMode::executable
                                                                          : FileMode::plain);
  }
}

void Stager::add(std::span<const WheelFile> files) {
  // Calls on one folder take turns, so each thread has a stretch of its own.
  constexpr std::size_t stretch = 128;
  parallel_for((files.size() + stretch - 1) / stretch, [&](std::size_t number) {
    const auto rest = files.subspan(number * stretch);
    for (const WheelFile& file : rest.first(std::min(rest.size(), stretch))) {
      add_one(file);
    }
  });
}

void Stager::add_one(const WheelFile& file) {
  const std::string staged = m_transaction->stage(file.target);
  if (file.source.empty()) {
    File output =
        File::create(staged, file.expected.executable ? FileMode::executable : FileMode::plain);
    output.write(file.content);
    output.close();
  } else if (file.is_script) {
    copy_contents(file.source, staged,
                  FileMode::executable);  // Its mode may differ from the cached file's.
  } else {
    share(file.source, staged);
  }
}

void Stager::apply() {
  const Layout& layout = m_environment->layout();
  m_transaction->apply({layout.folder(Scheme::purelib), layout.folder(Scheme::platlib),
                        layout.folder(Scheme::scripts), layout.root() / "include"});
}

}  // namespace tfget
