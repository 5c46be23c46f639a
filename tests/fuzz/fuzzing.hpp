#pragma once

#include <cstdint>
#include <cstdlib>
#include <source_location>
#include <string_view>

#include "registry/inspect/binary/binary.hpp"
#include "registry/inspect/gpu_code.hpp"
#include "schema/base/error.hpp"

namespace tfget {

inline void require(bool promise, std::source_location place = std::source_location::current()) {
  if (!promise) {
    fmt::print(stderr, "{}:{}: a promise is broken\n", place.file_name(), place.line());
    std::abort();
  }
}

/// A reader may refuse its input as bad, or as of another format. Any other exception is a finding.
template <class Read>
int fuzz(const std::uint8_t* data, std::size_t size, const Read& read) {
  try {
    read(MemorySource({reinterpret_cast<const char*>(data), size}));
  } catch (const Error& error) {
    require(error.kind() == ErrorKind::usage || error.kind() == ErrorKind::integrity ||
            error.hint() == "upgrade tfget");
  }
  return 0;
}

/// Inputs that begin otherwise are left out of the corpus, so each format gets its whole time.
inline int fuzz_binary(const std::uint8_t* data, std::size_t size, std::string_view magic) {
  if (!std::string_view(reinterpret_cast<const char*>(data), size).starts_with(magic)) {
    return -1;
  }
  return fuzz(data, size, [](const ByteSource& source) {
    if (const auto binary = read_binary(source)) {
      for (const auto& section : binary->sections) {
        require(source.holds(section.offset, section.size));
      }
      read_gpu_code(source, *binary);
      for_each_export(source, *binary, [](std::string_view name) { printable(name); });
    }
  });
}

}  // namespace tfget
