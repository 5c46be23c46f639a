#pragma once

#include "schema/base/text.hpp"

namespace tfget::inline base {

/// The one of `names` that `typed` is most likely a slip for; empty if none is close.
std::string likely_meant(std::string_view typed, const Strings& names);

/// "did you mean NAME?", or else `otherwise`.
std::string spelling_hint(std::string_view typed, const Strings& names, std::string otherwise = {});

}  // namespace tfget::inline base
