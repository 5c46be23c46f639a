#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "registry/net/url.hpp"
#include "schema/base/digest.hpp"
#include "schema/base/hashes.hpp"
#include "schema/base/json.hpp"
#include "schema/base/text.hpp"
#include "schema/base/time.hpp"
#include "schema/model/build.hpp"
#include "schema/model/version.hpp"

namespace tfget::inline read {

/// One file on a Python index's page for a project.
struct IndexFile {
  std::string filename;
  Url url;
  std::optional<Digest> sha256;
  std::optional<std::uint64_t> size;
  std::optional<Time> uploaded;
  std::string requires_python;
  std::optional<std::string> yanked;  ///< The reason, which may be empty.
  /// Whether URL.metadata holds its METADATA (PEP 658), and that file's digest.
  bool has_metadata = false;
  std::optional<Digest> metadata_sha256;
  /// `uploaded` as the page wrote it, with its fractions of a second; may be empty.
  std::string upload_time;
  /// What it and its metadata file must hash to, besides any SHA-256 above.
  Hashes hashes;
  Hashes metadata_hashes;
  /// What a registry's server has read from it and signed; null for most.
  std::shared_ptr<const Build> reading;
};

struct IndexPage {
  std::vector<IndexFile> files;
  /// The URLs of the pages elsewhere that it extends, and of those that its owner also keeps (PEP
  /// 708).
  Strings tracks;
  Strings alternate_locations;
};

/// Those in a table of hashes by algorithm, and in the fragment of the file's address.
Hashes hashes_in(const JsonView& table, const Url& url);

/// PEP 691 and 700. Links that cannot be followed are left out, here and in HTML: among them any
/// from a remote page to a local file.
IndexPage parse_json_page(std::string_view text, const Url& page);
/// PEP 503 and 592.
IndexPage parse_html_page(std::string_view text, const Url& page);

/// The version in the name of a wheel or source archive of `project`.
std::optional<Version> version_in(std::string_view filename, const std::string& project);
/// The version in the name of a source archive of `name`; nothing for any other file.
std::optional<Version> version_of_sdist(std::string_view filename, const std::string& name);

}  // namespace tfget::inline read
