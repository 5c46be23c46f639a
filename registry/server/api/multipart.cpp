#include "registry/server/api/multipart.hpp"

#include <algorithm>

#include "registry/server/core/limits.hpp"
#include "schema/base/error.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline server {
namespace {

/// The value of `wanted` in a header such as `form-data; name="a"; filename=b`.
std::optional<std::string> parameter_of(std::string_view header, std::string_view wanted) {
  for (header = cut(header, ";").second; !header.empty(); header = cut(header, ";").second) {
    const auto [name, rest] = cut(header, "=");
    std::string_view value = trim(rest);
    const bool quoted = consume(value, "\"");
    header = quoted ? cut(value, "\"").second : value;
    if (lower(trim(name)) == wanted) {
      return std::string(quoted ? cut(value, "\"").first : trim(cut(value, ";").first));
    }
  }
  return std::nullopt;
}

}  // namespace

MultipartReader::MultipartReader(std::string_view content_type, OnPart on_part)
    : m_on_part(std::move(on_part)) {
  constexpr std::size_t longest_boundary = 200;
  const std::string boundary = parameter_of(content_type, "boundary").value_or("");
  if (!lower(content_type).starts_with("multipart/form-data") || boundary.empty() ||
      boundary.size() > longest_boundary) {
    fail(ErrorKind::usage, "an upload must be multipart/form-data with a boundary, not {}",
         quoted_input(content_type));
  }
  m_delimiter = "\r\n--" + boundary;
}

void MultipartReader::feed(std::string_view bytes) {
  m_unread += bytes;
  while (m_place != Place::end && (m_place == Place::content ? read_content() : read_header())) {
  }
  if (m_place == Place::end) {
    m_unread.clear();
  }
}

bool MultipartReader::read_content() {
  const std::size_t found = m_unread.find(m_delimiter);
  // What may be the start of a delimiter waits for the next bytes.
  const std::size_t sure = found != std::string::npos
                               ? found
                               : m_unread.size() - std::min(m_unread.size(), m_delimiter.size());
  m_sink(std::string_view(m_unread).substr(0, sure));
  m_unread.erase(0, sure + (found != std::string::npos ? m_delimiter.size() : 0));
  m_place = found != std::string::npos ? Place::header : Place::content;
  return found != std::string::npos;
}

bool MultipartReader::read_header() {
  if (m_unread.starts_with("--")) {
    m_place = Place::end;
    return false;
  }
  const std::size_t end = m_unread.find("\r\n\r\n");
  if (std::min(end, m_unread.size()) > limits::request_header) {
    fail(ErrorKind::usage, "the header of a part is longer than the limit of {} bytes",
         limits::request_header);
  }
  if (end == std::string::npos) {
    return false;
  }
  const Strings header = lines(m_unread.substr(0, end));
  const auto disposition = std::ranges::find_if(header, [](const std::string& line) {
    return lower(line).starts_with("content-disposition:");
  });
  const auto name = disposition != header.end() ? parameter_of(*disposition, "name") : std::nullopt;
  if (!name) {
    fail(ErrorKind::usage, "a part of the form has no name");
  }
  m_sink = m_on_part(*name, parameter_of(*disposition, "filename"));
  m_unread.erase(0, end + 4);
  m_place = Place::content;
  return true;
}

void MultipartReader::finish() const {
  if (m_place != Place::end) {
    fail(ErrorKind::usage, "the form ends before its closing boundary");
  }
}

}  // namespace tfget::inline server
