#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tfget::inline host {

/// The 64-bit entries of an ld.so.cache, in its order of precedence.
std::vector<std::pair<std::string, std::string>> parse_loader_cache(std::string_view bytes);

}  // namespace tfget::inline host
