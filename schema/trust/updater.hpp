#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "schema/trust/tuf.hpp"

namespace tfget::inline trust {

/// A repository's metadata folder, and a client's memory of it.
class MetadataPlaces {
 public:
  virtual ~MetadataPlaces() = default;
  /// A file of the folder, whose name is not escaped. Nothing if it is missing; an Error if it is
  /// longer than `limit`.
  virtual std::optional<std::string> fetch(const std::string& file, std::uint64_t limit) = 0;
  /// What `keep` was last given for a role; empty if nothing.
  virtual std::string recall(const std::string& role) = 0;
  /// Is given only metadata that has passed every check.
  virtual void keep(const std::string& role, const std::string& bytes) = 0;
};

/// The integrity Error for a file that trusted metadata lists and the repository lacks.
Error signed_but_missing(std::string_view path);

/// TUF 1.0's client workflow: the order in which files are asked for, checked and kept.
class Updater {
 public:
  /// Whether kept files that are still current stand in for the repository's.
  enum class Reuse { never, if_current };

  /// Brings the top-level roles up to date, starting from a trusted `root`.
  Updater(std::string_view root, Freshness freshness, MetadataPlaces& places, Reuse reuse);

  /// Searches the delegations in order, depth first. The facts have a length and a hash.
  std::optional<FileFacts> find(const std::string& target);
  /// Every target that `find` would give, which takes every role that can be reached.
  std::map<std::string, FileFacts> find_all();

  const RoleDocument& root() const { return m_trusted.root(); }
  /// The other roles read so far, each before any that lists it, so the timestamp is last.
  std::vector<const RoleDocument*> roles() const;

  /// Where a role's file lies in the metadata folder, and a target's in the targets folder.
  std::string file_of(const RoleDocument& role) const {
    return file_of(role.role(), role.version());
  }
  std::string file_of(const std::string& target, const FileFacts& facts) const;

 private:
  /// A role as one delegator names it. Another may name other keys for it.
  struct Edge {
    const RoleDocument* delegator;
    std::string role;
    Authority authority;
  };

  void update_roots();
  void update_timestamp();
  void read_listed(const std::string& role, const MetaFile& listed, std::uint64_t limit,
                   const std::function<void(const std::string&)>& accept);
  const RoleDocument& follow(const Edge& edge);
  Edge top_edge() const { return {&root(), "targets", root().authority_of("targets")}; }
  static Edge edge_of(const RoleDocument& delegator, const JsonView& delegation);
  std::string file_of(const std::string& role, std::int64_t version) const;
  bool is_consistent() const { return root().body()["consistent_snapshot"].boolean(); }

  TrustedMetadata m_trusted;
  MetadataPlaces* m_places;
  Reuse m_reuse;
  std::map<std::string, RoleDocument> m_targets;
  std::set<std::pair<const RoleDocument*, std::string>> m_checked_edges;
};

}  // namespace tfget::inline trust
