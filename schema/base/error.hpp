#pragma once

#include <fmt/core.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tfget::inline base {

/// What went wrong, as far as a caller can act on it. The values are the program's exit codes.
enum class ErrorKind {
  failure = 1,
  usage = 2,
  no_fit = 3,
  integrity = 4,
  smoke = 5,
  unreachable = 6,
  interrupted = 130,
};

std::string_view to_string(ErrorKind kind);

inline constexpr std::string_view refusal_code = "refused";

/// The one exception that tfget throws on purpose: what failed, the facts, and a next step.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, std::string hint = {},
        std::vector<std::string> details = {});

  ErrorKind kind() const { return m_kind; }
  const std::string& hint() const { return m_hint; }
  const std::vector<std::string>& details() const { return m_details; }
  /// A word that tells a program which failure of its kind this is; empty for most.
  const std::string& code() const { return m_code; }
  /// Whether a source turned the user's credentials away, or they could not be sent to it.
  bool is_refusal() const { return m_code == refusal_code; }

  /// The same error with "context: " before its message.
  Error within(std::string_view context) const;
  /// The same error as another kind: malformed input, say, is an integrity fault once signed.
  Error as(ErrorKind kind) const;
  Error with_code(std::string_view code) const;

 private:
  ErrorKind m_kind;
  std::string m_hint;
  std::vector<std::string> m_details;
  std::string m_code;
};

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(kind, fmt::format(message, std::forward<Args>(args)...));
}

/// What `work` returns; nothing if it throws an Error.
template <class Work>
auto unless_error(Work work) -> std::optional<decltype(work())> {
  try {
    return work();
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// What `work` returns. An Error of its has "context: " put before the message.
template <class Work>
auto in_context(std::string_view context, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    throw error.within(context);
  }
}

}  // namespace tfget::inline base
