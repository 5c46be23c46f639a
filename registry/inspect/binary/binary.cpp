#include "registry/inspect/binary/binary.hpp"

#include <algorithm>

#include "registry/inspect/binary/elf.hpp"
#include "registry/inspect/binary/pe.hpp"
#include "schema/base/error.hpp"
#include "schema/base/file.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline inspect {

const Section* Binary::section(std::string_view name) const {
  return find_by(sections, name, &Section::name);
}

const Section* Binary::segment_at(std::uint64_t address) const {
  const auto after = std::ranges::upper_bound(segments, address, {}, &Section::address);
  if (after == segments.begin()) {
    return nullptr;
  }
  const Section& segment = *std::prev(after);
  return address - segment.address < segment.size ? &segment : nullptr;
}

std::uint64_t Binary::offset_of(std::uint64_t address) const {
  const Section* segment = segment_at(address);
  if (segment == nullptr) {
    fail(ErrorKind::usage, "it refers to address {:#x}, which it does not hold", address);
  }
  return segment->offset + (address - segment->address);
}

std::uint64_t Binary::tag(std::uint64_t name) const {
  return lookup(dynamic, name).value_or(0);
}

std::optional<Binary> try_read_binary(const Path& path) {
  return unless_error([&] { return read_binary(File::open(path)); }).value_or(std::nullopt);
}

std::optional<Binary> read_binary(const ByteSource& source) {
  const std::string magic = source.read_start(4);
  const bool is_elf = magic == "\177ELF";
  if (!is_elf && !magic.starts_with("MZ")) {
    return std::nullopt;
  }
  try {
    return is_elf ? read_elf(source) : read_pe(source);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::usage) {
      throw;
    }
    throw error.within(is_elf ? "damaged ELF file" : "damaged PE file");
  }
}

void for_each_export(const ByteSource& source, const Binary& binary,
                     const std::function<void(std::string_view)>& visit) {
  if (binary.format == BinaryFormat::pe) {
    for_each_pe_export(source, binary, [&](std::string_view name, std::uint64_t) { visit(name); });
    return;
  }
  ElfSymbols symbols = ElfSymbols::dynamic(source, binary);
  for (std::uint64_t index = 1; index < symbols.size(); ++index) {
    if (const ElfSymbol symbol = symbols.at(index); symbol.exported) {
      visit(symbols.name(symbol));
    }
  }
}

}  // namespace tfget::inline inspect
