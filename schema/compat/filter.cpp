#include "schema/compat/filter.hpp"

#include <algorithm>

#include "schema/base/ranges.hpp"
#include "schema/compat/judge.hpp"

namespace tfget::inline compat {
namespace {

std::optional<NumericVersion> optional_version(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(NumericVersion::parse(text));
}

/// Compared on the parts that both give, so 10 matches 10.1 either way round.
bool same_release(const std::optional<NumericVersion>& wanted,
                  const std::optional<NumericVersion>& actual) {
  return !wanted ||
         (actual && (*actual)[0] == (*wanted)[0] &&
          (std::min(actual->size(), wanted->size()) < 2 || (*actual)[1] == (*wanted)[1]));
}

}  // namespace

BuildFilter::BuildFilter(const FilterText& text)
    : m_cc(text.cc.empty() ? std::nullopt : std::optional(ComputeCapability::parse(text.cc))),
      m_cuda(optional_version(text.cuda)),
      m_cudnn(optional_version(text.cudnn)),
      m_glibc(optional_version(text.glibc)),
      m_python(optional_version(text.python)),
      m_os(lower(text.os)) {
  if (!m_os.empty() && m_os != "linux" && m_os != "windows" && m_os != "macos") {
    fail(ErrorKind::usage, "{} is not linux, windows or macos", quoted_input(text.os));
  }
  if (!text.isa.empty()) {
    IsaSet named = to_set(mapped(words(text.isa, ", /+"), normal_isa));
    named.emplace("sse2");
    m_isa = with_implied(std::move(named));
    // No CPU has these without the sets that came out beside them.
    if (m_isa->contains("sse4_2")) {
      m_isa->emplace("popcnt");
    }
    if (m_isa->contains("avx2")) {
      m_isa->insert({"f16c", "fma", "bmi1", "bmi2", "abm", "movbe"});
    }
  }
}

bool BuildFilter::suits_system(const Build& build) const {
  const auto suits = [&](const std::string& tag) {
    const Platform platform = Platform::parse(tag);
    const bool libc_fits = !m_glibc || (platform.os == "linux" && platform.libc != "musl" &&
                                        std::max(platform.libc_version, build.glibc) <= m_glibc);
    return platform.os == "any" || ((m_os.empty() || platform.os == m_os) && libc_fits);
  };
  return std::ranges::any_of(build.tag.platforms, suits) &&
         (!m_isa || std::ranges::includes(*m_isa, build.isa)) &&
         (!m_python || python_distance(build.tag, {*m_python, ""}));
}

bool BuildFilter::suits_gpu(const Build& build) const {
  if (!same_release(m_cuda, build.cuda) || !same_release(m_cudnn, build.cudnn)) {
    return false;
  }
  return !m_cc || (build.uses_cuda() && !judge_on_gpu(build, *m_cc).usable_gpus.empty());
}

bool BuildFilter::admits(const Build& build) const {
  return suits_system(build) && suits_gpu(build);
}

}  // namespace tfget::inline compat
