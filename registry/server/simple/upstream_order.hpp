#pragma once

#include <functional>
#include <vector>

#include "registry/read/index_page.hpp"

namespace tfget::inline server {

// Which of several upstreams a project comes from. It does no I/O but through what it is given.
//
// The first that has the name owns it, so a stranger's project on a later one never stands in. But
// a page of links or of one flavour has only some of a project's files. It is joined with the
// others that are shown to have the same project: by a common file, or by a release of which it has
// a flavour. A later index is joined in the second way only for torch and its kin.

struct UpstreamFile {
  IndexFile file;
  std::size_t upstream = 0;
  /// Whether it is a flavour, such as +cu126, that was added to another upstream's project.
  bool is_added_flavour = false;
};

struct UpstreamPlace {
  std::function<std::vector<IndexFile>()> list;
  /// Whether it has only some of each project's files. It may be known only once it has been asked.
  std::function<bool()> is_partial;
};

/// Whether an address ends with a flavour, as in /whl/cu126/ or /torch-2.5.0+cu121.html.
bool names_flavour(const Url& upstream);

/// No two files have one name.
std::vector<UpstreamFile> merge_upstreams(const std::string& project,
                                          const std::vector<UpstreamPlace>& places);

}  // namespace tfget::inline server
