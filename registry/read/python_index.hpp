#pragma once

#include <optional>
#include <string>

#include "registry/net/fetcher.hpp"
#include "registry/read/index_page.hpp"

// Reading the places where pip would look.

namespace tfget::inline read {

/// The file at a URL, with the hashes in its fragment.
IndexFile file_at(const Url& url);
/// Whether its name starts with that of the project.
bool may_belong_to(const IndexFile& file, const std::string& name);

/// The files on a page, in a directory, or at the URL of one archive. There are none if it is not
/// there.
IndexPage read_links(Fetcher& fetcher, const Url& url);
/// The files on `index`'s page for `name` that may belong to it.
IndexPage read_project(Fetcher& fetcher, const Url& index, const std::string& name);

/// A wheel's METADATA without downloading it: from its metadata file, or through ranges. Nothing
/// where the server offers neither. Text read through ranges has not been checked by any digest.
std::optional<std::string> metadata_of(Fetcher& fetcher, const IndexFile& wheel);

}  // namespace tfget::inline read
