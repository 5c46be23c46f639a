#include "client/host/linux/loader_cache.hpp"

#include <algorithm>
#include <array>

#include "schema/base/bytes.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline host {

std::vector<std::pair<std::string, std::string>> parse_loader_cache(std::string_view bytes) {
  constexpr std::size_t header_size = 48;
  constexpr std::size_t entry_size = 24;
  // Before glibc 2.32 a table in an older format came first. Offsets count from this header.
  bytes.remove_prefix(std::min(bytes.find("glibc-ld.so.cache1.1"), bytes.size()));
  std::vector<std::pair<std::string, std::string>> entries;
  if (bytes.size() < header_size) {
    return entries;
  }
  const auto text_at = [&](std::size_t offset) {
    return std::string(cut(bytes.substr(std::min(offset, bytes.size())), {"\0", 1}).first);
  };
  const std::size_t count =
      std::min<std::size_t>(le32(bytes, 20), (bytes.size() - header_size) / entry_size);
  for (std::size_t at = header_size; at < header_size + count * entry_size; at += entry_size) {
    const auto machine = le32(bytes, at) >> 8U;
    constexpr std::array<std::uint32_t, 5> wide_machines{
        0x03, 0x04, 0x05, 0x0a, 0x10};  // x86-64, s390x, ppc64, aarch64, riscv64
    if (includes(wide_machines, machine)) {
      entries.emplace_back(text_at(le32(bytes, at + 4)), text_at(le32(bytes, at + 8)));
    }
  }
  return entries;
}

}  // namespace tfget::inline host
