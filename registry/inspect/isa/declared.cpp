#include "registry/inspect/isa/declared.hpp"

#include <optional>

#include "registry/inspect/isa/cpu_names.hpp"
#include "schema/base/error.hpp"
#include "schema/base/limits.hpp"

namespace tfget::inline inspect {
namespace {

constexpr std::uint32_t gnu_property_note = 5;
constexpr std::uint32_t x86_isa_needed = 0xc0008002;

std::size_t aligned(std::size_t size, std::size_t unit) {
  return (size + unit - 1) / unit * unit;
}

void skip(std::string_view& bytes, std::size_t count) {
  bytes.remove_prefix(std::min(count, bytes.size()));
}

/// A bit for each level, from the baseline up.
std::uint32_t needed_levels(std::string_view notes, std::size_t word) {
  while (notes.size() >= 16) {
    const std::size_t name_size = aligned(le32(notes, 0), 4);
    const std::size_t size = le32(notes, 4);
    if (le32(notes, 8) == gnu_property_note && name_size == 4 && notes.substr(12, 3) == "GNU") {
      for (auto rest = notes.substr(16, size); rest.size() >= 12;
           skip(rest, 8 + aligned(le32(rest, 4), word))) {
        if (le32(rest, 0) == x86_isa_needed) {
          return le32(rest, 8);
        }
      }
    }
    skip(notes, 12 + name_size + aligned(size, 4));
  }
  return 0;
}

Sets with_implied(Sets sets) {
  for (const auto& name : tfget::with_implied(names_of(sets))) {
    sets |= set_named(name);
  }
  return sets | ((sets & sets_named("sse4_2")) != 0 ? sets_named("popcnt") : 0);
}

/// Passes each zero-ended string of a section, cut to a length that holds any command line.
void for_each_string(const ByteSource& source, const Section& section,
                     const std::function<void(std::string_view)>& visit) {
  constexpr std::size_t longest = 16 * limits::kib;
  std::string unfinished;
  source.stream(section.offset, section.size, [&](std::string_view piece) {
    for (auto end = piece.find('\0'); end != std::string_view::npos; end = piece.find('\0')) {
      visit(unfinished.empty() ? piece.substr(0, std::min(end, longest))
                               : unfinished.append(piece.substr(0, std::min(end, longest))));
      unfinished.clear();
      piece.remove_prefix(end + 1);
    }
    unfinished.append(piece.substr(0, longest - unfinished.size()));
  });
}

bool is_command_line(std::string_view text) {
  return text.starts_with("GNU C") || text.starts_with("GNU Fortran") ||
         (contains(text.substr(0, 200), "clang") && contains(text, " -"));
}

}  // namespace

void add_noted_level(const ByteSource& source, const Binary& binary, Proofs& proofs) {
  for (const Section& notes : binary.notes) {
    const auto levels = needed_levels(
        source.read(notes.offset, std::min(notes.size, 4 * limits::kib)), binary.bits / 8);
    for (unsigned level = 4; level >= 2; --level) {
      if ((levels >> (level - 1) & 1U) != 0) {
        const std::string name = fmt::format("x86-64-v{}", level);
        proofs.add(sets_of_march(name), ".note.gnu.property", "it asks the loader for " + name);
      }
    }
  }
}

Sets sets_of_flags(std::string_view command) {
  Sets march = 0;
  Sets on = 0;
  Sets off = 0;
  for (const auto& word : words(command)) {
    std::string_view flag = word;
    if (consume(flag, "-march=")) {
      march = sets_of_march(flag);
    } else if (consume(flag, "-mno-")) {
      off |= set_named(normal_isa(flag));
    } else if (consume(flag, "-m")) {
      const Sets named = set_named(flag == "sse4" ? "sse4_2" : normal_isa(flag));
      on |= named;
      off &= ~named;
    }
  }
  Sets allowed = 0;
  for (const auto& name : names_of(march | on)) {
    const Sets with_older = with_implied(set_named(name));
    allowed |= (with_older & off & ~sets_named("popcnt")) == 0 ? with_older : 0;
  }
  return allowed & ~off;
}

void add_recorded_flags(const ByteSource& source, const Binary& binary, Sets held, Proofs& proofs) {
  for (const char* name : {".GCC.command.line", ".debug_str"}) {
    const Section* section = binary.section(name);
    if (section == nullptr) {
      continue;
    }
    Sets common = held & ~proofs.sets();
    std::size_t count = 0;
    for_each_string(source, *section, [&](std::string_view text) {
      if (common != 0 && is_command_line(text)) {
        common &= sets_of_flags(text);
        ++count;
      }
    });
    if (count > 0) {
      proofs.add(common, name, "it is used, and every recorded compiler command allows it");
    }
  }
}

bool mentions_any(const ByteSource& source, const Binary& binary,
                  std::initializer_list<std::string_view> texts) {
  constexpr std::size_t overlap = 64;
  bool found = false;
  for (const Section& section : binary.sections) {
    if (section.name != ".rodata" && section.name != ".rdata" && section.name != "LOAD") {
      continue;
    }
    std::string window;
    for (std::uint64_t at = 0; at < section.size && !found; at += limits::mib) {
      window = source.read(section.offset + at, std::min(section.size - at, limits::mib + overlap));
      found = contains_any(window, texts);
    }
  }
  return found;
}

}  // namespace tfget::inline inspect
