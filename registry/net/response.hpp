#pragma once

#include <cstdint>
#include <optional>

#include "registry/net/connection.hpp"

// What the head of a response says.

namespace tfget::inline net {

/// The code of the Error for a file that its source says is not there.
inline constexpr std::string_view missing_code = "missing";

/// The seconds in its Retry-After, at least 1; 0 if it gives none.
int asked_wait(const HttpResponse& response);

/// Throws a TransientError if another try may fare better, and otherwise an Error.
[[noreturn]] void reject_status(const HttpResponse& response);

struct ContentRange {
  std::uint64_t start;
  std::uint64_t total;
};

/// Nothing unless it is a sound answer to a request for a range.
std::optional<ContentRange> content_range(const HttpResponse& response);

}  // namespace tfget::inline net
