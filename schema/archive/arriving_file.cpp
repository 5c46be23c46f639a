#include "schema/archive/arriving_file.hpp"

#include "schema/base/error.hpp"
#include "schema/base/limits.hpp"

namespace tfget::inline archive {

void ArrivingFile::grow_to(std::uint64_t size) {
  const std::scoped_lock lock(m_mutex);
  m_abandoned = m_abandoned || size < m_arrived;
  m_arrived = size;
  m_changed.notify_all();
}

void ArrivingFile::complete() {
  const std::scoped_lock lock(m_mutex);
  m_complete = true;
  m_changed.notify_all();
}

void ArrivingFile::abandon() {
  const std::scoped_lock lock(m_mutex);
  m_abandoned = true;
  m_changed.notify_all();
}

bool ArrivingFile::is_abandoned() const {
  const std::scoped_lock lock(m_mutex);
  return m_abandoned;
}

std::uint64_t ArrivingFile::size() const {
  return limits::artifact;
}

void ArrivingFile::wait_for(std::uint64_t size) const {
  std::unique_lock lock(m_mutex);
  m_changed.wait(lock, [&] { return m_abandoned || m_complete || m_arrived >= size; });
  if (m_abandoned) {
    fail(ErrorKind::failure, "{} was abandoned", m_path.string());
  }
}

std::shared_ptr<const File> ArrivingFile::opened_with(std::uint64_t size) const {
  const std::scoped_lock lock(m_mutex);
  if (!m_file || m_file->size() < size) {
    m_file = std::make_shared<const File>(File::open(m_path));
  }
  return m_file;
}

void ArrivingFile::read_checked(std::uint64_t offset, std::span<char> out) const {
  wait_for(offset + out.size());
  opened_with(offset + out.size())->read_into(offset, out);
}

}  // namespace tfget::inline archive
