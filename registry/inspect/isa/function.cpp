#include "registry/inspect/isa/function.hpp"

#include <algorithm>

#include "registry/inspect/binary/elf.hpp"
#include "registry/inspect/isa/skim.hpp"

namespace tfget::inline inspect {
namespace {

constexpr std::uint64_t never = ~std::uint64_t{0};

std::uint64_t plus(std::uint64_t address, std::int32_t distance) {
  return address + static_cast<std::uint64_t>(distance);
}

std::uint64_t offset_table(const Binary& binary) {
  const Section* section = binary.section(".got.plt");
  return section != nullptr ? section->address : binary.tag(dt::pltgot);
}

/// How a module's instructions name addresses.
class Addressing {
 public:
  explicit Addressing(const Binary& binary)
      : is_64_bit(binary.bits == 64),
        is_pe(binary.format == BinaryFormat::pe),
        m_image_base(binary.image_base),
        m_got(is_64_bit || is_pe ? 0 : offset_table(binary)),
        m_absolute(is_pe ? !is_64_bit
                         : !binary.segments.empty() && binary.segments[0].address != 0) {}

  std::optional<std::uint64_t> memory(const Instruction& instruction, std::uint64_t next) const {
    if (instruction.base == Base::none) {
      return std::nullopt;
    }
    if (instruction.base == Base::next_instruction) {
      return plus(next, instruction.displacement);
    }
    if (m_absolute) {
      return absolute(instruction.displacement);
    }
    // 32-bit ELF keeps the address of its offset table in a register.
    return m_got != 0 ? std::optional(plus(m_got, instruction.displacement)) : std::nullopt;
  }

  std::optional<std::uint64_t> constant(const Instruction& instruction) const {
    return m_absolute && instruction.has_constant ? absolute(instruction.immediate) : std::nullopt;
  }

  /// Where a Windows switch statement may have its table, which lies among the code.
  std::uint64_t switch_table(const Instruction& instruction, std::uint64_t next) const {
    return is_64_bit && instruction.base == Base::registers ? plus(0, instruction.displacement)
                                                            : memory(instruction, next).value_or(0);
  }

  bool is_64_bit;
  bool is_pe;

 private:
  std::optional<std::uint64_t> absolute(std::int32_t value) const {
    const std::uint64_t address = static_cast<std::uint32_t>(value);
    return address > m_image_base ? std::optional(address - m_image_base) : std::nullopt;
  }

  std::uint64_t m_image_base;
  std::uint64_t m_got;
  bool m_absolute;
};

/// Decodes one function, in order of address.
class Sweep {
 public:
  Sweep(const Addressing& addressing, const CodeRange& range, Code::Detail detail)
      : m_addressing(addressing),
        m_limit(range.end()),
        m_references(detail == Code::Detail::references) {
    m_function.address = range.address;
    m_function.listed = range.listed;
  }

  Function run(const char* code) {
    std::uint64_t at = m_function.address;
    bool flows_on = true;
    while (at < m_limit && (m_function.listed || flows_on || at <= m_furthest_branch)) {
      const Instruction instruction =
          decode(code + (at - m_function.address), m_addressing.is_64_bit);
      const bool certain = at >= m_uncertain_until;
      at += instruction.length;
      if (instruction.flow == Flow::invalid || at > m_limit) {
        m_function.valid = false;
        break;
      }
      count(instruction, at, certain);
      if (instruction.flow == Flow::next) {
        flows_on = true;
      } else if (instruction.flow != Flow::padding) {
        flows_on = follow(instruction, at, certain);
      }
      if (m_references) {
        note_operands(instruction, at, certain);
      }
    }
    // Windows lists the parts of one function apart.
    if (flows_on && m_addressing.is_pe && m_function.listed && m_last_call != at) {
      refer(at, Use::call, at >= m_uncertain_until);
    }
    m_function.end = at;
    return std::move(m_function);
  }

 private:
  void count(const Instruction& instruction, std::uint64_t next, bool certain) {
    m_function.traits |= instruction.traits;
    if (instruction.sets != 0) {
      m_function.sets |= instruction.sets;
      m_function.certain_sets |= certain ? instruction.sets : 0;
      ++m_function.set_instructions;
    }
    if (m_addressing.is_pe && instruction.base != Base::none) {
      const auto table = m_addressing.switch_table(instruction, next);
      // A stack offset or a function's address may look the same, but a table follows a bound
      // check.
      if (table >= next && table < m_limit && table > m_furthest_branch && m_furthest_branch != 0) {
        m_limit = table;
      }
    }
  }

  /// Whether control can reach the next instruction.
  bool follow(const Instruction& instruction, std::uint64_t next, bool certain) {
    const Flow flow = instruction.flow;
    const auto target = plus(next, instruction.immediate);
    if (flow == Flow::call || flow == Flow::indirect_call) {
      ++m_function.calls;
      m_last_call = next;
      if (flow == Flow::call) {
        refer(target, Use::call, certain);
      }
      return true;
    }
    if (flow == Flow::stop || flow == Flow::indirect_jump) {
      m_uncertain_until = never;
      return false;
    }
    const bool inside = target >= m_function.address && target < m_limit;
    if (!inside || (!m_function.listed && flow == Flow::jump)) {
      refer(target, Use::call, certain && flow == Flow::jump);
    }
    if (flow == Flow::branch && inside) {
      m_furthest_branch = std::max(m_furthest_branch, target);
    }
    const bool leaves = !inside || (flow == Flow::jump && (target < next || !m_function.listed));
    m_uncertain_until = leaves ? never : std::max(m_uncertain_until, target);
    return flow == Flow::branch;
  }

  void note_operands(const Instruction& instruction, std::uint64_t next, bool certain) {
    if (const auto target = m_addressing.memory(instruction, next)) {
      const bool through =
          instruction.flow == Flow::indirect_call || instruction.flow == Flow::indirect_jump;
      refer(*target,
            through                                       ? Use::call_through
            : instruction.access == MemoryAccess::write   ? Use::write
            : instruction.access == MemoryAccess::address ? Use::address
                                                          : Use::read,
            certain);
    }
    if (const auto target = m_addressing.constant(instruction)) {
      refer(*target, Use::address, certain);
    }
    const unsigned sets_argument = !m_addressing.is_64_bit ? 0x6a
                                   : m_addressing.is_pe    ? 0xb9
                                                           : 0xbf;
    if (instruction.opcode == sets_argument) {
      m_argument = instruction.immediate;
    } else if (m_last_call == next) {
      m_argument.reset();
    }
  }

  void refer(std::uint64_t target, Use use, bool certain) {
    if (m_references) {
      m_function.references.push_back({target, use, certain, m_argument});
    }
  }

  const Addressing& m_addressing;
  std::uint64_t m_limit;
  bool m_references;
  Function m_function;
  std::uint64_t m_uncertain_until = 0;
  std::uint64_t m_furthest_branch = 0;
  std::uint64_t m_last_call = 0;
  std::optional<std::int32_t> m_argument;
};

/// The bytes of alignment at the start of `code`.
std::size_t padding(const char* code, std::size_t size, bool is_64_bit) {
  std::size_t at = 0;
  while (at < size) {
    if (code[at] == '\0' || code[at] == '\xcc') {
      ++at;
      continue;
    }
    // ENDBR64 does nothing either, but functions start with it.
    const Instruction instruction = decode(code + at, is_64_bit);
    if (instruction.flow != Flow::padding || code[at] == '\xf3') {
      break;
    }
    at += instruction.length;
  }
  return at;
}

}  // namespace

std::string Code::read(std::uint64_t address, std::uint64_t size) const {
  std::string bytes(size + decoder_lookahead, '\0');
  m_source.read_into(m_binary.offset_of(address), {bytes.data(), size});
  return bytes;
}

void Code::for_each_function(std::span<const CodeRange> ranges, Detail detail,
                             const std::function<void(Function&)>& visit) const {
  const Addressing addressing(m_binary);
  const auto start = ranges.front().address;
  const std::string bytes = read(start, ranges.back().end() - start);
  // A Windows function may hold tables, which only following its branches finds.
  const auto skims = detail == Detail::counts && addressing.is_64_bit && !addressing.is_pe
                         ? skim_functions(ranges, bytes.data())
                         : std::vector<Skim>(ranges.size());
  for (auto skim = skims.begin(); const CodeRange& range : ranges) {
    if (const auto& [whole, calls, traits, sets] = *skim++; whole) {
      Function function{.address = range.address,
                        .end = range.end(),
                        .listed = true,
                        .sets = sets,
                        .calls = calls ? 1U : 0U,
                        .traits = traits};
      visit(function);
      continue;
    }
    for (auto at = range.address; at < range.end();) {
      if (!range.listed) {
        at += padding(&bytes[at - start], range.end() - at, addressing.is_64_bit);
        if (at >= range.end()) {
          break;
        }
      }
      const CodeRange rest{at, static_cast<std::uint32_t>(range.end() - at), range.listed};
      Function function = Sweep(addressing, rest, detail).run(&bytes[at - start]);
      at = range.listed ? range.end() : function.end;
      visit(function);
    }
  }
}

Function Code::function_at(std::uint64_t address) const {
  constexpr std::uint64_t most = 65'536;
  const CodeRange* range = m_map.range_at(address);
  if (range == nullptr) {
    return {.valid = false};
  }
  const auto size = static_cast<std::uint32_t>(
      range->listed ? range->end() - address : std::min(range->end() - address, most));
  return Sweep(Addressing(m_binary), {address, size, range->listed}, Detail::references)
      .run(read(address, size).c_str());
}

bool Code::uses_text(const Function& function,
                     std::initializer_list<std::string_view> parts) const {
  constexpr std::uint64_t near = 64;
  return std::ranges::any_of(function.first_references(), [&](const Reference& reference) {
    const Section* segment = m_binary.segment_at(reference.target);
    if (reference.use != Use::address || segment == nullptr) {
      return false;
    }
    const std::string bytes = read(
        reference.target, std::min(segment->size - (reference.target - segment->address), near));
    return contains_any(std::string_view(bytes).substr(0, bytes.find('\0')), parts);
  });
}

std::optional<std::uint64_t> Code::stub_slot(std::uint64_t address) const {
  const CodeRange* range = m_map.range_at(address);
  if (range == nullptr) {
    return std::nullopt;
  }
  const Addressing addressing(m_binary);
  const std::string bytes = read(address, std::min<std::uint64_t>(range->end() - address, 16));
  const std::size_t at = bytes.starts_with("\xf3\x0f\x1e") ? 4 : 0;
  const Instruction jump = decode(&bytes[at], addressing.is_64_bit);
  return jump.flow == Flow::indirect_jump ? addressing.memory(jump, address + at + jump.length)
                                          : std::nullopt;
}

}  // namespace tfget::inline inspect
