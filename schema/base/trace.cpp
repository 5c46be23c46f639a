#include "schema/base/trace.hpp"

#include "schema/base/secret.hpp"

namespace tfget::inline base {
namespace {

std::function<void(std::string_view)>& trace_sink() {
  static std::function<void(std::string_view)> sink;
  return sink;
}

}  // namespace

void trace_with(std::function<void(std::string_view)> sink) {
  trace_sink() = std::move(sink);
}

void trace(std::string_view message) {
  if (trace_sink()) {
    trace_sink()(without_secrets(message));
  }
}

}  // namespace tfget::inline base
