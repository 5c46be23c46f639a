#pragma once

#include <array>
#include <mutex>

#include "schema/base/bytes.hpp"

namespace tfget::inline inspect {

/// Keeps the pages that short reads touch. A large library takes a million such reads, of unwind
/// records and stubs, and a call to the system for each would cost more than decoding its code.
/// Safe from several threads.
class PagedSource final : public ByteSource {
 public:
  /// Borrows `source`.
  explicit PagedSource(const ByteSource& source) : m_source(&source) {}
  std::uint64_t size() const override { return m_source->size(); }

 private:
  struct Page {
    std::uint64_t start = 0;
    std::string bytes;
  };
  void read_checked(std::uint64_t offset, std::span<char> out) const override;

  const ByteSource* m_source;
  mutable std::mutex m_mutex;
  mutable std::array<Page, 509> m_pages;
};

}  // namespace tfget::inline inspect
