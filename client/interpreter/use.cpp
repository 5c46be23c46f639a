#include "client/interpreter/use.hpp"

#include <algorithm>

#include "client/cache/entry.hpp"
#include "client/conda/frameworks.hpp"
#include "client/env/venv.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline interpreter {
namespace {

constexpr std::string_view cache_folder_name = "interpreters";

Python started(const InstalledPython& placed) {
  try {
    return Python::query(placed.executable());
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::usage
        ? error.as(ErrorKind::failure).within(placed.parts().front().title())
        : error;
  }
}

/// Nothing if it is missing, unfinished or damaged.
std::optional<InstalledPython> whole_copy(const Path& folder) {
  try {
    auto placed = InstalledPython::open(folder);
    const auto is_whole = [&](const Installed& part) {
      std::size_t files = 0;
      return part.receipt && placed->damage_to(part, files).empty();
    };
    return placed && std::ranges::all_of(placed->parts(), is_whole) ? placed : std::nullopt;
  } catch (const Error&) {
    throw_if_interrupted();
    return std::nullopt;
  }
}

/// A copy that only plans and builds can do without a framework, which may be gigabytes.
ManagedPython without_frameworks(const ManagedPython& managed) {
  if (!holds_framework(managed.parts)) {
    return managed;
  }
  auto packages = mapped(managed.parts, [](const CandidatePtr& part) {
    const Json index = read_json(part->unpacked->folder / "info/index.json");
    return CondaPackage{.name = index.view()["name"].str(),
                        .depends = index.view()["depends"].strings(),
                        .file = part->file};
  });
  // Wheels are judged against the C++ library that it will load.
  extend(packages.front().depends, Strings{"libstdcxx", "libstdcxx-ng"});
  const std::vector<CondaPackage> needed = needed_by_python(packages);
  return {filtered(managed.parts, [&](const CandidatePtr& part) {
    return includes(needed, part->file.sha256,
                    [](const CondaPackage& package) { return package.file.sha256; });
  })};
}

void warn_of_missing_modules(const Python& python, Reporter& reporter) {
  const ProcessResult result = run_process(python.command({"-c", "import ctypes, ssl, zlib"}));
  if (!result.succeeded()) {
    reporter.warn(fmt::format("Python {} cannot load all of ctypes, ssl and zlib here: {}",
                              python.interpreter.version.str(), join(result.last_lines(1), "")));
  }
}

}  // namespace

CandidatePtr acquire_sound(const CandidatePtr& listed, Downloader& downloader) {
  const CandidatePtr part = downloader.acquire(listed);
  return has_its_contents(*part->unpacked) ? part : downloader.acquire(downloader.evicted(part));
}

Python create_venv_with(const Path& root, const ManagedPython& managed, LinkMode mode,
                        const std::vector<Receipt>& projects) {
  InstalledPython placed =
      InstalledPython::place(managed, interpreter_folder(root), mode, projects);
  Python python = create_venv(root, started(placed));
  placed.adopt(root);
  return python;
}

Python python_in_cache(ManagedPython& managed, Downloader& downloader, const Cache& cache,
                       Reporter& reporter) {
  managed.parts = downloader.acquire(managed.parts);
  Sha256 hash;
  for (const CandidatePtr& part : without_frameworks(managed).parts) {
    hash.update(part->file.sha256.value().bytes());
  }
  const Digest key = Digest::of(hash.finish().bytes());
  const Path folder = real_path(cache.folder(cache_folder_name)) / key.short_hex();
  const FileLock lock = cache.lock(key, reporter);
  if (const auto placed = whole_copy(folder)) {
    return started(*placed);
  }
  if (stamp_of(folder)) {
    discard(folder);
    for (CandidatePtr& part : managed.parts) {
      part = acquire_sound(part, downloader);
    }
  }
  Python python =
      started(InstalledPython::place(without_frameworks(managed), folder, LinkMode::hardlink));
  warn_of_missing_modules(python, reporter);
  return python;
}

std::vector<Python> pythons_in_cache(const Cache& cache) {
  std::vector<Python> pythons;
  for (const Path& folder : list_folder(real_path(cache.folder(cache_folder_name)))) {
    try {
      if (const auto placed = whole_copy(folder)) {
        pythons.push_back(started(*placed));
      }
    } catch (const Error&) {
      throw_if_interrupted();  // Otherwise it was fetched for another host, and does not run here.
    }
  }
  return pythons;
}

}  // namespace tfget::inline interpreter
