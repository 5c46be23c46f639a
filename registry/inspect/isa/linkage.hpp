#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "registry/inspect/binary/elf.hpp"
#include "registry/inspect/isa/cpu_names.hpp"
#include "registry/inspect/isa/function.hpp"

namespace tfget::inline inspect {

/// What the loader puts in a slot.
struct Pointer {
  enum class Kind : std::uint8_t {
    address,
    resolver,  ///< Whatever the ifunc resolver at `value` returns.
    import,
    cpu_import,      ///< Something from outside whose name says that it tells of the CPU.
    feature_import,  ///< Windows' IsProcessorFeaturePresent, which is asked about much else too.
  };
  std::uint64_t slot = 0;
  std::uint64_t value = 0;
  std::uint32_t symbol = 0;
  Kind kind = Kind::address;
  bool fixed = false;  ///< It is in the loader's own table, which the program never writes.
};

struct Export {
  std::uint64_t address = 0;
  /// Its name says that it is for a newer CPU, and callers have others to choose from.
  bool variant = false;
  bool resolver = false;
};

/// How a module's code is entered and tied together: relocations, imports and exports.
class Linkage {
 public:
  /// `whole` keeps every pointer and export; otherwise only what start-up code needs.
  Linkage(const Code& code, bool whole);

  /// In order of slot. Their kinds and values are final only if the linkage is whole.
  const std::vector<Pointer>& pointers() const { return m_pointers; }
  std::optional<Pointer> pointer_at(std::uint64_t slot);
  const std::vector<Export>& exports() const { return m_exports; }
  /// What the loader calls, and a program's `main`.
  const std::vector<std::uint64_t>& initialisers() const { return m_initialisers; }
  /// What Python calls on import.
  const std::vector<std::uint64_t>& module_entries() const { return m_module_entries; }
  /// Whether it has an ifunc, or imports something that tells of the CPU.
  bool asks_cpu() const { return m_asks_cpu; }

  /// The function that a call is bound to, past any stub; nothing if it may vary or is outside.
  std::optional<std::uint64_t> callee(const Reference& call);
  /// A function's symbol, or else its address.
  std::string name_of(std::uint64_t address) const;

 private:
  void read_elf_symbols();
  void read_relocations(std::uint64_t table, std::uint64_t size, bool with_addends);
  void read_packed_relocations();
  void read_init_array();
  void read_pe();
  void read_constructor_list();
  void find_variants();
  void read_base_relocations();
  void add_export(std::string_view name, std::uint64_t address, bool resolver);
  void add_pointer(const Pointer& pointer);
  void bind(Pointer& pointer);
  std::uint64_t word_at(std::uint64_t address);

  const Code& m_code;
  const Binary& m_binary;
  bool m_whole;
  std::uint64_t m_word;
  FieldReader m_fields;
  std::optional<ElfSymbols> m_symbols;
  std::vector<Pointer> m_pointers;
  std::vector<Export> m_exports;
  std::vector<VariantName> m_export_names;
  std::vector<std::uint64_t> m_initialisers;
  std::vector<std::uint64_t> m_module_entries;
  bool m_asks_cpu = false;
  bool m_uses_python = false;
};

}  // namespace tfget::inline inspect
