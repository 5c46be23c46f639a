#include "client/prefix/assemble.hpp"

#include <algorithm>
#include <span>

#include "client/env/library_set.hpp"
#include "client/env/name_lists.hpp"
#include "client/env/records.hpp"
#include "client/host/platform.hpp"
#include "client/prefix/build_files.hpp"
#include "client/prefix/loader.hpp"
#include "client/prefix/support.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline prefix {
namespace {

class Assembly {
 public:
  Assembly(Plan& plan, const Policy& policy, const LibraryPlace& place, const Prefix& prefix)
      : m_plan(&plan),
        m_policy(&policy),
        m_place(&place),
        m_prefix(&prefix),
        m_step(&library_step(plan)),
        m_build(&m_step->candidate->build),
        m_name(short_name_of(m_build->name)),
        m_libraries(libraries_of(*m_build, *m_step->candidate->unpacked)),
        m_library(incoming(*m_step, m_name)) {}

  std::vector<Incoming> run() && {
    files() = arrange_library(m_name, m_library.artifact->manifest, m_libraries, *m_place);
    m_library.placement.layout = m_place->layout;
    m_library.placement.entry =
        m_place->folder + (is_ordinary() ? std::string(base_name(main().path)) : m_place->file);
    note_sources(m_library);
    share_runtimes();
    m_support = linked_support(m_libraries, support_of(*m_plan));
    for (const Step& step : m_plan->steps) {
      if (&step != m_step) {
        add_runtime(step);
      }
    }
    link_borrowed();
    const Strings preloads = m_place->is_windows() ? Strings() : find_preloads();
    if (is_ordinary() && !m_place->is_windows()) {
      link_support();
    }
    if (is_ordinary()) {
      for (auto& [path, file] : build_files(*m_build, {linked(), preloads}, files(), *m_place)) {
        files()[path] = std::move(file);
      }
    }
    add_loader(preloads);
    add_notes();
    m_all.push_back(std::move(m_library));
    return std::move(m_all);
  }

 private:
  bool is_ordinary() const { return m_place->layout.empty(); }
  const SharedObject& main() const { return m_libraries.front(); }
  PlacedFiles& files() { return m_library.placement.files; }

  Incoming incoming(const Step& step, std::string key) const {
    Incoming package{std::move(key), receipt_for(step, *m_policy, current_time()),
                     step.candidate->unpacked};
    // So that `verify` can check the files on the machine that put them together.
    if (const Host& host = m_plan->env.hosts.front();
        host.os != own_os() || host.arch != own_arch()) {
      package.receipt.ignored.insert(Cause::platform);
    }
    return package;
  }

  void note_sources(const Incoming& package) {
    for (const auto& [path, file] : package.placement.files) {
      const Path end = Path(path).parent_path() / file.link;
      const auto linked_to = package.placement.files.find(end.string());
      const PlacedFile& real =
          linked_to != package.placement.files.end() ? linked_to->second : file;
      m_sources.emplace(path, real.from.empty() ? end : package.artifact->folder / real.from);
    }
  }

  /// Whether the prefix has a file there that will stay.
  bool lasts(const std::string& path) const {
    const auto keeps_it = [&](const PrefixPackage& package) {
      const bool stays = package.is_library()
                             ? package.key() != m_name
                             : m_library.placement.runtimes.contains(package.key());
      return stays && package.placement.files.contains(path);
    };
    return stamp_of(m_prefix->root() / path) &&
           (!m_prefix->has_placed(path) || std::ranges::any_of(m_prefix->packages(), keeps_it));
  }

  /// Planning counted on the runtimes of the other libraries here.
  void share_runtimes() {
    const auto serves = [&](const PrefixPackage* package) {
      return !package->is_library() &&
             std::ranges::any_of(package->placement.files, [&](const auto& file) {
               return std::ranges::any_of(m_build->libraries, [&](const LibraryNeed& need) {
                 return lower(file.first) == lower(m_place->folder + need.name);
               });
             });
    };
    for (const PrefixPackage& other : m_prefix->packages()) {
      if (other.key() != m_name && other.is_library() &&
          std::ranges::any_of(m_prefix->with_runtimes(other), serves)) {
        m_library.placement.runtimes.insert(other.placement.runtimes.begin(),
                                            other.placement.runtimes.end());
      }
    }
  }

  /// A support package may hold part of the library's own interface, which a linker must then find.
  void link_support() {
    for (const auto& [package, libraries] : m_support) {
      for (SharedObject library : libraries) {
        if (const std::string name = library.name(); is_part_of_interface(library)) {
          files().try_emplace(fmt::format("{}{}.so", m_place->folder, cut(name, ".so").first),
                              PlacedFile{.link = name});
          library.path = name;
          m_libraries.push_back(std::move(library));
        }
      }
    }
  }

  void add_runtime(const Step& step) {
    const Candidate& candidate = *step.candidate;
    const Digest identity = Digest::of(candidate.unpacked->sha256.hex() + m_place->folder);
    Incoming runtime =
        incoming(step, fmt::format("{}@{}", candidate.build.name, identity.short_hex()));
    if (!m_library.placement.runtimes.insert(runtime.key).second) {
      return;
    }
    const Manifest& manifest = candidate.unpacked->manifest;
    runtime.placement.files =
        candidate.build.kind == ArtifactKind::library
            ? arrange_support(candidate.build, manifest, m_support[candidate.id()], *m_place)
            : arrange_runtime(candidate.build, manifest, *m_place);
    // A toolkit may repeat what the library, another runtime or the prefix's owner has put there.
    const Provides& there = m_plan->env.provides;
    std::erase_if(runtime.placement.files, [&](const auto& file) {
      return m_sources.contains(file.first) ||
             (is_foreign_file(file.first) &&
              there.libraries.contains(std::string(base_name(file.first))));
    });
    note_sources(runtime);
    m_all.push_back(std::move(runtime));
  }

  bool is_foreign_file(const std::string& path) const {
    return stamp_of(m_prefix->root() / path) && !m_prefix->has_placed(path);
  }

  void link_borrowed() {
    std::map<std::string, std::string> links = m_step->borrowed;
    for (const LibraryFile& file : libraries_for(*m_build, {}, m_step->borrowed)) {
      links.emplace(file.path.filename().string(), file.path.string());
    }
    for (const auto& [name, target] : links) {
      const std::string path = m_place->folder + std::string(base_name(name));
      if (!is_foreign_file(path) && m_sources.emplace(path, target).second) {
        files()[path].link = target;
      }
    }
  }

  Strings find_preloads() const {
    Strings opens;
    for (const LibraryNeed& need : m_build->libraries) {
      if (need.use == LibraryUse::opened || need.use == LibraryUse::unstated) {
        opens.push_back(need.name);
      }
    }
    return preloads_for(main(), opens, [&](const std::string& name) {
      const std::string path = m_place->folder + name;
      const auto source = m_sources.find(path);
      const Path file = source != m_sources.end() ? source->second
                        : lasts(path)             ? m_prefix->root() / path
                                                  : Path();
      return base_name(name) == name && is_file(file) ? read_shared_object(file, name)
                                                      : std::nullopt;
    });
  }

  /// Part of an interface may be in a second library, as TF_NewStatus is in
  /// libtensorflow_framework.
  bool is_part_of_interface(const SharedObject& other) const {
    return LibraryName::parse(other.name()).stem.starts_with(m_name) &&
           includes(main().needed, other.name());
  }

  std::vector<SharedObject> linked() const {
    std::vector<SharedObject> chosen{main()};
    std::ranges::copy_if(std::span(m_libraries).subspan(1), std::back_inserter(chosen),
                         [&](const SharedObject& other) {
                           return is_part_of_interface(other) &&
                                  !includes(chosen, other.name(), &SharedObject::name);
                         });
    return chosen;
  }

  void add_loader(Strings needed) {
    if (needed.empty()) {
      return;
    }
    std::string& entry = m_library.placement.entry;
    if (is_ordinary()) {
      needed.push_back(main().name());
      entry = fmt::format("{}lib{}-loader.so", m_place->folder, m_name);
      m_plan->notes.push_back(
          fmt::format("{} does not look in its own directory for its libraries; the pkg-config and "
                      "CMake files handle that, and a program that uses dlopen must open {}",
                      main().name(), entry));
    } else {
      needed.push_back(fmt::format("lib{}-main.so", m_name));
      files()[m_place->folder + needed.back()] = files().at(entry);
    }
    const File model = File::open(m_library.artifact->folder / main().path);
    files()[entry] = {.content = loader_library(needed, model.read(0, loader_model_size))};
  }

  void add_notes() {
    Strings& notes = m_plan->notes;
    if (is_ordinary() && m_place->is_windows() && import_library_of(main(), files()).empty()) {
      notes.push_back(
          fmt::format("{} came with no import library: MinGW links it as it is, but Visual C++ "
                      "needs one made with `lib /def`",
                      main().name()));
    }
    if (is_ordinary() && m_prefix->root().string().find_first_of(":,;$") != std::string::npos &&
        !m_place->is_windows()) {
      notes.emplace_back(
          "a run path (RPATH) cannot contain any of : , ; $ so build programs against this prefix "
          "through a path without them, such as a link");
    }
    Strings elsewhere = runtime_needs(*m_build);
    std::erase_if(elsewhere, [&](const std::string& name) {
      return lasts(m_place->folder + name) ||
             std::ranges::any_of(m_sources, [&](const auto& source) {
               return lower(source.first) == lower(m_place->folder + name);
             });
    });
    if (!is_ordinary() && m_step->device == Device::gpu && !elsewhere.empty()) {
      notes.push_back(
          "these libraries were not installed with it, so the host must provide them: " +
          some_of(elsewhere));
    }
  }

  Plan* m_plan;
  const Policy* m_policy;
  const LibraryPlace* m_place;
  const Prefix* m_prefix;
  const Step* m_step;
  const Build* m_build;
  std::string m_name;
  std::vector<SharedObject> m_libraries;
  Incoming m_library;
  LinkedSupport m_support;
  std::vector<Incoming> m_all;
  /// Where each file that is coming can be read now, by its path from the prefix.
  std::map<std::string, Path> m_sources;
};

}  // namespace

const Step& library_step(const Plan& plan) {
  return *std::ranges::find_if(plan.steps, &Step::requested);
}

std::vector<Incoming> assemble(Plan& plan, const Policy& policy, const LibraryPlace& place,
                               const Prefix& prefix) {
  return Assembly(plan, policy, place, prefix).run();
}

}  // namespace tfget::inline prefix
