#pragma once

#include <string>
#include <string_view>

// Proxies, portals and firewalls send their error pages with HTTP 200. These tell such a page from
// what was asked for.

namespace tfget::inline net {

/// Whether a file of this name is a wheel, a source archive or another compressed archive.
bool is_archive_name(std::string_view filename);
/// Whether `start`, the first bytes of a file or all of them, can be those of such an archive.
bool is_archive_start(std::string_view start);
/// Whether it has the headers of a package's METADATA.
bool is_metadata(std::string_view text);
/// Whether an HTML page that links to no file says that there are none.
bool is_empty_listing(std::string_view html);

/// "the server sent an error page in place of WHAT", with the start of what the page says.
std::string error_page_message(std::string_view what, std::string_view page);
inline constexpr const char* error_page_hint =
    "a proxy or a sign-in page may be in the way; open the URL in a browser to check";

}  // namespace tfget::inline net
