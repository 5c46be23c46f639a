#include "registry/inspect/isa/skim.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "registry/inspect/isa/decoder.hpp"

// Decoding is slow for two reasons: it branches on every byte, and each instruction's place waits
// for the length of the last. So common instructions are two table lookups with no branch, and four
// functions are followed at once. The second table only remembers what `decode` has said.

namespace tfget::inline inspect {
namespace {

/// From an instruction's first two bytes: how many come before its opcode, and a number for what
/// they do to it.
struct Lead {
  std::uint8_t length;
  std::uint8_t context;
};

// A context below `vex_context` is a prefix (none, 66, F3 or F2) plus any of these.
constexpr unsigned wide_context = 4;
constexpr unsigned escaped_context = 8;
/// Plus the vector length and the prefix of a two-byte VEX.
constexpr unsigned vex_context = 16;
constexpr unsigned contexts = 24;

constexpr std::string_view plain_prefixes = "\x26\x2e\x36\x3e\x64\x65\xf0";
constexpr std::string_view opcode_prefixes = "\x66\xf3\xf2";

bool is_rex(char byte) {
  return (static_cast<unsigned char>(byte) & 0xf0U) == 0x40;
}

Lead lead_of(const std::array<char, 2>& bytes) {
  if (bytes[0] == '\xc5') {
    return {2, static_cast<std::uint8_t>(vex_context + (static_cast<unsigned>(bytes[1]) & 7U))};
  }
  // A prefix that is not found gives zero, which stands for none.
  auto context = static_cast<unsigned>(opcode_prefixes.find(bytes[0]) + 1);
  unsigned length = context != 0 || plain_prefixes.find(bytes[0]) != std::string_view::npos ? 1 : 0;
  if (is_rex(bytes[length])) {
    context += (static_cast<unsigned>(bytes[length++]) & 8U) != 0 ? wide_context : 0;
  }
  if (length < 2 && bytes[length] == '\x0f') {
    context += escaped_context;
    ++length;
  }
  return {static_cast<std::uint8_t>(length), static_cast<std::uint8_t>(context)};
}

using Leads = std::array<Lead, 65'536>;

const Leads& leads() {
  static Leads table;
  [[maybe_unused]] static const bool filled = [] {
    for (unsigned pair = 0; pair < table.size(); ++pair) {
      table[pair] = lead_of({static_cast<char>(pair), static_cast<char>(pair >> 8U)});
    }
    return true;
  }();
  return table;
}

// What is known of an opcode and the byte after it, in one context. The upper byte is its traits.
// A length of zero, which counts from the opcode, leaves the instruction to `decode`.
using Shape = std::uint16_t;
constexpr unsigned length_bits = 0x0f;
constexpr unsigned longer_by_sib = 0x10;  ///< By four bytes, if its SIB byte has no base.
constexpr unsigned calling = 0x20;
constexpr unsigned uses_avx = 0x40;
constexpr unsigned uses_avx2 = 0x80;
constexpr unsigned seen_traits_shift = 8;
constexpr Shape uncommon = longer_by_sib;

using Shapes = std::array<std::atomic<Shape>, std::size_t{contexts} * 65'536>;

Shapes& shapes() {
  static Shapes table;
  return table;
}

unsigned byte_at(const char* code, std::size_t at) {
  return static_cast<unsigned char>(code[at]);
}

unsigned pair_at(const char* code) {
  return byte_at(code, 0) | byte_at(code, 1) << 8U;
}

std::size_t shape_index(unsigned context, const char* opcode) {
  return context << 16U | byte_at(opcode, 0) << 8U | byte_at(opcode, 1);
}

bool is_call(const Instruction& instruction) {
  return instruction.flow == Flow::call || instruction.flow == Flow::indirect_call;
}

/// Whether `byte` is a further prefix or escape, so that the opcode is still to come.
bool leads_on(unsigned context, char byte) {
  const auto among = [&](std::string_view bytes) {
    return bytes.find(byte) != std::string_view::npos;
  };
  if (context >= escaped_context) {
    return context < vex_context && (byte == '\x38' || byte == '\x3a');
  }
  return is_rex(byte) || among(plain_prefixes) || among(opcode_prefixes) ||
         among("\x0f\x62\x67\x8f\xc4\xc5");
}

Shape shape_of(const char* code, Lead lead) {
  std::array<char, decoder_lookahead> sample{};
  std::copy_n(code, lead.length + 2, sample.begin());
  const Instruction plain = decode(sample.data(), true);
  sample.at(lead.length + 2U) = 5;
  const Instruction without_base = decode(sample.data(), true);
  if (leads_on(lead.context, code[lead.length]) || plain.flow == Flow::invalid ||
      without_base.flow == Flow::invalid || (plain.sets & ~sets_named("avx", "avx2")) != 0 ||
      plain.traits > 0xff) {
    return uncommon;
  }
  return static_cast<Shape>(
      static_cast<unsigned>(plain.length - lead.length) |
      (without_base.length != plain.length ? longer_by_sib : 0) | (is_call(plain) ? calling : 0) |
      ((plain.sets & sets_named("avx")) != 0 ? uses_avx : 0) |
      ((plain.sets & sets_named("avx2")) != 0 ? uses_avx2 : 0) | plain.traits << seen_traits_shift);
}

/// Where one function has been read to, and the shapes met so far, merged.
struct Cursor {
  const char* at = nullptr;
  const char* end = nullptr;
  unsigned shapes = 0;
};

class Skimmer {
 public:
  Skimmer(std::span<const CodeRange> ranges, const char* code)
      : m_ranges(ranges), m_code(code), m_skims(ranges.size()) {}

  std::vector<Skim> run() {
    // Named one by one, so that they stay in registers.
    Cursor a = next(0), b = next(1), c = next(2), d = next(3);
    while (m_next < m_ranges.size()) {
      step(a, 0);
      step(b, 1);
      step(c, 2);
      step(d, 3);
    }
    std::size_t lane = 0;
    for (Cursor cursor : {a, b, c, d}) {
      while (cursor.at != nullptr) {
        step(cursor, lane);
      }
      ++lane;
    }
    return std::move(m_skims);
  }

 private:
  [[gnu::always_inline]] void step(Cursor& cursor, std::size_t lane) {
    if (cursor.at >= cursor.end) [[unlikely]] {
      cursor = finish(cursor.at == cursor.end, cursor.shapes, lane);
      return;
    }
    const Lead lead = m_leads[pair_at(cursor.at)];
    const char* opcode = cursor.at + lead.length;
    const unsigned shape =
        m_shapes[shape_index(lead.context, opcode)].load(std::memory_order_relaxed);
    if ((shape & length_bits) == 0) [[unlikely]] {
      cursor.at = decode_fully(cursor.at, cursor.end, lane);
      return;
    }
    const unsigned has_no_base = (byte_at(opcode, 2) & 7U) == 5 ? longer_by_sib : 0;
    cursor.at = opcode + (shape & length_bits) + ((shape & has_no_base) >> 2U);
    cursor.shapes |= shape;
  }

  /// Gives the next instruction, or a place past `end` if this one is invalid.
  [[gnu::noinline]] const char* decode_fully(const char* at, const char* end, std::size_t lane) {
    const Lead lead = m_leads[pair_at(at)];
    auto& shape = m_shapes[shape_index(lead.context, at + lead.length)];
    if (shape.load(std::memory_order_relaxed) == 0) {
      shape.store(shape_of(at, lead), std::memory_order_relaxed);
    }
    const Instruction instruction = decode(at, true);
    Skim& skim = *m_current[lane];
    skim.calls = skim.calls || is_call(instruction);
    skim.traits |= instruction.traits;
    skim.sets |= instruction.sets;
    return instruction.flow == Flow::invalid ? end + 1 : at + instruction.length;
  }

  [[gnu::noinline]] Cursor finish(bool whole, unsigned seen, std::size_t lane) {
    if (Skim* skim = m_current[lane]) {
      skim->whole = whole;
      skim->calls = skim->calls || (seen & calling) != 0;
      skim->traits |= seen >> seen_traits_shift;
      skim->sets |= ((seen & uses_avx) != 0 ? sets_named("avx") : 0) |
                    ((seen & uses_avx2) != 0 ? sets_named("avx2") : 0);
    }
    return next(lane);
  }

  /// An empty cursor if no function is left.
  Cursor next(std::size_t lane) {
    for (m_current[lane] = nullptr; m_next < m_ranges.size();) {
      const std::size_t index = m_next++;
      if (const CodeRange& range = m_ranges[index]; range.listed) {
        m_current[lane] = &m_skims[index];
        const char* start = m_code + (range.address - m_ranges.front().address);
        return {start, start + range.size};
      }
    }
    return {};
  }

  const Leads& m_leads = leads();
  Shapes& m_shapes = shapes();
  std::span<const CodeRange> m_ranges;
  const char* m_code;
  std::vector<Skim> m_skims;
  std::size_t m_next = 0;
  std::array<Skim*, 4> m_current{};
};

}  // namespace

std::vector<Skim> skim_functions(std::span<const CodeRange> ranges, const char* code) {
  return Skimmer(ranges, code).run();
}

}  // namespace tfget::inline inspect
