#pragma once

#include <cstdint>
#include <string_view>

namespace tfget::inline base {

/// Where long work tells what it is doing. This base class is silent. Calls may come from several
/// threads.
class Reporter {
 public:
  virtual ~Reporter() = default;
  virtual void note(std::string_view /*message*/) {}
  virtual void warn(std::string_view /*message*/) {}
  /// `total` is 0 when it is not known.
  virtual void progress(std::string_view /*task*/, std::uint64_t /*done*/,
                        std::uint64_t /*total*/) {}
  virtual void finished(std::string_view /*task*/) {}
};

}  // namespace tfget::inline base
