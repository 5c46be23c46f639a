#pragma once

#include <map>
#include <string>
#include <string_view>

namespace tfget::inline net {

/// "user:password" for each machine in a .netrc. Its `default` entry is left out, since it would
/// follow a redirect anywhere.
std::map<std::string, std::string> parse_netrc(std::string_view text);

}  // namespace tfget::inline net
