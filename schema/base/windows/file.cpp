#include "schema/base/file.hpp"

#include <algorithm>
#include <array>

#include "schema/base/files.hpp"
#include "schema/base/part_file.hpp"
#include "schema/base/system.hpp"
#include "schema/base/windows/win32.hpp"

namespace tfget::inline base {
namespace {

constexpr DWORD read_and_write = GENERIC_READ | GENERIC_WRITE;

/// Windows says only that access to a folder is denied.
[[noreturn]] void fail_to_open(std::string_view action, const Path& path) {
  const std::error_code cause = last_error();
  if (cause.value() == ERROR_ACCESS_DENIED && is_folder(path)) {
    fail(ErrorKind::usage, "cannot {} {}: it is a folder", action, path.string());
  }
  fail_on_path(action, path, cause);
}

void close_written(SystemHandle& file, const Path& path) {
  if (::CloseHandle(handle_of(std::exchange(file, no_handle))) == FALSE) {
    fail_on_path("write", path, last_error());
  }
}

}  // namespace

File::File(const Path& path, SystemHandle opened, std::string_view action) {
  Handle file(handle_of(opened));
  LARGE_INTEGER size{};
  if (!file || ::GetFileSizeEx(file.value, &size) == FALSE) {
    fail_to_open(action, path);
  }
  m_path = path;
  m_size = static_cast<std::uint64_t>(size.QuadPart);
  m_handle = file.release();
}

File File::open(const Path& path) {
  return {path, open_shared(path, GENERIC_READ, OPEN_EXISTING).release(), "read"};
}

File File::create(const Path& path, FileMode mode) {
  std::optional<OwnerOnly> rights;
  auto* security = mode == FileMode::secret ? &rights.emplace().attributes : nullptr;
  return {path, open_shared(path, read_and_write, CREATE_NEW, 0, security).release(), "create"};
}

File File::append_to(const Path& path) {
  return {path, open_shared(path, read_and_write, OPEN_ALWAYS).release(), "open"};
}

File::~File() {
  const Handle closing(handle_of(m_handle));
}

void File::read_checked(std::uint64_t offset, std::span<char> out) const {
  while (!out.empty()) {
    OVERLAPPED place{};
    place.Offset = static_cast<DWORD>(offset);
    place.OffsetHigh = static_cast<DWORD>(offset >> 32U);
    DWORD got = 0;
    const auto wanted = static_cast<DWORD>(std::min<std::size_t>(out.size(), 16 * limits::mib));
    if (::ReadFile(handle_of(m_handle), out.data(), wanted, &got, &place) == FALSE &&
        ::GetLastError() != ERROR_HANDLE_EOF) {
      fail_on_path("read", m_path, last_error());
    }
    if (got == 0) {
      fail(ErrorKind::failure, "{} shrank while it was being read", m_path.string());
    }
    out = out.subspan(got);
    offset += got;
  }
}

void File::write(std::string_view bytes) {
  write_at(m_handle, m_path, UINT64_MAX, bytes);
  m_size += bytes.size();
}

void File::clear() {
  if (::SetFilePointerEx(handle_of(m_handle), {}, nullptr, FILE_BEGIN) == FALSE ||
      ::SetEndOfFile(handle_of(m_handle)) == FALSE) {
    fail_on_path("empty", m_path, last_error());
  }
  m_size = 0;
}

void File::sync() {
  if (::FlushFileBuffers(handle_of(m_handle)) != FALSE) {
    return;
  }
  // It takes the right to write.
  if (::GetLastError() != ERROR_ACCESS_DENIED ||
      ::FlushFileBuffers(open_shared(m_path, GENERIC_WRITE, OPEN_EXISTING).value) == FALSE) {
    fail_on_path("write", m_path, last_error());
  }
}

void File::close() {
  close_written(m_handle, m_path);
}

void read_to_end(const Path& path, const ByteSink& sink) {
  const Handle file = path == "-" ? Handle() : open_shared(path, GENERIC_READ, OPEN_EXISTING);
  if (!file && path != "-") {
    fail_to_open("read", path);
  }
  HANDLE input = file ? file.value : ::GetStdHandle(STD_INPUT_HANDLE);
  std::array<char, 65536> buffer;
  for (DWORD got = 1; got > 0; throw_if_interrupted()) {
    if (::ReadFile(input, buffer.data(), buffer.size(), &got, nullptr) == FALSE &&
        ::GetLastError() != ERROR_BROKEN_PIPE) {
      fail_on_path("read", path, last_error());
    }
    sink({buffer.data(), got});
  }
}

FileLock::Attempt FileLock::attempt() {
  // Access is also denied for the moment in which a last holder's file is being deleted.
  constexpr int patience = 50;
  for (int tries = 0;; ++tries, sleep_milliseconds(20)) {
    Handle opened(::CreateFileW(system_path(m_path).c_str(), read_and_write, 0, nullptr,
                                OPEN_ALWAYS, FILE_FLAG_DELETE_ON_CLOSE, nullptr));
    const DWORD problem = ::GetLastError();
    if (opened) {
      m_handle = opened.release();
      return Attempt::taken;
    }
    if (problem == ERROR_SHARING_VIOLATION) {
      return Attempt::held;
    }
    if (problem == ERROR_PATH_NOT_FOUND && !is_folder(m_path.parent_path())) {
      return Attempt::gone;
    }
    if (tries == patience) {
      fail_on_path("create", m_path, last_error(problem));
    }
  }
}

bool FileLock::is_held(const Path& path) {
  const Handle opened = open_shared(path, GENERIC_READ, OPEN_EXISTING);
  return !opened && ::GetLastError() == ERROR_SHARING_VIOLATION;
}

FileLock::~FileLock() {
  ::CloseHandle(handle_of(m_handle));
}

PartFile::PartFile(Path path, FileMode /*mode*/, std::uint64_t offset, std::uint64_t /*length*/)
    : m_path(std::move(path)),
      m_handle(
          open_shared(m_path, GENERIC_WRITE, OPEN_ALWAYS, FILE_FLAG_OPEN_REPARSE_POINT).release()),
      m_offset(offset) {
  if (m_handle == no_handle) {
    fail_to_open("create", m_path);
  }
}

PartFile::~PartFile() {
  const Handle closing(handle_of(m_handle));
}

void PartFile::write(std::string_view bytes) {
  write_at(m_handle, m_path, m_offset, bytes);
  m_offset += bytes.size();
}

void PartFile::close() {
  close_written(m_handle, m_path);
}

}  // namespace tfget::inline base
