#pragma once

#include <unistd.h>

#include <cerrno>

#include "schema/base/file.hpp"

namespace tfget::inline base {

inline std::error_code errno_code() {
  return {errno, std::generic_category()};
}

inline int descriptor_of(SystemHandle handle) {
  return static_cast<int>(handle);
}

/// Closes a descriptor at the end of a scope.
struct Descriptor {
  explicit Descriptor(int opened) : value(opened) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (value >= 0) {
      ::close(value);
    }
  }
  int value;
};

}  // namespace tfget::inline base
