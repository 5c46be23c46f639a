#pragma once

#include <vector>

#include "registry/net/fetcher.hpp"
#include "registry/read/index_page.hpp"

namespace tfget::inline read {

// Reading a place where people share builds, without being told what kind of place it is.

struct SharedFiles {
  /// Those of a directory, a page of links or a release listing.
  std::vector<IndexFile> files;
  /// For a Python index: its address and its projects.
  std::optional<Url> index;
  Strings projects;
  /// For one of devpi's indexes, whose pages also list what it inherits: the path under which its
  /// own files are, and the indexes that it inherits from.
  std::string own_path;
  Strings bases;
};

/// Those whose names are a wheel's, a source archive's or a library's, in order.
std::vector<IndexFile> builds_among(std::vector<Path> paths);

/// Nothing if there is no such place. A directory is searched to any depth.
std::optional<SharedFiles> read_shared(Fetcher& fetcher, const Url& url);

/// Gives a project's files the upload times that devpi has, and leaves out of its pages for pip.
void add_devpi_times(Fetcher& fetcher, const Url& index, const std::string& project,
                     std::vector<IndexFile>& files);

/// The address in GitHub's API of a repository's releases, or of the one that `url` names. Any
/// other address is given back.
Url releases_address(const Url& url);
/// The files of one release or of a list of them, as GitHub's API gives it. Drafts are left out.
std::vector<IndexFile> release_files(const JsonView& listing, const Url& page);

}  // namespace tfget::inline read
