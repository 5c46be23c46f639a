#include "client/prefix/loader.hpp"

#include <algorithm>
#include <set>

#include "registry/inspect/binary/elf.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline prefix {
namespace {

/// Appends numbers in the word size and byte order of one machine.
class ElfWriter {
 public:
  explicit ElfWriter(std::string_view model) : m_wide(model.at(4) == 2), m_big(model.at(5) == 2) {}

  std::size_t word() const { return m_wide ? 8 : 4; }
  const std::string& bytes() const { return m_bytes; }

  void text(std::string_view bytes) { m_bytes += bytes; }
  void numbers(std::size_t size, std::initializer_list<std::uint64_t> values) {
    for (const std::uint64_t value : values) {
      const std::string number = to_little_endian(size, {value});
      m_big ? m_bytes.append(number.rbegin(), number.rend()) : m_bytes.append(number);
    }
  }
  /// One that may be read and written, and never run.
  void segment(std::uint64_t type, std::uint64_t at, std::uint64_t size, std::uint64_t alignment) {
    constexpr std::uint64_t read_and_write = 6;
    numbers(4, {type});
    if (m_wide) {
      numbers(4, {read_and_write});
      numbers(8, {at, at, at, size, size, alignment});
    } else {
      numbers(4, {at, at, at, size, size, read_and_write, alignment});
    }
  }

 private:
  bool m_wide;
  bool m_big;
  std::string m_bytes;
};

}  // namespace

Strings preloads_for(const SharedObject& main, const Strings& opens, const LibraryFolder& folder) {
  std::set<std::string> preloads;
  std::set<std::string> seen;
  std::vector<SharedObject> waiting{main};
  const auto reach = [&](const std::string& name, bool is_found) {
    const std::optional<SharedObject> library = folder(name);
    if (library && seen.insert(name).second) {
      waiting.push_back(*library);
    }
    if (library && !is_found) {
      preloads.insert(name);
    }
  };
  // Which of the build's own libraries does the opening cannot be told.
  bool openers_look = true;
  const auto follow_links = [&] {
    while (!waiting.empty()) {
      const SharedObject library = std::move(waiting.back());
      waiting.pop_back();
      if (LibraryName::parse(library.name()).group == LibraryGroup::other) {
        openers_look = openers_look && library.looks_beside_itself;
      }
      for (const std::string& name : library.needed) {
        reach(name, library.looks_beside_itself);
      }
    }
  };
  follow_links();
  for (const std::string& name : opens) {
    reach(name, openers_look);
  }
  follow_links();
  preloads.erase(main.name());
  return {preloads.begin(), preloads.end()};
}

std::string loader_library(const Strings& needed, std::string_view model) {
  constexpr std::uint64_t et_dyn = 3, pt_load = 1, pt_dynamic = 2, pt_gnu_stack = 0x6474e551;
  constexpr std::uint64_t dt_syment = 11;
  constexpr std::uint64_t largest_page = 0x10000;
  ElfWriter out(model);
  const std::size_t word = out.word();
  std::string names("\0$ORIGIN\0", 9);
  std::vector<std::size_t> offsets;
  for (const std::string& name : needed) {
    offsets.push_back(names.size());
    names.append(name).push_back('\0');
  }
  const std::size_t header_size = 40 + 3 * word;
  const std::size_t segment_size = 8 + 6 * word;
  const std::size_t symbol_size = 8 + 2 * word;
  const std::size_t dynamic_at = header_size + 3 * segment_size;
  const std::size_t symbols_at = dynamic_at + (needed.size() + 7) * 2 * word;
  const std::size_t hash_at = symbols_at + symbol_size;
  const std::size_t names_at = hash_at + 16;

  out.text(model.substr(0, 16));
  out.numbers(2, {et_dyn});
  out.text(model.substr(18, 6));  // The machine and the version.
  out.numbers(word, {0, header_size, 0});
  out.text(model.substr(24 + 3 * word, 4));  // The machine's flags.
  out.numbers(2, {header_size, segment_size, 3, 16 + 6 * word, 0, 0});
  out.segment(pt_load, 0, names_at + names.size(), largest_page);
  out.segment(pt_dynamic, dynamic_at, symbols_at - dynamic_at, word);
  out.segment(pt_gnu_stack, 0, 0, word);  // Without it, the loader makes the stack executable.
  for (const std::size_t offset : offsets) {
    out.numbers(word, {dt::needed, offset});
  }
  out.numbers(word, {dt::rpath, 1, dt::hash, hash_at, dt::symtab, symbols_at, dt_syment,
                     symbol_size, dt::strtab, names_at, dt::strsz, names.size(), 0, 0});
  out.text(std::string(symbol_size, '\0'));
  out.numbers(4, {1, 1, 0, 0});  // One empty bucket, and the null symbol.
  out.text(names);
  return out.bytes();
}

}  // namespace tfget::inline prefix
