#pragma once

#include <set>
#include <string>
#include <string_view>

namespace tfget::inline model {

/// Instruction sets under the names that Linux prints in /proc/cpuinfo. Any name may appear, so a
/// host or a build newer than this program is still compared.
using IsaSet = std::set<std::string>;

/// Linux's name for a set: `sse3` is `pni`, `lzcnt` is `abm`, `SSE4.1` is `sse4_1`.
std::string normal_isa(std::string_view name);
/// The name that people know: "SSE3", "SSE4.1", "AVX2", "AVX-512F".
std::string isa_label(std::string_view name);
/// The labels, oldest set first, with commas; "baseline" if there is none.
std::string isa_labels(const IsaSet& isa);

/// `isa` with every set that a CPU which has them must also have: AVX2 brings AVX and SSE4.2.
IsaSet with_implied(IsaSet isa);
/// Orders builds by the vector code they use; wider is greater.
int isa_width(const IsaSet& isa);

}  // namespace tfget::inline model
