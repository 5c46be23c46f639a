#pragma once

#include <vector>

#include "registry/inspect/isa/isa_needs.hpp"
#include "registry/inspect/isa/sets.hpp"

namespace tfget::inline inspect {

/// Which of an artifact's modules link which, and which are one module built for several CPUs.
class ModuleSet {
 public:
  explicit ModuleSet(std::vector<const Module*> modules);

  /// Those that link the module.
  const std::vector<std::size_t>& users(std::size_t index) const { return m_linked_by[index]; }
  /// Those that it links.
  std::vector<std::size_t> libraries(std::size_t index) const;
  /// Which are loaded on the least CPU that the artifact can run on, given what each one needs.
  std::vector<bool> required(const std::vector<Sets>& needs) const;

 private:
  using Indices = std::vector<std::size_t>;
  std::vector<bool> loaded_with(std::size_t root, const std::vector<Sets>& needs) const;
  Indices roots() const;

  std::vector<const Module*> m_modules;
  /// For each library that a module links, the modules of that name.
  std::vector<std::vector<Indices>> m_links;
  std::vector<Indices> m_linked_by;
};

}  // namespace tfget::inline inspect
