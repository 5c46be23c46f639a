#include "client/env/claims.hpp"

#include <algorithm>

#include "client/env/modules.hpp"
#include "client/env/name_lists.hpp"
#include "schema/archive/folders.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline env {
namespace {

struct Claim {
  Holder holder;
  std::optional<Digest> sha256;
  /// Its place among the wheels; nothing if it is installed.
  std::optional<std::size_t> wheel;
  /// Whether it is, or can be, the file at the path.
  bool is_on_system = true;
};

Claim claim_of(const WheelFile& file, const WheelFiles& wheel, std::size_t place,
               const Layout& layout) {
  Claim claim{{&wheel.package, std::nullopt, file.is_launcher}, file.expected.sha256, place};
  if (is_judged_by_text(file.target, file.expected.size, layout)) {
    claim.holder.text = file.bytes();
  }
  return claim;
}

/// The paths that cannot be settled, for the first two packages that have any.
class Conflicts {
 public:
  void add(const Metadata& incoming, const Metadata& other, std::string path) {
    if (m_incoming == nullptr) {
      m_incoming = &incoming;
      m_other = &other;
    }
    if ((m_incoming == &incoming && m_other == &other) ||
        (m_incoming == &other && m_other == &incoming)) {
      m_paths.push_back(std::move(path));
    }
  }

  void refuse_any(std::string_view what) {
    if (m_paths.empty()) {
      return;
    }
    std::ranges::sort(m_paths);
    throw PathConflict(
        Error(ErrorKind::usage,
              fmt::format("{} and {} cannot share an environment: each has its own version of {}",
                          m_incoming->title(), m_other->title(), count_of(m_paths.size(), what)),
              "", first_lines(m_paths, 5)),
        m_incoming->name, m_other->name);
  }

 private:
  const Metadata* m_incoming = nullptr;
  const Metadata* m_other = nullptr;
  Strings m_paths;
};

/// The first claim that is at hand, and that no other must prevail over.
const Claim* winner_among(const std::vector<Claim>& claims, const std::string& path,
                          const Layout& layout, Conflicts& conflicts) {
  std::set<const Claim*> beaten;
  for (const Claim& second : claims) {
    for (const Claim& first : std::span(claims.data(), &second)) {
      const Serves serves = !second.wheel || first.sha256 == second.sha256
                                ? Serves::either
                                : judge_overlap(path, first.holder, second.holder, layout);
      if (serves == Serves::neither) {
        conflicts.add(*second.holder.package, *first.holder.package, path);
      } else if (serves != Serves::either && first.is_on_system) {
        beaten.insert(serves == Serves::first ? &second : &first);
      }
    }
  }
  const auto found = std::ranges::find_if(
      claims, [&](const Claim& claim) { return claim.is_on_system && !beaten.contains(&claim); });
  return found != claims.end() ? &*found : &claims.back();
}

void award(const std::string& path, const std::vector<Claim>& claims, const Claim& winner,
           Settlement& settlement) {
  for (const Claim& claim : claims) {
    if (&claim == &winner) {
      continue;
    }
    if (!claim.wheel) {
      if (winner.wheel && claim.is_on_system) {
        settlement.overridden.insert(path);
      }
      continue;
    }
    settlement.left_out[*claim.wheel].insert(path);
    if (claim.sha256 != winner.sha256 && claim.holder.declares_script) {
      settlement.notes.push_back(fmt::format(
          "{} and {} both declare the script {}; it runs {}'s", claim.holder.package->name,
          winner.holder.package->name, base_name(path), winner.holder.package->name));
    } else if (claim.sha256 != winner.sha256) {
      settlement.yielded[*claim.wheel].insert(claim.sha256.value());
    }
  }
}

/// By module, the form in which each package has it.
class ModuleTable {
 public:
  void add(std::string_view inside, const Metadata& package, bool is_incoming) {
    const auto module = inside.empty() ? std::nullopt : module_file(base_name(inside));
    if (!module || !record_holding(inside).empty()) {
      return;
    }
    const std::string_view folder = folder_holding(inside);
    if (module->name == "__init__") {
      note(folder, ModuleForm::package, package, is_incoming);
    } else {
      note(inside.substr(0, inside.size() - base_name(inside).size() + module->name.size()),
           module->form, package, is_incoming);
    }
    for (std::string_view above = folder;
         !above.empty() && note(above, ModuleForm::namespace_folder, package, is_incoming);) {
      above = folder_holding(above);
    }
  }

  /// `initialiser_of` gives the text of a package's __init__.py.
  void find_hidden(Conflicts& conflicts,
                   const std::function<std::string(std::string_view)>& initialiser_of) const {
    for (const auto& [module, entries] : m_entries) {
      for (const Entry& winner : entries) {
        for (const Entry& loser : entries) {
          const bool joins_it =
              winner.form == ModuleForm::package && loser.form == ModuleForm::namespace_folder;
          if (winner.form > loser.form && !joins_it && (winner.is_incoming || loser.is_incoming) &&
              !may_shadow(module, winner.package->name, loser.package->name) &&
              (loser.form != ModuleForm::source ||
               !hands_over_to_module(initialiser_of(module), module))) {
            conflicts.add(*(winner.is_incoming ? winner : loser).package,
                          *(winner.is_incoming ? loser : winner).package,
                          replace_all(module, "/", "."));
          }
        }
      }
    }
  }

 private:
  struct Entry {
    const Metadata* package;
    ModuleForm form;
    bool is_incoming;
  };

  /// Returns whether it is new for the package.
  bool note(std::string_view module, ModuleForm form, const Metadata& package, bool is_incoming) {
    std::vector<Entry>& entries = m_entries[module];
    if (Entry* own = find_by(entries, &package, &Entry::package)) {
      own->form = std::max(own->form, form);
      return form == ModuleForm::namespace_folder && own->form == ModuleForm::package;
    }
    entries.push_back({&package, form, is_incoming});
    return true;
  }

  std::unordered_map<std::string_view, std::vector<Entry>> m_entries;
};

void refuse_hidden_modules(const std::vector<WheelFiles>& wheels, const Owners& staying,
                           const Layout& layout) {
  ModuleTable table;
  for (const auto& [path, holdings] : staying.all()) {
    for (const Holding& holding : holdings) {
      table.add(inside_site(path, layout), holding.package->metadata, false);
    }
  }
  for (const WheelFiles& wheel : wheels) {
    for (const WheelFile& file : wheel.files) {
      table.add(inside_site(file.target, layout), wheel.package, true);
    }
  }
  Conflicts conflicts;
  table.find_hidden(conflicts, [&](std::string_view module) {
    const Path path = layout.folder(Scheme::purelib) / module / "__init__.py";
    for (const WheelFiles& wheel : wheels) {
      if (const WheelFile* file = find_by(wheel.files, path.string(), &WheelFile::target)) {
        return file->expected.size <= limits::text_file ? file->bytes() : "";
      }
    }
    return source_at(path);
  });
  conflicts.refuse_any("module");
}

/// Files can be in each other's way only if they have this in common: their top-level module, or
/// outside site-packages their path.
std::string territory_of(std::string_view target, const Layout& layout) {
  const std::string_view inside = inside_site(target, layout);
  return lower(inside.empty() ? target : inside.substr(0, inside.find_first_of("/.")));
}

/// Each wheel, with only its files in a territory where another package has some too.
std::vector<WheelFiles> files_in_shared_places(const std::vector<WheelLister>& listers,
                                               const Owners& staying, const Layout& layout) {
  constexpr std::size_t installed = SIZE_MAX;
  std::unordered_map<std::string, std::set<std::size_t>> holders;
  for (const auto& [path, holdings] : staying.all()) {
    holders[territory_of(path, layout)].insert(installed);
  }
  for (std::size_t place = 0; place < listers.size(); ++place) {
    for (const WheelFiles wheel = listers[place](); const WheelFile& file : wheel.files) {
      holders[territory_of(file.target, layout)].insert(place);
    }
  }
  std::erase_if(holders, [](const auto& territory) { return territory.second.size() == 1; });
  std::set<std::size_t> sharing;
  for (const auto& [territory, places] : holders) {
    sharing.insert(places.begin(), places.end());
  }
  sharing.erase(installed);
  std::vector<WheelFiles> wheels(listers.size());
  for (const std::size_t place : sharing) {
    wheels[place] = listers[place]();
    std::erase_if(wheels[place].files, [&](const WheelFile& file) {
      return !holders.contains(territory_of(file.target, layout));
    });
    wheels[place].files.shrink_to_fit();
  }
  return wheels;
}

}  // namespace

Settlement settle_claims(const std::vector<WheelLister>& listers, const Owners& staying,
                         const Layout& layout) {
  const std::vector<WheelFiles> wheels = files_in_shared_places(listers, staying, layout);
  PathMap<std::string_view, std::size_t> counts;
  for (const WheelFiles& wheel : wheels) {
    for (const WheelFile& file : wheel.files) {
      ++counts[file.target];
    }
  }
  std::map<Path, std::vector<Claim>> contested;
  for (std::size_t place = 0; place < wheels.size(); ++place) {
    for (const WheelFile& file : wheels[place].files) {
      if (counts[file.target] == 1 && staying.of(file.target).empty()) {
        continue;
      }
      const auto [entry, is_new] = contested.try_emplace(file.target);
      const auto present = is_new ? digest_at(file.target) : std::nullopt;
      for (const Holding& holding : is_new ? staying.of(file.target) : std::span<const Holding>()) {
        entry->second.push_back({holder_of(holding, file.target, layout),
                                 holding.sha256 ? holding.sha256 : present, std::nullopt,
                                 present && holding.vouches_for(*present)});
      }
      entry->second.push_back(claim_of(file, wheels[place], place, layout));
    }
  }

  Settlement settlement;
  settlement.left_out.resize(wheels.size());
  settlement.yielded.resize(wheels.size());
  Conflicts conflicts;
  for (const auto& [path, claims] : contested) {
    award(path, claims, *winner_among(claims, path, layout, conflicts), settlement);
  }
  conflicts.refuse_any("file");
  refuse_hidden_modules(wheels, staying, layout);
  return settlement;
}

}  // namespace tfget::inline env
