#include "registry/inspect/isa/code_map.hpp"

#include <algorithm>

#include "registry/inspect/binary/reader.hpp"

namespace tfget::inline inspect {
namespace {

constexpr std::uint64_t most_functions = 2'000'000;
/// A shorter stretch between two functions is taken for their alignment.
constexpr std::uint64_t alignment = 16;

/// How many bytes from `address` on are in the file.
std::uint64_t held_from(const Binary& binary, std::uint64_t address) {
  const Section* segment = binary.segment_at(address);
  return segment != nullptr ? segment->size - (address - segment->address) : 0;
}

std::uint64_t relative(std::uint64_t base, std::uint64_t distance) {
  return base + static_cast<std::uint64_t>(static_cast<std::int32_t>(distance));
}

std::vector<CodeRange> listed_in_eh_frame(const ByteSource& source, const Binary& binary) {
  const auto [table, size] = binary.unwind_table;
  std::vector<CodeRange> functions;
  if (size < 12 || held_from(binary, table) < size) {
    return functions;
  }
  FieldReader entries(source, false, 65'536);
  const auto start = binary.offset_of(table);
  if (entries.u32(start) != 0x3b031b01) {  // The version and encodings that every linker writes.
    return functions;
  }
  const auto count = std::min(entries.u32(start + 8), (size - 12) / 8);
  functions.reserve(std::min(count, most_functions));
  for (std::uint64_t i = 0; i < count && i < most_functions; ++i) {
    const std::string_view entry = entries.bytes(start + 12 + 8 * i, 8);
    const auto function = relative(table, le32(entry, 0));
    const auto frame = relative(table, le32(entry, 4));
    if (held_from(binary, frame) < 16) {
      continue;
    }
    // Linkers group the frames by kind, so one buffer would be refilled for nearly each.
    const std::string fields = source.read(binary.offset_of(frame) + 8, 8);
    if (relative(frame + 8, le32(fields, 0)) == function) {
      functions.push_back({function, le32(fields, 4), true});
    }
  }
  return functions;
}

std::vector<CodeRange> listed_in_pdata(const ByteSource& source, const Binary& binary) {
  const auto [table, size] = binary.unwind_table;
  std::vector<CodeRange> functions;
  if (binary.bits != 64 || size == 0 || held_from(binary, table) < size) {
    return functions;
  }
  FieldReader entries(source, false, 65'536);
  for (std::uint64_t i = 0; i < size / 12 && i < most_functions; ++i) {
    const std::string_view entry = entries.bytes(binary.offset_of(table) + 12 * i, 8);
    if (le32(entry, 4) > le32(entry, 0)) {
      functions.push_back({le32(entry, 0), le32(entry, 4) - le32(entry, 0), true});
    }
  }
  return functions;
}

std::vector<AddressRange> code_sections(const Binary& binary,
                                        const std::vector<CodeRange>& listed) {
  std::vector<AddressRange> sections;
  for (const Section& section : binary.sections) {
    if (!section.executable || held_from(binary, section.address) < section.size ||
        section.address + section.size < section.address) {
      continue;
    }
    std::uint64_t from = section.address;
    std::uint64_t to = section.address + section.size;
    // Without section headers, the segment may hold constants before and after the code.
    if (section.name == "LOAD" && !listed.empty()) {
      from = std::clamp(listed.front().address, from, to);
      to = std::clamp(listed.back().end(), from, to);
    }
    sections.push_back({from, to - from});
  }
  std::ranges::sort(sections, {}, &AddressRange::address);
  return sections;
}

}  // namespace

CodeMap::CodeMap(const ByteSource& source, const Binary& binary) : m_binary(binary) {
  const bool is_elf = binary.format == BinaryFormat::elf;
  auto listed = is_elf ? listed_in_eh_frame(source, binary) : listed_in_pdata(source, binary);
  if (!std::ranges::is_sorted(listed, {}, &CodeRange::address)) {
    std::ranges::sort(listed, {}, &CodeRange::address);
  }
  // Only ELF lists the shortest functions too.
  const std::uint64_t least_gap = is_elf ? alignment : 1;
  m_ranges.reserve(listed.size() + listed.size() / 8);
  auto function = listed.begin();
  std::uint64_t at = 0;
  for (const auto& [start, size] : code_sections(binary, listed)) {
    at = std::max(at, start);
    for (; function != listed.end() && function->address < start + size; ++function) {
      if (function->address >= at) {
        if (function->address - at >= least_gap) {
          add(at, function->address, false);
        }
        at = function->address +
             std::min<std::uint64_t>(function->size, start + size - function->address);
        add(function->address, at, true);
      }
    }
    add(at, start + size, false);
    at = std::max(at, start + size);
  }
}

void CodeMap::add(std::uint64_t from, std::uint64_t to, bool listed) {
  while (from < to) {
    const auto size = static_cast<std::uint32_t>(std::min<std::uint64_t>(to - from, longest));
    m_ranges.push_back({from, size, listed});
    m_size += size;
    from += size;
    listed = false;  // The rest may start in the middle of an instruction.
  }
}

std::vector<CodeMap::Batch> CodeMap::batches() const {
  std::vector<Batch> batches;
  std::uint64_t position = 0;
  for (auto first = m_ranges.begin(); first != m_ranges.end();) {
    const auto reach = std::min<std::uint64_t>(held_from(m_binary, first->address), longest / 4);
    const auto last = std::find_if(first + 1, m_ranges.end(), [&](const CodeRange& range) {
      return range.end() - first->address > reach;
    });
    batches.push_back({{first, last}, position});
    for (; first != last; ++first) {
      position += first->size;
    }
  }
  return batches;
}

const CodeRange* CodeMap::range_at(std::uint64_t address) const {
  const auto after = std::ranges::upper_bound(m_ranges, address, {}, &CodeRange::address);
  return after != m_ranges.begin() && address < std::prev(after)->end() ? &*std::prev(after)
                                                                        : nullptr;
}

}  // namespace tfget::inline inspect
