#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "client/config/index_options.hpp"
#include "registry/choose/candidate.hpp"
#include "registry/net/fetcher.hpp"

namespace tfget::inline sources {

class Source;

/// What one source has of one project.
struct ProjectListing {
  const Source* source = nullptr;
  std::vector<CandidatePtr> files;
  /// The URL of the project's page, and those that the page names under PEP 708.
  std::string page;
  std::set<std::string> tracks;
  std::set<std::string> alternate_locations;
};

/// A place that lists the files of projects. It decides nothing: precedence.hpp does. Safe from
/// several threads.
class Source {
 public:
  enum class Kind {
    owner,     ///< A registry, a tree of a mirror, or a file that a constraint names.
    links,     ///< pip's find-links.
    upstream,  ///< The index that a registry passes on.
    index,
  };
  /// How a source of the first kind holds a name: not at all, beside later sources, or alone.
  enum class Claim {
    none,
    shared,
    with_upstream,  ///< Of the indexes, only its own upstream may add files.
    sole,
  };

  Source(Kind kind, Url url, IndexLocation location)
      : m_kind(kind), m_url(std::move(url)), m_location(std::move(location)) {}
  virtual ~Source() = default;

  Kind kind() const { return m_kind; }
  const Url& url() const { return m_url; }
  /// How it was configured.
  const IndexLocation& location() const { return m_location; }

  virtual Claim claim(const std::string& /*name*/) const { return Claim::none; }
  /// Why such a source does not let a later one's file be taken now; empty if it does.
  virtual std::string holds_back(const Candidate& /*file*/) const { return {}; }
  /// An Error if it cannot be asked, since an empty listing would let another source stand in.
  virtual ProjectListing list(const std::string& name) const = 0;
  /// That of a file that it lists, if that is known without a download.
  virtual std::optional<Digest> sha256_of(const IndexFile& file) const { return file.sha256; }

 private:
  Kind m_kind;
  Url m_url;
  IndexLocation m_location;
};

using SourcePtr = std::unique_ptr<const Source>;

/// These borrow what they are given.
SourcePtr registry_source(const RegistryReader& registry);
SourcePtr upstream_source(const RegistryReader& registry, Fetcher& fetcher);
/// An index, or with `Kind::links` a find-links.
SourcePtr index_source(Source::Kind kind, const Url& url, const IndexLocation& location,
                       Fetcher& fetcher);
/// The one file of `name`.
SourcePtr file_source(const std::string& name, const IndexLocation& location);

}  // namespace tfget::inline sources
