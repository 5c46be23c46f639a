#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "registry/store/access.hpp"
#include "registry/store/audit.hpp"
#include "schema/trust/deleted.hpp"
#include "schema/trust/index.hpp"
#include "schema/trust/policy.hpp"
#include "schema/trust/pruned.hpp"

namespace tfget::inline store {

struct CatalogBuild {
  Digest sha256;
  std::string project;
  Listing listing;
  Json envelope;
  /// What a search needs of the envelope; empty until that has been worked out.
  std::string summary;
};

/// All that a search needs of one project, as of the signed index with that digest.
struct StoredSummary {
  std::string project;
  std::uint64_t bytes = 0;  ///< Of its builds and their packs.
  std::string index_sha256;
  std::string builds;
};

/// A registry's record of truth, from which its signed files are written. A change marks the
/// targets that it outdates in the same transaction, so a crash before they are rewritten is
/// mended by the next write.
class Catalog {
 public:
  /// Makes the catalogue, or brings it up to this release's format. `bucket_id` is that of the
  /// bucket in which the caller takes the public files to be, and empty for a folder.
  Catalog(std::unique_ptr<Database> database, std::string bucket_id);

  /// False once the catalogue or the public files have been moved to other storage.
  bool is_current();
  /// An `unreachable` Error unless it is. Each transaction asks this first.
  void expect_current();
  /// For the one who moves them, and may have to finish a move that was cut short.
  void allow_outdated() { m_may_be_outdated = true; }
  /// A copy is `arriving` until it is first used, and may be written again until then.
  enum class Move { none, arriving, left };
  Move move();
  void set_move(Move move);
  void set_bucket_id(std::string id);

  std::optional<std::int64_t> number(const std::string& name);
  void set_number(const std::string& name, std::int64_t value);
  void remove_number(const std::string& name);
  /// What follows `start` in the names of the numbers that begin so.
  Strings numbers_under(const std::string& start);

  std::optional<std::string> setting(const std::string& name);
  void set_setting(const std::string& name, const std::string& value);
  RegistryPolicy policy();
  void set_policy(const RegistryPolicy& policy);
  /// Only the tree of a mirror's administrator has any.
  PrunedFiles pruned();
  void set_pruned(const PrunedFiles& files);

  /// The bytes of each root, from the first.
  Strings roots();
  void set_root(std::int64_t version, const std::string& bytes);

  Access access() { return Access(*m_database); }
  AuditLog audit() { return AuditLog(*m_database); }
  Database& database() { return *m_database; }

  Publishers publishers();
  void add_publisher(const std::string& name, const PublicKey& key, Time now);
  void set_publisher_key(const std::string& name, const PublicKey& key);
  /// Its builds go with it.
  void rename_publisher(const std::string& name, const std::string& new_name);
  Revocations revocations();
  void set_revocation(const std::string& name, const std::optional<Revocation>& revocation);
  std::vector<CatalogBuild> builds_by(const std::string& publisher);

  /// Those whose digest starts with `hex`.
  std::vector<CatalogBuild> find_builds(const std::string& hex);
  Strings projects();
  /// Oldest first.
  std::vector<CatalogBuild> builds_of(const std::string& project);
  /// Adds the build, or replaces the row with its digest.
  void put_build(const CatalogBuild& build);
  /// A project whose last build goes is no longer held.
  void remove_build(const Digest& sha256);
  bool holds(const std::string& project);

  bool lacks_summaries(const std::string& project);
  void set_summary(const CatalogBuild& build);
  void set_summary(const StoredSummary& summary);
  /// The next few, in order of name.
  std::vector<StoredSummary> summaries_after(const std::string& project);
  /// By project, as of the last signing.
  std::map<std::string, std::uint64_t> stored_bytes();

  Deletions deletions();
  /// Those whose blobs may still be in the public tree.
  Deletions unpurged_deletions();
  std::optional<Deletion> deletion_of(const Digest& sha256);
  void add_deletion(const Digest& sha256, const Deletion& deletion);
  void mark_purged(const Digest& sha256);
  void remove_deletion(const Digest& sha256);

  /// The TUF targets as they were last written.
  std::map<std::string, BlobId> targets();
  Strings outdated_targets();
  void outdate_target(const std::string& target);
  void set_target(const std::string& target, const BlobId& file);

  /// Notes that no reader will ask for a public file after `until`.
  void retire_file(const std::string& path, Time until);
  /// By path, each with its `until`.
  std::map<std::string, Time> retired_files();
  void revive_file(const std::string& path);
  /// Returns the files whose time ran out before `time`, and forgets them.
  Strings take_retired_files(Time time);

  /// Makes the calls up to its commit one change.
  class Change : public Database::Transaction {
   public:
    explicit Change(Catalog& catalog) : Transaction(catalog.database()) {
      if (is_outermost()) {
        catalog.expect_current();
      }
    }
  };
  Change transaction() { return Change(*this); }

 private:
  void outdate_publisher(const std::string& name);

  std::unique_ptr<Database> m_database;
  std::string m_bucket_id;
  bool m_may_be_outdated = false;
};

}  // namespace tfget::inline store
