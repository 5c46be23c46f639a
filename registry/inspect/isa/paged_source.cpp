#include "registry/inspect/isa/paged_source.hpp"

#include <algorithm>

namespace tfget::inline inspect {

void PagedSource::read_checked(std::uint64_t offset, std::span<char> out) const {
  constexpr std::uint64_t page_size = 4096;
  const std::uint64_t start = offset - offset % page_size;
  if (offset + out.size() > start + page_size) {
    return m_source->read_into(offset, out);
  }
  const std::scoped_lock lock(m_mutex);
  Page& page = m_pages.at(start / page_size % m_pages.size());
  if (page.start != start || page.bytes.empty()) {
    page = {start, m_source->read(start, std::min(page_size, size() - start))};
  }
  page.bytes.copy(out.data(), out.size(), offset - start);
}

}  // namespace tfget::inline inspect
