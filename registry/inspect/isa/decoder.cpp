#include "registry/inspect/isa/decoder.hpp"

#include <string_view>

namespace tfget::inline inspect {
namespace {

// What follows each opcode, in rows of sixteen:
//   .  nothing          m  ModRM             p  it is a prefix     x  it starts a longer opcode
//   b  a byte           B  ModRM and a byte  w  two bytes          e  three bytes
//   z  2 or 4 bytes     Z  ModRM and those   v  2, 4 or 8 bytes    a  an address
//   j  a short jump     J  a long jump       t  ModRM, and a constant if it is TEST
//   !  invalid, or not found in programs
// clang-format off
constexpr std::string_view one_byte_forms =
    "mmmmbz!!mmmmbz!x" "mmmmbz!!mmmmbz!!" "mmmmbzp!mmmmbzp!" "mmmmbzp!mmmmbzp!"
    "................" "................" "..xmppppzZbB!!!!" "jjjjjjjjjjjjjjjj"
    "BZ!Bmmmmmmmmmmmx" "..........!....." "aaaa....bz......" "bbbbbbbbvvvvvvvv"
    "BBw.xxBZe.!!.b!!" "mmmm!!!.mmmmmmmm" "jjjjbbbbJJ!j...." "p!pp..tt......mm";
constexpr std::string_view two_byte_forms =
    "mmmm!.....!.!m.B" "mmmmmmmmmmmmmmmm" "!!!!!!!!mmmmmmmm" "......!.x!x!!!!!"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mm!!mmmm"
    "JJJJJJJJJJJJJJJJ" "mmmmmmmmmmmmmmmm" "...mBmmm...mBmmm" "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";
// clang-format on
static_assert(one_byte_forms.size() == 256 && two_byte_forms.size() == 256);

constexpr unsigned longest = 15;

class Decoder {
 public:
  Decoder(const char* code, bool is_64_bit, Instruction& result)
      : m_code(code), m_long(is_64_bit), m_result(result) {}

  void run() {
    const unsigned first = read_prefixes();
    const char form = one_byte_forms[first];
    if (form == 'x') {
      read_long_opcode(first);
    } else {
      m_result.opcode = static_cast<std::uint8_t>(first);
      read_operands(form, first);
      describe_one_byte(first);
    }
    if (m_at > longest || m_result.flow == Flow::invalid) {
      m_result = {.flow = Flow::invalid};
    } else {
      m_result.length = static_cast<std::uint8_t>(m_at);
    }
  }

 private:
  unsigned peek() const { return static_cast<unsigned char>(m_code[m_at]); }
  unsigned take() { return static_cast<unsigned char>(m_code[m_at++]); }
  std::int32_t take_signed_byte() { return static_cast<std::int32_t>(take() ^ 0x80U) - 0x80; }
  std::int32_t take_four() {
    std::uint32_t value = take();
    value |= take() << 8U;
    value |= take() << 16U;
    value |= take() << 24U;
    return static_cast<std::int32_t>(value);
  }
  unsigned reg() const { return m_modrm >> 3U & 7U; }
  bool on_registers() const { return m_modrm >= 0xc0; }

  unsigned read_prefixes() {
    while (m_at < longest) {
      const unsigned byte = take();
      if (m_long && (byte & 0xf0U) == 0x40) {
        m_wide = (byte & 8U) != 0;
        continue;
      }
      if (one_byte_forms[byte] != 'p') {
        return byte;
      }
      m_wide = false;
      m_short_operand |= byte == 0x66;
      m_short_address |= byte == 0x67;
      m_repeat = byte == 0xf3 ? 2 : byte == 0xf2 ? 3 : m_repeat;
    }
    return 0x06;  // Invalid.
  }

  void read_modrm() {
    m_modrm = take();
    const unsigned mode = m_modrm >> 6U;
    unsigned base = m_modrm & 7U;
    if (mode == 3) {
      return;
    }
    if (m_short_address && !m_long) {
      m_at += mode == 0 && base == 6 ? 2 : mode;
      return;
    }
    const bool indexed = base == 4;
    if (indexed) {
      base = take() & 7U;
    }
    if (mode == 1) {
      ++m_at;
    } else if (mode == 2 || base == 5) {
      m_result.displacement = take_four();
      m_result.base = mode == 2            ? Base::registers
                      : m_long && !indexed ? Base::next_instruction
                                           : Base::zero;
    }
  }

  void read_constant() {
    if (m_short_operand && !m_wide) {
      m_at += 2;
    } else {
      m_result.immediate = take_four();
      m_result.has_constant = true;
    }
  }

  void read_address() {
    if (m_long == m_short_address) {
      m_result.displacement = take_four();
      m_result.base = Base::zero;
    } else {
      m_at += m_long ? 8 : 2;
    }
  }

  void read_operands(char form, unsigned opcode) {
    if (form == 'm' || form == 'B' || form == 'Z' || form == 't') {
      read_modrm();
      if (form == 'm' || (form == 't' && reg() > 1)) {
        return;
      }
    }
    switch (form) {
      case '.':
        break;
      case 'b':
      case 'B':
      case 'j':
        m_result.immediate = take_signed_byte();
        break;
      case 'J':
        m_result.immediate = take_four();
        break;
      case 'z':
      case 'Z':
        read_constant();
        break;
      case 't':
        m_at += opcode == 0xf6 ? 1 : m_short_operand && !m_wide ? 2 : 4;
        break;
      case 'v':
        read_constant();
        m_at += m_wide ? 4 : 0;
        break;
      case 'a':
        read_address();
        break;
      case 'w':
      case 'e':
        m_at += form == 'w' ? 2 : 3;
        break;
      default:
        m_result.flow = Flow::invalid;
    }
  }

  void describe_one_byte(unsigned opcode) {
    switch (opcode) {
        // clang-format off
      case 0x08: case 0x09: case 0x20: case 0x21: case 0x86: case 0x87: case 0x88: case 0x89:
      case 0xa2: case 0xa3: case 0xc6: case 0xc7:
        m_result.access = MemoryAccess::write;
        break;
      case 0x80: case 0x81: case 0x83:
        m_result.access = reg() == 7 ? MemoryAccess::read : MemoryAccess::write;
        break;
      case 0xc2: case 0xc3: case 0xcc: case 0xf4:
        m_result.flow = Flow::stop;
        break;
      case 0xdb: case 0xdd: case 0xdf:  // FISTTP
        m_result.sets = reg() == 1 && !on_registers() ? sets_named("pni") : 0;
        break;
      // clang-format on
      case 0x8d:
        m_result.access = MemoryAccess::address;
        break;
      case 0x90:
        m_result.flow = Flow::padding;
        break;
      case 0xd3:
        m_result.traits = reg() >= 4 && !m_short_operand ? trait::shift_by_cl : 0;
        break;
      case 0xe8:
        m_result.flow = Flow::call;
        break;
      case 0xe9:
      case 0xeb:
        m_result.flow = Flow::jump;
        break;
      case 0xff:
        m_result.flow = reg() == 2   ? Flow::indirect_call
                        : reg() == 4 ? Flow::indirect_jump
                        : reg() == 7 ? Flow::invalid
                                     : Flow::next;
        break;
      default:
        if (one_byte_forms[opcode] == 'j') {
          m_result.flow = Flow::branch;
        }
    }
  }

  void read_long_opcode(unsigned first) {
    m_result.opcode = 0x0f;
    if (first == 0x0f) {
      read_escaped();
    } else if (first == 0x8f && (peek() & 0x1fU) < 8) {
      read_modrm();  // POP
    } else if (first != 0x8f && !m_long && peek() < 0xc0) {
      m_result.flow = Flow::invalid;  // LES, LDS and BOUND
    } else {
      read_vex(first);
    }
  }

  void read_escaped() {
    Opcode opcode{.map = 1,
                  .byte = take(),
                  .prefix = m_repeat != 0     ? m_repeat
                            : m_short_operand ? 1U
                                              : 0U,
                  .wide = m_wide};
    char form = two_byte_forms[opcode.byte];
    if (form == 'x') {
      opcode.map = opcode.byte == 0x38 ? 2 : 3;
      opcode.byte = take();
      form = opcode.map == 2 ? 'm' : 'B';
    }
    read_operands(form, 0);
    if (opcode.map == 1) {
      if (form == 'J') {
        m_result.flow = Flow::branch;
        return;
      }
      if (opcode.byte == 0x1f || opcode.byte == 0x1e || opcode.byte == 0x0b) {
        m_result.flow = opcode.byte == 0x0b ? Flow::stop : Flow::padding;
        m_result.base = Base::none;
        return;
      }
      m_at += opcode.byte == 0x78 && opcode.prefix != 0 ? 2 : 0;  // EXTRQ and INSERTQ
    }
    describe(opcode);
  }

  void read_vex(unsigned first) {
    Opcode opcode{.encoding = first == 0x62   ? Encoding::evex
                              : first == 0x8f ? Encoding::xop
                                              : Encoding::vex};
    opcode.map = first == 0xc5 ? 1 : take() & (first == 0x62 ? 0x0fU : 0x1fU);
    opcode.map -= first == 0x8f ? 8 : 0;
    const unsigned operands = take();
    opcode.prefix = operands & 3U;
    opcode.wide = first != 0xc5 && operands >= 0x80;
    opcode.length = operands >> 2U & 1U;
    if (opcode.map > 7 || m_repeat != 0 || m_short_operand ||
        (first == 0x62 && opcode.length == 0)) {
      m_result.flow = Flow::invalid;
      return;
    }
    const unsigned evex = first == 0x62 ? take() : 0;
    opcode.byte = take();
    if (first == 0x8f) {
      read_operands(opcode.map == 0 ? 'B' : opcode.map == 1 ? 'm' : 'Z', 0);
    } else if (opcode.map == 1 && opcode.byte == 0x77) {
      m_modrm = 0xc0;  // VZEROUPPER has no operands.
    } else {
      const bool has_byte =
          opcode.map == 3 || (opcode.map == 1 && two_byte_forms[opcode.byte] == 'B');
      read_operands(has_byte ? 'B' : 'm', 0);
    }
    if (first == 0x62) {
      const bool rounds = on_registers() && (evex & 0x10U) != 0;
      opcode.length = rounds ? 2 : evex >> 5U & 3U;
    }
    describe(opcode);
  }

  void describe(Opcode opcode) {
    opcode.on_registers = on_registers();
    const OpcodeFacts facts = facts_of(opcode);
    m_result.sets = facts.sets;
    m_result.traits = facts.traits;
    if (!facts.valid) {
      m_result.flow = Flow::invalid;
    }
    const unsigned byte = opcode.byte;
    if (opcode.map == 1 && (byte == 0x11 || byte == 0x29 || byte == 0x7f || byte == 0xb1 ||
                            byte == 0xd6 || (byte & 0xf0U) == 0x90)) {
      m_result.access = MemoryAccess::write;
    }
  }

  const char* m_code;
  bool m_long;
  Instruction& m_result;
  unsigned m_at = 0;
  unsigned m_modrm = 0;
  unsigned m_repeat = 0;
  bool m_wide = false;
  bool m_short_operand = false;
  bool m_short_address = false;
};

}  // namespace

[[gnu::flatten]] Instruction decode(const char* code, bool is_64_bit) {
  Instruction instruction;
  Decoder(code, is_64_bit, instruction).run();
  return instruction;
}

}  // namespace tfget::inline inspect
