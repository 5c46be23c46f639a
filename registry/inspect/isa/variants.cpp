#include "registry/inspect/isa/variants.hpp"

#include <bit>
#include <map>

#include "registry/inspect/isa/cpu_names.hpp"

namespace tfget::inline inspect {
namespace {

/// Orders needs from the least demanding.
std::pair<int, int> demand(Sets sets) {
  return {isa_width(names_of(sets)), std::popcount(sets)};
}

}  // namespace

ModuleSet::ModuleSet(std::vector<const Module*> modules)
    : m_modules(std::move(modules)), m_links(m_modules.size()), m_linked_by(m_modules.size()) {
  constexpr std::size_t most_namesakes = 16;
  std::map<std::string, Indices> by_name;
  for (std::size_t index = 0; index < m_modules.size(); ++index) {
    const Module& module = *m_modules[index];
    const std::string file = module.path.substr(module.path.rfind('/') + 1);
    for (const auto& name : std::set{lower(file), lower(module.binary.soname)}) {
      if (!name.empty() && by_name[name].size() < most_namesakes) {
        by_name[name].push_back(index);
      }
    }
  }
  for (std::size_t index = 0; index < m_modules.size(); ++index) {
    for (const auto& name : m_modules[index]->binary.needed) {
      if (const auto found = by_name.find(lower(name)); found != by_name.end()) {
        m_links[index].push_back(found->second);
        for (const std::size_t library : found->second) {
          m_linked_by[library].push_back(index);
        }
      }
    }
  }
}

std::vector<std::size_t> ModuleSet::libraries(std::size_t index) const {
  Indices found;
  for (const Indices& namesakes : m_links[index]) {
    found.insert(found.end(), namesakes.begin(), namesakes.end());
  }
  return found;
}

std::vector<bool> ModuleSet::loaded_with(std::size_t root, const std::vector<Sets>& needs) const {
  std::vector<bool> loaded(m_modules.size());
  for (Indices pending{root}; !pending.empty();) {
    const std::size_t index = pending.back();
    pending.pop_back();
    if (!loaded[index]) {
      loaded[index] = true;
      for (const Indices& namesakes : m_links[index]) {
        pending.push_back(
            std::ranges::min(namesakes, {}, [&](std::size_t each) { return demand(needs[each]); }));
      }
    }
  }
  return loaded;
}

/// The libraries that no other brings in. Programs beside such libraries are tools and tests that
/// most users never run, so they count only when they are all there is.
ModuleSet::Indices ModuleSet::roots() const {
  const auto is_library = [&](std::size_t index) { return m_modules[index]->binary.is_library; };
  const auto links = [&](std::size_t from, std::size_t to) {
    return std::ranges::find(m_linked_by[to], from) != m_linked_by[to].end();
  };
  Indices libraries;
  Indices programs;
  bool stands_alone = false;
  for (std::size_t index = 0; index < m_modules.size(); ++index) {
    if (!is_library(index)) {
      programs.push_back(index);
    } else if (std::ranges::none_of(m_linked_by[index], [&](std::size_t user) {
                 return is_library(user) && !links(index, user);
               })) {
      libraries.push_back(index);
      stands_alone |= m_linked_by[index].empty();
    }
  }
  if (!stands_alone) {
    libraries.insert(libraries.end(), programs.begin(), programs.end());
  }
  return libraries;
}

std::vector<bool> ModuleSet::required(const std::vector<Sets>& needs) const {
  const std::size_t count = m_modules.size();
  std::vector<VariantName> names;
  std::map<std::string, Indices> families;
  for (std::size_t index = 0; index < count; ++index) {
    names.push_back(VariantName::parse(m_modules[index]->path));
    families[names.back().stem].push_back(index);
  }
  const auto total_demand = [&](std::size_t root) {
    const std::vector<bool> loaded = loaded_with(root, needs);
    Sets sets = 0;
    for (std::size_t index = 0; index < count; ++index) {
      sets |= loaded[index] ? needs[index] : 0;
    }
    return demand(sets);
  };
  std::vector<bool> required(count);
  std::set<std::string> settled;
  for (const std::size_t root : roots()) {
    const Indices& family = families[names[root].stem];
    if (!settled.insert(names[root].stem).second) {
      continue;
    }
    const std::vector<bool> loaded = loaded_with(std::ranges::min(family, {}, total_demand), needs);
    bool optional = false;
    for (std::size_t other = 0; other < count && family.size() == 1 && names[root].for_newer_cpu;
         ++other) {
      optional |=
          !loaded[other] && !names[other].for_newer_cpu && m_modules[other]->binary.is_library;
    }
    for (std::size_t index = 0; index < count && !optional; ++index) {
      required[index] = required[index] || loaded[index];
    }
  }
  return required;
}

}  // namespace tfget::inline inspect
