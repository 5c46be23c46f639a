#include "client/linker/linker.hpp"

#include <algorithm>

#include "registry/choose/flavour.hpp"
#include "registry/choose/provides.hpp"
#include "registry/inspect/library_facts.hpp"
#include "registry/inspect/package_needs.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"
#include "schema/diagnose/symbol.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline linker {
namespace {

/// These export what a binary may take from the system without saying from where.
constexpr std::array system_runtimes{"libc.so.6",      "libm.so.6",       "libdl.so.2",
                                     "librt.so.1",     "libpthread.so.0", "libutil.so.1",
                                     "libstdc++.so.6", "libgcc_s.so.1"};

bool is_runtime_of_system(const NativeFile& file) {
  return file.owner == nullptr && is_platform_library(file.library_names().back());
}

bool exports_name(const NativeFile& file, const std::string& symbol) {
  return file.exports() != nullptr && file.exports()->has(symbol);
}

/// Files that differ only in their digits, or after a dot, are built for different releases or
/// kinds of something, and the package loads one of them.
std::string common_name(const std::string& path) {
  const std::string_view file = base_name(path);
  std::string name = path.substr(0, path.size() - file.size() + cut(file, ".").first.size());
  std::erase_if(name, is_digit);
  return name;
}

/// Whether a file that `package` cannot do without links one of `supplier`'s.
bool leans_on(const Process& process, const NativePackage* supplier) {
  return std::ranges::any_of(process.roots, [&](const NativeFile* root) {
    return root->role <= Role::gpu &&
           std::ranges::any_of(process.links.at(root), [&](const Link& link) {
             return link.file != nullptr && link.file->owner == supplier;
           });
  });
}

/// Those that are not found, or cannot be read, apart from the system's runtimes.
Strings unseen_libraries(const std::vector<const NativeFile*>& scope, const Process& process) {
  Strings unseen;
  for (const NativeFile* each : scope) {
    for (const auto& [library, found] : process.links.at(each)) {
      if (!is_platform_library(library) && (found == nullptr || found->exports() == nullptr)) {
        add_once(unseen, library);
      }
    }
  }
  return unseen;
}

/// Another package's library may have any name, but those of a runtime or the system start as it
/// does.
bool may_be_in(const Strings& unseen, std::string_view symbol) {
  return std::ranges::any_of(unseen, [&](const std::string& library) {
    return is_of_another_package(library) ||
           LibraryName::parse(library).stem.starts_with(lower(symbol_stem(symbol).substr(0, 2)));
  });
}

std::string lacking_names(const Strings& names) {
  const std::string first = printable(explain_symbol(names.front()).readable).substr(0, 200);
  return names.size() == 1
             ? first
             : fmt::format("{} and {}", first, count_of(names.size() - 1, "more name"));
}

}  // namespace

/// The package that was imported first, and that other builds of which bring that library.
const NativePackage* Linker::expected_supplier(const std::string& library, const Process& process) {
  const Strings providers = provider_rule(library).packages;
  const std::string stem = LibraryName::parse(library).stem;
  for (const NativePackage* other : process.earlier) {
    const Process& before = m_loader.process_of(*other);
    const auto lacks_it_too = [&](const auto& entry) {
      return includes(entry.second, library, &Link::library);
    };
    if (before.roots.empty() || other->contents.files.empty() ||
        std::ranges::any_of(before.links, lacks_it_too)) {
      continue;
    }
    if (std::ranges::any_of(
            providers, [&](const std::string& name) { return m_files.package(name) == other; }) ||
        includes(before.loaded, stem,
                 [](const auto& entry) { return LibraryName::parse(entry.first).stem; })) {
      return other;
    }
  }
  return nullptr;
}

std::vector<Linker::Gap> Linker::missing_libraries(const NativeFile& file, const Process& process,
                                                   const NativePackage& package) {
  const Strings hooked = package.is_hooked ? runtime_needs(package.build) : Strings();
  std::vector<Gap> gaps;
  for (const auto& [library, found] : process.links.at(&file)) {
    if (found != nullptr) {
      // A library that defines no versions at all draws only a warning from the loader.
      const Strings& defined = found->binary.version_definitions;
      const Strings lacking =
          filtered(lookup(file.binary.version_needs, library).value_or(Strings()),
                   [&](const std::string& name) { return !includes(defined, name); });
      if (!lacking.empty() && !defined.empty()) {
        gaps.push_back({&file, library, found, lacking, found->owner});
      }
    } else if (!is_platform_library(library) && !is_musl_library(library) &&
               !includes(hooked, library) &&
               LibraryName::parse(library).group != LibraryGroup::driver) {
      gaps.push_back({&file, library, nullptr, {}, expected_supplier(library, process)});
    }
  }
  return gaps;
}

/// Python code may have loaded any of these for all to see.
bool Linker::is_found_elsewhere(const std::string& symbol, const Process& process,
                                const NativePackage& package) {
  const auto has_it = [&](const NativeFile* file) {
    return file != nullptr && exports_name(*file, symbol);
  };
  return std::ranges::any_of(std::views::keys(process.links), has_it) ||
         std::ranges::any_of(
             system_runtimes,
             [&](const char* name) { return has_it(m_files.of_this_machine(name)); }) ||
         std::ranges::any_of(m_loader.declared_by(package), [&](const NativePackage* other) {
           return is_passive(*other) && !is_carrier(other->build) &&
                  std::ranges::any_of(m_files.of(*other),
                                      [&](const NativeFile& file) { return has_it(&file); });
         });
}

std::vector<Linker::Gap> Linker::missing_symbols(const NativeFile& file, const Scope& scope,
                                                 const Process& process,
                                                 const NativePackage& package) {
  const Scope foreign = filtered(process.scope_of(file), [&](const NativeFile* each) {
    return each->owner != file.owner && !is_runtime_of_system(*each);
  });
  if (foreign.empty()) {
    return {};
  }
  const Strings unseen = unseen_libraries(scope, process);
  const bool is_all_seen =
      unseen.empty() && (file.binary.format == BinaryFormat::pe ||
                         m_files.of_this_machine(system_runtimes.front()) != nullptr);
  std::map<const NativeFile*, Gap> gaps;
  for (const Import& wanted : file.imports()) {
    const NativeFile* copy = lookup(process.loaded, wanted.library).value_or(nullptr);
    const auto has_it = [&](const NativeFile* each) { return exports_name(*each, wanted.name); };
    if (wanted.library.empty() ? symbol_stem(wanted.name).empty() || may_be_in(unseen, wanted.name)
                               : !includes(foreign, copy) || copy->exports() == nullptr) {
      continue;
    }
    if (copy != nullptr && file.binary.format == BinaryFormat::pe
            ? has_it(copy)
            : std::ranges::any_of(scope, has_it) ||
                  is_found_elsewhere(wanted.name, process, package)) {
      continue;
    }
    const auto kin = std::ranges::find_if(foreign, [&](const NativeFile* each) {
      return each->exports() != nullptr && each->exports()->has_like(wanted.name);
    });
    copy = copy != nullptr
               ? copy
               : (kin != foreign.end() ? *kin : (is_all_seen ? foreign.front() : nullptr));
    if (copy != nullptr) {
      // One gap serves all the libraries of a package.
      const NativeFile* key = copy->owner != nullptr ? &m_files.of(*copy->owner).front() : copy;
      gaps.try_emplace(key, Gap{&file, copy->library_names().back(), copy, {}, copy->owner})
          .first->second.names.push_back(wanted.name);
    }
  }
  return mapped(gaps, [](const auto& entry) { return entry.second; });
}

/// An extension whose main file suits its framework, and whose next does not, is still broken.
bool Linker::is_fatal(const Gap& gap, Role role, const Process& process) const {
  if (gap.names.empty()) {
    return role == Role::core || (role == Role::gpu && m_has_gpu && gap.supplier != nullptr);
  }
  return role <= Role::gpu ||
         (gap.supplier != nullptr && !is_passive(*gap.supplier) && leans_on(process, gap.supplier));
}

Mismatch Linker::describe(const Gap& gap, const NativePackage& package) {
  const Build& dependent = (gap.file->owner != nullptr ? *gap.file->owner : package).build;
  Mismatch mismatch{
      .package = package.build.name, .dependent = dependent.name, .library = gap.library};
  const std::string supplier = gap.supplier != nullptr ? gap.supplier->build.title() : "";
  if (gap.supplier != nullptr) {
    mismatch.need = other_than(gap.supplier->build, gap.names.empty() ? "" : gap.names.front());
  }
  const auto holders = m_files.holders_of(gap.library);
  if (gap.names.empty()) {
    mismatch.kind = Mismatch::Kind::library;
    mismatch.message =
        fmt::format("{} needs {}, which {}", gap.file->name, gap.library,
                    supplier.empty() ? "the loader will not find" : supplier + " does not bring");
    if (supplier.empty() && !holders.empty()) {
      mismatch.hint = fmt::format(
          "{} has it, but the loader does not look there, and nothing imports that package first",
          holders.front()->build.title());
    }
    const FlavourNeed cuda{{.cuda = dependent.cuda ? dependent.cuda : cuda_in_soname(gap.library)}};
    if (mismatch.need && mismatch.need->name == flavoured_framework() && cuda.flavour.cuda &&
        !cuda.is_met_by(gap.supplier->build)) {
      mismatch.need = {.flavour = cuda};
      mismatch.need->name = flavoured_framework();
    }
    return mismatch;
  }
  mismatch.message =
      fmt::format("{} needs {}, which {} does not have", gap.file->name, lacking_names(gap.names),
                  supplier.empty() ? gap.copy->name : supplier);
  // A framework may pass on names that are not its own.
  const SymbolMeaning symbol = explain_symbol(gap.names.front());
  mismatch.hint = supplier.empty() || contains(supplier, symbol.owner) ? symbol.meaning : "";
  for (const NativePackage* owner :
       m_files.search() ? m_files.owners_of(gap.copy->place) : decltype(holders)()) {
    if (owner != gap.supplier) {
      mismatch.overwriter = owner->build.name;
      mismatch.hint = fmt::format("{} installs {} too, and has overwritten it",
                                  owner->build.title(), gap.copy->name);
    }
  }
  if (gap.supplier == nullptr && m_files.search() &&
      includes(m_files.search()->variable, gap.copy->place.parent_path())) {
    mismatch.hint = fmt::format(
        "take {} out of LD_LIBRARY_PATH{}", printable(gap.copy->place.parent_path().string()),
        holders.empty() ? "" : ", where it hides the copy of " + holders.front()->build.title());
  }
  return mismatch;
}

std::vector<Mismatch> Linker::link_one(const NativePackage& package) {
  const Process& process = m_loader.process_of(package);
  const bool is_for_others = is_passive(package);
  std::map<const NativeFile*, std::vector<Gap>> by_file;
  std::vector<std::pair<const NativeFile*, std::vector<Gap>>> by_root;
  std::set<std::string> sound;
  for (const NativeFile* root : process.roots) {
    throw_if_interrupted();
    const Scope scope = process.scope_of(*root);
    std::vector<Gap>& gaps = by_root.emplace_back(root, std::vector<Gap>()).second;
    for (const NativeFile* file : scope) {
      if (process.inherited.contains(file) || is_runtime_of_system(*file) ||
          (is_for_others && m_seen.contains(file))) {
        continue;
      }
      if (const auto [entry, is_new] = by_file.try_emplace(file); is_new) {
        entry->second = missing_libraries(*file, process, package);
        extend(entry->second, missing_symbols(*file, scope, process, package));
      }
      extend(gaps, by_file[file]);
    }
    if (gaps.empty()) {
      sound.insert(common_name(root->name));
    }
  }
  std::map<std::pair<bool, std::string>, Mismatch> found;
  for (const auto& [root, gaps] : by_root) {
    const auto is_unexplained = [](const Gap& gap) {
      return gap.names.empty() && gap.supplier == nullptr;
    };
    // A back end for a library that is not here is not loaded, whatever else it lacks.
    if (sound.contains(common_name(root->name)) ||
        (root->role == Role::side && std::ranges::any_of(gaps, is_unexplained))) {
      continue;
    }
    for (const Gap& gap : gaps) {
      const bool fatal = is_fatal(gap, root->role, process);
      const std::pair key(!fatal, gap.supplier != nullptr ? gap.supplier->build.name : gap.library);
      const bool may_be_there =
          is_unexplained(gap) && (!m_files.search() || is_for_others || !fatal);
      if (!may_be_there && (gap.supplier == nullptr || gap.supplier != gap.file->owner) &&
          !found.contains(key)) {
        (found[key] = describe(gap, package)).is_fatal = fatal;
      }
    }
  }
  std::ranges::copy(std::views::keys(process.links), std::inserter(m_seen, m_seen.end()));
  std::erase_if(found, [&](const auto& entry) {
    return entry.first.first && found.contains({false, entry.first.second});
  });
  return mapped(found, [](const auto& entry) { return entry.second; });
}

/// A library that is only there for others is best judged as one of them loads it.
std::vector<Mismatch> Linker::link(std::vector<const NativePackage*> subjects) {
  std::ranges::stable_partition(subjects,
                                [](const NativePackage* each) { return !is_passive(*each); });
  std::vector<Mismatch> all;
  for (const NativePackage* package : subjects) {
    extend(all, link_one(*package));
  }
  return all;
}

}  // namespace tfget::inline linker
