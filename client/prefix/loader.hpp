#pragma once

#include <functional>
#include <string>

#include "client/prefix/arrange.hpp"

// Linux does not look for a library beside the one that needs it, unless that one's run path says
// so. It does take one that is loaded already, so the rest are loaded first. No signed byte is
// patched.

namespace tfget::inline prefix {

/// Gives the library of a name in one folder, if there is one.
using LibraryFolder = std::function<std::optional<SharedObject>(const std::string& name)>;

/// Those in `folder`, by name, that `main` would not find there: what it links, directly or not,
/// and what it `opens` as it runs.
Strings preloads_for(const SharedObject& main, const Strings& opens, const LibraryFolder& folder);

/// A shared library without code, which loads `needed` from its own folder. Their symbols are found
/// through it. `model` is the start of any library for the same machine. Pure.
std::string loader_library(const Strings& needed, std::string_view model);
inline constexpr std::size_t loader_model_size = 52;

}  // namespace tfget::inline prefix
