#include "registry/inspect/isa/opcodes.hpp"

#include <Zydis/Zydis.h>

#include <atomic>
#include <map>
#include <optional>

#include "schema/base/ranges.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline inspect {
namespace {

/// An instruction with that opcode. It is made up, and not taken from the input, so that what is
/// remembered does not depend on which file was read first.
std::vector<std::uint8_t> example(const Opcode& opcode, unsigned reg, unsigned mask) {
  std::vector<std::uint8_t> bytes;
  const auto put = [&](auto... values) {
    (bytes.push_back(static_cast<std::uint8_t>(values)), ...);
  };
  const unsigned operands = (opcode.wide ? 0xf8U : 0x78U) | opcode.prefix;
  switch (opcode.encoding) {
    case Encoding::legacy:
      put(std::array{0x3e, 0x66, 0xf3, 0xf2}.at(opcode.prefix), opcode.wide ? 0x48 : 0x40, 0x0f);
      if (opcode.map > 1) {
        put(opcode.map == 2 ? 0x38 : 0x3a);
      }
      break;
    case Encoding::vex:
      put(0xc4, 0xe0U | opcode.map, operands | opcode.length << 2U);
      break;
    case Encoding::xop:
      put(0x8f, 0xe8U | opcode.map, operands | opcode.length << 2U);
      break;
    case Encoding::evex:
      put(0x62, 0xf0U | opcode.map, operands | 4U, opcode.length << 5U | 8U | mask);
      break;
  }
  // Some instructions must have distinct registers, and some must have an index byte.
  const unsigned other = reg == 0 ? 0 : 1;
  put(opcode.byte, reg << 3U | (opcode.on_registers ? 0xc0U | other : 4U), 0x38);
  bytes.resize(ZYDIS_MAX_INSTRUCTION_LENGTH);
  return bytes;
}

/// Zydis knows this coprocessor's instructions too, which no CPU runs.
bool is_for_knights_corner(const ZydisDecodedInstruction& instruction) {
  return contains(ZydisISASetGetString(instruction.meta.isa_set), "KNC");
}

std::optional<ZydisDecodedInstruction> identify(const Opcode& opcode) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  for (const unsigned reg : {2, 3, 6, 7, 4, 5, 1, 0}) {
    for (const unsigned mask : {0, 1}) {
      const auto bytes = example(opcode, reg, mask);
      ZydisDecodedInstruction instruction;
      if (ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, bytes.data(), bytes.size(),
                                                     &instruction)) &&
          !is_for_knights_corner(instruction)) {
        return instruction;
      }
    }
  }
  return std::nullopt;
}

/// Zydis adds a width to the AVX-512 sets: "AVX512BW_256".
Sets avx512_sets(std::string_view name) {
  const std::string_view family = name.substr(0, name.rfind('_'));
  const bool narrow = name.ends_with("_128") || name.ends_with("_256");
  const Sets own = set_named(family) | set_named(replace_all(family, "_", "")) |
                   set_named(cut(family, "_").second);
  return own | sets_named("avx512f") | (narrow ? sets_named("avx512vl") : 0);
}

Sets sets_of(const ZydisDecodedInstruction& instruction) {
  // Compilers write TZCNT for any CPU: older ones run it as BSF.
  if (instruction.mnemonic == ZYDIS_MNEMONIC_TZCNT) {
    return 0;
  }
  static const std::map<std::string, std::string> spellings = {
      {"sse4", "sse4_1"},   {"ssse3mmx", "ssse3"}, {"avx2gather", "avx2"},
      {"adox_adcx", "adx"}, {"avxaes", "aes"},     {"avx_gfni", "gfni"}};
  const std::string name = lower(ZydisISASetGetString(instruction.meta.isa_set));
  if (name.starts_with("avx512")) {
    return avx512_sets(name);
  }
  return set_named(lookup(spellings, name).value_or(normal_isa(name)));
}

Traits traits_of(const ZydisDecodedInstruction& instruction) {
  if (instruction.mnemonic == ZYDIS_MNEMONIC_CPUID) {
    return trait::asks_cpu;
  }
  if (instruction.mnemonic == ZYDIS_MNEMONIC_BSR) {
    return trait::bit_scan_reverse;
  }
  std::string_view name = ZydisMnemonicGetString(instruction.mnemonic);
  const auto starts = [&](Literals prefixes) { return starts_with_any(name, prefixes); };
  const bool legacy = instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
  const std::string_view extension = ZydisISAExtGetString(instruction.meta.isa_ext);
  const bool is_vector = legacy ? (extension.starts_with("SSE") || extension == "SSSE3") &&
                                      !starts({"prefetch", "popcnt", "crc32", "movnti"}) &&
                                      !name.ends_with("fence")
                                : consume(name, "v");
  if (!is_vector) {
    return 0;
  }
  const bool moves = starts({"mov", "pxor", "xorp", "zero", "pinsr", "pextr", "punpck", "insert",
                             "extract", "broadcast", "pbroadcast"});
  return (legacy ? trait::legacy_vector : trait::vex_vector) | (moves ? 0 : trait::vector_math) |
         (starts({"mulp", "muls"}) ? trait::float_multiply : 0) |
         (starts({"addp", "adds"}) ? trait::float_add : 0);
}

constexpr unsigned traits_shift = 48;
constexpr std::uint64_t known_bit = 1ULL << 62U;
constexpr std::uint64_t valid_bit = 1ULL << 63U;
static_assert(set_names.size() <= traits_shift);

[[gnu::noinline]] std::uint64_t packed_facts(const Opcode& opcode) {
  const auto instruction = identify(opcode);
  if (!instruction) {
    return known_bit;
  }
  const Traits traits = traits_of(*instruction);
  const Sets sets =
      sets_of(*instruction) | ((traits & trait::vex_vector) != 0 ? sets_named("avx") : 0);
  return known_bit | valid_bit | std::uint64_t{traits} << traits_shift | sets;
}

}  // namespace

OpcodeFacts facts_of(const Opcode& opcode) {
  static std::array<std::atomic<std::uint64_t>, std::size_t{1} << 19U> remembered;
  auto& entry =
      remembered[static_cast<unsigned>(opcode.encoding) << 17U | opcode.map << 14U |
                 opcode.length << 12U | opcode.prefix << 10U | (opcode.wide ? 0x200U : 0U) |
                 (opcode.on_registers ? 0x100U : 0U) | opcode.byte];
  std::uint64_t packed = entry.load(std::memory_order_relaxed);
  if (packed == 0) {
    packed = packed_facts(opcode);
    entry.store(packed, std::memory_order_relaxed);
  }
  return {(packed & valid_bit) != 0, packed & ((1ULL << traits_shift) - 1),
          static_cast<Traits>((packed & ~(known_bit | valid_bit)) >> traits_shift)};
}

}  // namespace tfget::inline inspect
