#include "registry/choose/flavour.hpp"

#include <algorithm>
#include <array>

#include "schema/base/text.hpp"

namespace tfget::inline choose {
namespace {

struct OtherToolkit {
  std::string_view name;
  std::string_view label;
  std::string_view library;
};
constexpr std::array other_toolkits{OtherToolkit{"ROCm", "rocm", "libamdhip64.so"},
                                    OtherToolkit{"XPU", "xpu", "libtorch_xpu.so"}};

}  // namespace

std::optional<Flavour> Flavour::of(const Version& version) {
  if (version.local.empty()) {
    return std::nullopt;
  }
  const std::string& label = version.local.front();
  std::string_view digits = label;
  const std::string_view kind = take_while(digits, is_alpha);
  const auto number = parse_uint(digits);
  if (label == "cpu") {
    return Flavour{label};
  }
  // The last digit is the minor, as in cu92 and cu126, but cu12 names only a major.
  if (kind == "cu" && number && digits.size() <= 3) {
    const auto whole = static_cast<std::uint32_t>(*number);
    return Flavour{label, whole < 70 ? NumericVersion::of_major(whole)
                                     : NumericVersion(whole / 10, whole % 10)};
  }
  for (const OtherToolkit& toolkit : other_toolkits) {
    if (kind == toolkit.label && (digits.empty() || number)) {
      return Flavour{join(version.local, "."), {}, std::string(toolkit.name)};
    }
  }
  return std::nullopt;
}

std::string other_toolkit_of(const Build& build) {
  if (const auto flavour = Flavour::of(build.version); flavour && !flavour->other_toolkit.empty()) {
    return flavour->other_toolkit;
  }
  // A wheel with a backend for each vendor is for all of them.
  for (const OtherToolkit& toolkit : other_toolkits) {
    const auto is_it = [&](const std::string& name) { return name.starts_with(toolkit.library); };
    if ((std::ranges::any_of(build.libraries, is_it, &LibraryNeed::name) ||
         std::ranges::any_of(build.provides, is_it)) &&
        !build.uses_cuda()) {
      return std::string(toolkit.name);
    }
  }
  return {};
}

bool goes_with(const Flavour& extension, const Version& framework) {
  const auto own = Flavour::of(framework);
  return own ? own->label == extension.label : extension.cuda || !framework.local.empty();
}

}  // namespace tfget::inline choose
