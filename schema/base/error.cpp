#include "schema/base/error.hpp"

namespace tfget::inline base {

std::string_view to_string(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::usage:
      return "usage";
    case ErrorKind::no_fit:
      return "no-fit";
    case ErrorKind::integrity:
      return "integrity";
    case ErrorKind::smoke:
      return "smoke";
    case ErrorKind::unreachable:
      return "unreachable";
    case ErrorKind::interrupted:
      return "interrupted";
    case ErrorKind::failure:
      break;
  }
  return "failure";
}

Error::Error(ErrorKind kind, const std::string& message, std::string hint,
             std::vector<std::string> details)
    : std::runtime_error(message),
      m_kind(kind),
      m_hint(std::move(hint)),
      m_details(std::move(details)) {}

Error Error::within(std::string_view context) const {
  return Error(m_kind, fmt::format("{}: {}", context, what()), m_hint, m_details).with_code(m_code);
}

Error Error::as(ErrorKind kind) const {
  return Error(kind, what(), m_hint, m_details).with_code(m_code);
}

Error Error::with_code(std::string_view code) const {
  Error error = *this;
  error.m_code = code;
  return error;
}

}  // namespace tfget::inline base
