#include "registry/inspect/runtime/versions.hpp"

#include <algorithm>

#include "registry/inspect/binary/elf.hpp"
#include "registry/inspect/binary/pe.hpp"
#include "registry/inspect/library_facts.hpp"
#include "registry/inspect/pattern.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline inspect {
namespace {

std::optional<std::uint64_t> address_of(const File& file, const Binary& binary,
                                        std::string_view function) {
  std::optional<std::uint64_t> found;
  if (binary.format == BinaryFormat::pe) {
    for_each_pe_export(file, binary, [&](std::string_view name, std::uint64_t address) {
      found = name == function ? address : found;
    });
    return found;
  }
  ElfSymbols symbols = ElfSymbols::dynamic(file, binary);
  for (std::uint64_t index = 1; index < symbols.size() && !found; ++index) {
    if (const ElfSymbol symbol = symbols.at(index);
        symbol.exported && symbols.name(symbol) == function) {
      found = symbol.address;
    }
  }
  return found;
}

/// `mov eax, N; ret`, perhaps with a landing pad and a frame.
std::optional<std::uint32_t> x86_constant(std::string_view code) {
  consume(code, "\xf3\x0f\x1e\xfa");
  consume(code, "\x55");
  consume(code, "\x48\x89\xe5");
  if (!consume(code, "\xb8") || code.size() < 5) {
    return std::nullopt;
  }
  const std::uint32_t value = le32(code, 0);
  code.remove_prefix(4);
  consume(code, "\x48\x89\xe5");
  consume(code, "\x5d");
  return code.starts_with('\xc3') ? std::optional(value) : std::nullopt;
}

/// `movz`, perhaps `movk` for the upper half, and `ret`.
std::optional<std::uint32_t> arm_constant(std::string_view code) {
  constexpr std::uint32_t without_operand = 0x7fe0001f;
  std::uint32_t value = 0;
  for (; code.size() >= 4; code.remove_prefix(4)) {
    const std::uint32_t word = le32(code, 0);
    const std::uint32_t operand = word >> 5U & 0xffffU;
    if ((word & without_operand) == 0x52800000) {
      value = operand;
    } else if ((word & without_operand) == 0x72a00000) {
      value |= operand << 16U;
    } else if (word != 0xd503245f) {  // A landing pad.
      return word == 0xd65f03c0 ? std::optional(value) : std::nullopt;
    }
  }
  return std::nullopt;
}

/// What an exported function returns, if all that it does is return a number.
std::optional<std::uint32_t> constant_of(const Module& module, std::string_view function) {
  const File file = File::open(module.file);
  const Binary& binary = module.binary;
  const auto code_at = [&](std::uint64_t address) {
    const std::uint64_t offset =
        binary.segment_at(address) != nullptr ? binary.offset_of(address) : file.size();
    return file.read(offset, std::min<std::uint64_t>(file.size() - offset, 24));
  };
  const auto address = address_of(file, binary, function);
  if (!address) {
    return std::nullopt;
  }
  std::string code = code_at(*address);
  if (binary.arch == "aarch64") {
    return arm_constant(code);
  }
  // Microsoft's linker may export a jump to the function.
  if (code.starts_with('\xe9') && code.size() >= 5) {
    code = code_at(*address + 5 + static_cast<std::int32_t>(le32(code, 1)));
  }
  return binary.arch == "x86_64" ? x86_constant(code) : std::nullopt;
}

/// 7605 is 7.6.5, and 90100 is 9.1.0.
std::optional<VersionReading> coded_version(const Module& module, const std::string& function) {
  const auto code = constant_of(module, function);
  if (!code || *code < 1000) {
    return std::nullopt;
  }
  return VersionReading{NumericVersion::unpack(*code, *code < 10'000 ? 1000 : 10'000).value(),
                        {"", module.path, function, fmt::format("returns {}", *code)}};
}

/// What follows "NCCL version " in its banner: "2.4.8+cuda10.0".
std::string nccl_banner(const Module& module) {
  constexpr std::string_view mark = "NCCL version ";
  constexpr std::size_t room = 64;
  const Section* section = module.binary.section(".rodata");
  if (section == nullptr) {
    return {};
  }
  const File file = File::open(module.file);
  for (std::uint64_t at = 0; at < section->size; at += limits::mib) {
    const std::string piece =
        file.read(section->offset + at, std::min(section->size - at, limits::mib + room));
    for (auto found = piece.find(mark); found < limits::mib; found = piece.find(mark, found + 1)) {
      std::string_view rest = std::string_view(piece).substr(found + mark.size(), room / 2);
      if (NumericVersion::leading(rest)) {
        return std::string(
            take_while(rest, [](char c) { return is_alnum(c) || c == '.' || c == '+'; }));
      }
    }
  }
  return {};
}

std::optional<VersionReading> from_banner(const Module& module, std::string_view after) {
  const std::string banner = nccl_banner(module);
  const auto version = NumericVersion::leading(after.empty() ? banner : cut(banner, after).second);
  if (!version) {
    return std::nullopt;
  }
  return VersionReading{*version, {"", module.path, ".rodata", "NCCL version " + banner}};
}

}  // namespace

std::optional<VersionReading> library_version(const Part& part, std::string_view origin) {
  const Module& module = part.module;
  const LibraryName name = LibraryName::parse(base_name(origin));
  std::optional<VersionReading> own;
  if (name.group == LibraryGroup::cudnn) {
    own = coded_version(module, "cudnnGetVersion");
  } else if (name.stem == "nvinfer") {
    own = coded_version(module, "getInferLibVersion");
  } else if (name.group == LibraryGroup::nccl) {
    own = from_banner(module, "");
  }
  auto named = NumericVersion::try_parse(name.suffix);
  if (!named || named->size() < 3) {
    // Before 11, the runtime's name was its release.
    named = name.stem == "cudart" ? cuda_in_soname(base_name(module.path)) : std::nullopt;
  }
  if (own || !named || named->size() < 2) {
    return own;
  }
  return VersionReading{*named, {"", std::string(origin), "", "from its name"}};
}

std::optional<VersionReading> cuda_built_for(const Part& part) {
  const Module& module = part.module;
  const LibraryGroup group = LibraryName::parse(base_name(module.path)).group;
  if (group == LibraryGroup::nccl) {
    return from_banner(module, "+cuda");
  }
  const std::string function = "cudnnGetCudartVersion";
  const auto code = group == LibraryGroup::cudnn ? constant_of(module, function) : std::nullopt;
  if (!code || *code < 1000) {
    return std::nullopt;
  }
  return VersionReading{{*code / 1000, *code % 1000 / 10},
                        {"", module.path, function, fmt::format("returns {}", *code)}};
}

}  // namespace tfget::inline inspect
