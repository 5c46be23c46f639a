#pragma once

#include <optional>
#include <string>

#include "schema/model/build.hpp"

namespace tfget::inline compat {

/// A search's filters as typed; an empty one admits everything.
struct FilterText {
  std::string isa;
  std::string cc;
  std::string cuda;
  std::string cudnn;
  std::string glibc;
  std::string python;
  std::string os;
};

/// Each filter describes a machine, and admits the builds that suit that side of it.
class BuildFilter {
 public:
  /// A filter that cannot be read is a usage Error.
  explicit BuildFilter(const FilterText& text);
  bool admits(const Build& build) const;

 private:
  bool suits_system(const Build& build) const;
  bool suits_gpu(const Build& build) const;

  std::optional<IsaSet> m_isa;
  std::optional<ComputeCapability> m_cc;
  std::optional<NumericVersion> m_cuda;
  std::optional<NumericVersion> m_cudnn;
  std::optional<NumericVersion> m_glibc;
  std::optional<NumericVersion> m_python;
  std::string m_os;
};

}  // namespace tfget::inline compat
