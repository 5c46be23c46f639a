#pragma once

namespace tfget::inline base {

/// For the few spellings that differ. Whatever calls the system is in a folder named for it.
#ifdef _WIN32
inline constexpr bool on_windows = true;
#else
inline constexpr bool on_windows = false;
#endif

/// What stands between the folders in PATH and its like.
inline constexpr const char* path_list_separator = on_windows ? ";" : ":";
/// The variable that lists the folders in which the loader looks first.
inline constexpr const char* library_path_variable = on_windows ? "PATH" : "LD_LIBRARY_PATH";
inline constexpr const char* program_suffix = on_windows ? ".exe" : "";

}  // namespace tfget::inline base
