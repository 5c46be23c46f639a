#include "schema/model/gpu.hpp"

#include "schema/base/error.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline model {

ComputeCapability ComputeCapability::parse(std::string_view text) {
  const auto target = GpuTarget::try_parse(text);
  if (!target) {
    fail(ErrorKind::usage, "{} is not a compute capability, such as 6.1", quoted_input(text));
  }
  return target->cc;
}

std::string ComputeCapability::str() const {
  return fmt::format("{}.{}", major, minor);
}

std::optional<GpuTarget> GpuTarget::try_parse(std::string_view text) {
  const std::string lowered = lower(trim(text));
  text = lowered;
  if (consume(text, "sm") || consume(text, "compute")) {
    consume(text, "_");
  }
  std::string_view major = take_while(text, is_digit);
  std::string_view minor;
  if (consume(text, ".")) {
    minor = take_while(text, is_digit);
  } else if (major.size() >= 2) {
    minor = major.substr(major.size() - 1);
    major.remove_suffix(1);
  }
  if (major.empty() || major.size() > 2 || minor.size() != 1 ||
      !(text.empty() || text == "a" || text == "f")) {
    return std::nullopt;
  }
  return GpuTarget{{static_cast<int>(*parse_uint(major)), minor[0] - '0'},
                   text.empty() ? '\0' : text[0]};
}

GpuTarget GpuTarget::parse(std::string_view text) {
  if (const auto target = try_parse(text)) {
    return *target;
  }
  fail(ErrorKind::usage, "{} is not a GPU target, such as 6.1, 9.0a or 10.0f", quoted_input(text));
}

std::string GpuTarget::str() const {
  return suffix != '\0' ? cc.str() + suffix : cc.str();
}

}  // namespace tfget::inline model
