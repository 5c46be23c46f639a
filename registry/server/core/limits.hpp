#pragma once

#include "schema/base/limits.hpp"

/// The caps on what a server takes. docs/limits.md lists them for users.
namespace tfget::limits {

inline constexpr std::uint32_t request_header = 32 * kib;
inline constexpr std::size_t request_target = 8 * kib;
inline constexpr std::uint64_t request_body = 256 * kib;  ///< JSON and forms.
inline constexpr std::uint64_t statement_body = 4 * mib;
inline constexpr std::uint64_t hosts_body = 4 * mib;
inline constexpr std::uint64_t form_fields = 4 * mib;  ///< All that twine sends beside the file.
inline constexpr std::uint64_t inspection_memory = 4 * gib;
inline constexpr int inspection_seconds = 1800;
inline constexpr std::uint64_t page_of_results = 1000;
inline constexpr std::size_t profile = 4096;  ///< Characters.
inline constexpr std::size_t profile_hosts = 16;
inline constexpr std::size_t profile_gpus = 16;
inline constexpr std::size_t upstream_downloads = 128;

}  // namespace tfget::limits
