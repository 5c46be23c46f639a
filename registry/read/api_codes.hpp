#pragma once

// The codes of the errors on which a registry's client acts.

namespace tfget::inline read {

/// The server lacks some of a file that it is asked to list.
inline constexpr const char* upload_incomplete_code = "upload_incomplete";
/// Publishing it would hide an upstream's project, and nobody has asked for that.
inline constexpr const char* hides_upstream_code = "hides_upstream";
/// The registry has no room for it under its quota.
inline constexpr const char* over_quota_code = "over_quota";
/// Other bytes are published in the build's place.
inline constexpr const char* build_exists_code = "build_exists";

}  // namespace tfget::inline read
