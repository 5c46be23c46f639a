#include "registry/choose/pythons.hpp"

#include "schema/model/interpreter.hpp"

namespace tfget::inline choose {
namespace {

constexpr std::uint32_t oldest_minor = 5;
/// Some years ahead: what exists is for the sources to say.
constexpr std::uint32_t newest_minor = 24;

}  // namespace

bool is_release_of(const NumericVersion& version, const NumericVersion& wanted) {
  return (version.str() + ".").starts_with(wanted.str() + ".");
}

std::vector<NumericVersion> all_series(const std::optional<NumericVersion>& wanted) {
  if (wanted && wanted->size() > 1) {
    return {*wanted};
  }
  std::vector<NumericVersion> series;
  for (std::uint32_t minor = newest_minor; minor >= oldest_minor; --minor) {
    series.emplace_back(3, minor);
  }
  series.emplace_back(2, 7);
  std::erase_if(series,
                [&](const NumericVersion& one) { return wanted && !is_release_of(one, *wanted); });
  return series;
}

std::vector<Host> assuming(std::vector<Host> hosts, const NumericVersion& python) {
  for (Host& host : hosts) {
    host.python = python.size() > 2 ? python : NumericVersion::parse(python.str() + ".99");
    host.python_abi = usual_abi(python, host.os);
    host.interpreters.clear();
    host.unknown.erase("python");
  }
  return hosts;
}

}  // namespace tfget::inline choose
