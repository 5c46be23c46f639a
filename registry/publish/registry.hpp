#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <variant>

#include "registry/publish/key_ring.hpp"
#include "registry/store/storage.hpp"
#include "schema/trust/root_proposal.hpp"
#include "schema/trust/tuf_writer.hpp"

namespace tfget::inline publish {

/// What becomes of the upstream's project when the registry first holds its name.
enum class UpstreamUse {
  unasked,  ///< The publisher has not said.
  hidden,
  beside,
  matched,    ///< An upstream was found to have the same project.
  undecided,  ///< It is hidden until a server has been able to ask its upstream.
};

/// Where a file came from, and what that place said of it.
struct FileOrigin {
  std::string location;
  bool is_index = false;
  std::optional<Time> uploaded;
  std::optional<std::string> yanked;
};

/// What a publisher asks for, beside having the build listed.
struct Overrides {
  bool restate = false;
  bool replace = false;
  UpstreamUse upstream = UpstreamUse::unasked;
  /// For `beside`: the names of the project's family.
  Strings family;
  /// For `matched`: as RegistryPolicy::beside.
  std::map<std::string, std::string> matches;
  FileOrigin origin;
};

/// The write side of a registry. Any number of processes may write to one at once. When a
/// call returns, its change is stored and readers see it.
class Registry {
 public:
  static constexpr int default_lifetime_days = 365;
  static constexpr int root_lifetime_days = 3653;
  /// How long a superseded file stays for readers who are part-way through. They read the roles'
  /// files at once, but may come to a project's index after a long download.
  static constexpr Time role_grace = 600;
  static constexpr Time index_grace = 3600;

  /// Whether `folder` holds a registry.
  static bool exists(const Path& folder);
  /// Whether it holds only a registry's public files, as a mirror does.
  static bool is_copy(const Path& folder, const Path& state);
  /// Whether it is missing or empty, or a `create` of it was cut short.
  static bool is_unmade(const Path& folder, const Path& state);
  /// What is done to a new registry before it can be used. It may be repeated.
  using Preparation = std::function<void(Registry&)>;
  /// `folder` must be unmade. An empty `state` means `folder`.state, here and in `open`. A database
  /// must be empty, and a bucket must have been claimed.
  static Registry create(const Path& folder, const Path& state, int lifetime_days, Time now,
                         const Storage& storage = {}, const Preparation& prepare = {});
  /// Only a move may open a registry whose last move was cut short.
  enum class Purpose { use, move, restore };
  static Registry open(const Path& folder, const Path& state, Purpose purpose = Purpose::use);
  /// Throws what `create` would about these arguments. If one was cut short after it had signed the
  /// first root, returns that.
  static std::string check_new(const Path& folder, const Path& state, int lifetime_days);

  const Path& folder() const { return m_folder; }
  const Path& state_folder() const { return m_state; }
  /// Of the newest root.
  Digest fingerprint() const;

  const PublicTree& tree() const { return *m_tree; }
  /// Writes elsewhere from now on, and returns the earlier tree.
  std::unique_ptr<PublicTree> use_tree(std::unique_ptr<PublicTree> tree);
  const KeyRing& keys() const { return m_keys; }
  Catalog& catalog() { return m_catalog; }

  /// Whom the audit log names from now on; at first, this machine's user.
  void set_actor(std::string actor) { m_actor = std::move(actor); }
  /// Adds to the audit log. To be called in the transaction of the change.
  void record(Time now, std::string action, std::string subject, std::string detail = {},
              std::string sha256 = {});

  /// The root in force.
  RoleDocument root();
  /// The next root, unsigned. Any new online keys wait in the state folder until it is applied.
  RootProposal propose_root(RootChange change, bool new_online_keys, Time now);
  /// Readers are served at every moment of it, and running it again finishes one that was stopped.
  void apply_root(const RootProposal& proposal, Time now);

  /// The revoked ones too.
  Publishers publishers() { return m_catalog.publishers(); }
  /// The name of a revoked publisher may be given to a new key.
  void add_publisher(const std::string& name, const PublicKey& key, Time now);
  /// The name under which `key` is enrolled; an integrity Error if it is not, or is revoked.
  std::string publisher_of(const PublicKey& key);
  struct Revoked {
    std::size_t builds = 0;
    std::size_t tokens = 0;
  };
  /// The tokens of that name go too. No reason takes the revocation back, but not the tokens'.
  Revoked revoke_publisher(const std::string& name, const std::optional<std::string>& reason,
                           Time now);

  /// The key with which it signs what arrives unsigned. It is made and enrolled on first use.
  PrivateKey own_key(Time now);
  /// Replaces that key, signs its builds again with the new one, and returns how many they are.
  std::size_t rotate_own_key(Time now);
  /// Applies `change` to the signed policy, if that makes a difference.
  void change_policy(const std::function<void(RegistryPolicy&)>& change, Time now);

  enum class Outcome { added, unchanged, restated };
  struct Published {
    Outcome outcome;
    Listing listing;
    Strings replaced;  ///< The digests of the builds that were yanked for it.
  };
  /// Bytes that are already listed keep their statement, unless their own publisher sends one from
  /// a newer inspector or asks to restate it. Other bytes are refused while they have a live twin,
  /// unless they are to replace it. If the statement names a pack, `pack` is that file, which the
  /// caller has hashed.
  Published publish(const SignedStatement& signed_statement, const ByteSource& artifact,
                    std::string_view manifest, const Overrides& overrides, Time now,
                    const Path& pack = {});

  /// The same, for a file that the caller has hashed and that will not change.
  Published publish_file(const SignedStatement& signed_statement, const Path& artifact,
                         std::string_view manifest, const Overrides& overrides, Time now,
                         const Path& pack = {});

  /// A build whose blobs `store_blobs` puts in the tree. It may be called twice.
  struct Submission {
    SignedStatement signed_statement;
    std::function<void()> store_blobs;
    Overrides overrides;
  };
  /// For a file that the caller has hashed and that will not change, as `publish_file` takes it.
  Submission submission_of(const SignedStatement& signed_statement, const Path& artifact,
                           std::function<std::string()> manifest, Overrides overrides,
                           const Path& pack);
  /// Readers see all that are not refused at one moment. Any other failure lists none.
  std::vector<std::variant<Published, Error>> publish_all(
      const std::vector<Submission>& submissions, Time now);

  /// The projects that were first published as UpstreamUse::undecided.
  Strings undecided_projects();
  /// Settles one of those, or one whose upstream has gone. With no `matches` it is hidden.
  void decide_upstream(const std::string& project,
                       const std::map<std::string, std::string>& matches, Time now);

  /// Removes those builds and their blobs for good, and signs a record of each. A project that
  /// loses its last build is denied to the upstream, unless it was allowed.
  Deletions delete_builds(const std::vector<Digest>& builds, const std::string& reason,
                          bool is_routine, Time now);
  /// Drops the record whose digest starts with `hex`, so that those bytes can be published again.
  Deletions forget_deletion(const std::string& hex, Time now);

  /// The most that builds and their packs may take; 0 for no limit.
  std::uint64_t quota();
  void set_quota(std::uint64_t bytes, Time now);
  std::uint64_t stored_bytes();

  /// A project's rows, oldest first. Each whose envelope is sound has its summary.
  std::vector<CatalogBuild> rows_of(const std::string& project);
  /// The one build whose digest starts with `hex`.
  CatalogBuild find_build(const std::string& hex);
  Statement statement_of(const CatalogBuild& build);
  /// Yanks that build; no reason takes the yank back, and the audit log then gets the `note`.
  /// That is refused while the build has a live twin.
  Statement yank(const std::string& hex, const std::optional<std::string>& reason, Time now,
                 const std::string& note = {});

  /// Signs everything afresh, and returns when that will expire.
  Time renew(std::optional<int> lifetime_days, Time now);

  /// Signs the present moment to last `seconds`, and gives its metadata by file name. It is not
  /// published: readers are given a later one of the usual lifetime, and then refuse this one.
  std::map<std::string, std::string> sign_for_mirror(Time seconds, Time now);
  /// A server renews as it runs, so until `until` every write lasts only `lifetime` seconds.
  void mark_served(Time lifetime, Time until);
  /// The same for this object alone, whatever other servers mark.
  void limit_lifetime(Time lifetime) { m_longest_life = lifetime; }
  /// The seconds for which what is signed `now` lasts.
  Time lifetime(Time now);

  /// Keeps other writers out: in this process, on this machine, and on those that share its
  /// catalogue.
  class Lock {
   public:
    explicit Lock(Registry& registry);

   private:
    std::unique_lock<std::mutex> m_in_process;
    Database::Lock m_between_machines;
    FileLock m_between_processes;
  };
  Lock lock() { return Lock(*this); }
  /// The version of the metadata that readers are given; 0 if there is none.
  std::int64_t visible_version() const;
  /// Writes and signs what the catalogue has outdated, and returns its expiry. Takes the lock held.
  Time sign_index(Time now);
  /// The bytes of a TUF target, from the catalogue.
  std::string render_target(const std::string& target);

 private:
  Registry(const Path& folder, const Path& state, const Storage& storage);
  void found(const std::string& begun, int lifetime_days, Time now, const Preparation& prepare);
  Published list(const Submission& submission, Time now);
  /// In the transaction of the change. `room` is what the quota leaves, and is drawn on.
  Published enter(const Submission& submission, std::uint64_t& room, Time now);
  std::uint64_t room_left();
  void set_upstream_use(const std::string& project, const Overrides& overrides, Time now);
  /// With the lock held, finishes the deletions that were recorded by a writer that then stopped.
  void finish_deletions(Time now);
  /// Removes their files. Readers must have been given an index that no longer lists them.
  void purge_deleted();
  /// The blobs of those builds that no other build has, apart from the artifacts.
  std::set<Digest> unshared_blobs(const std::vector<Statement>& statements);
  /// These two are called in the transaction of a signing.
  void fill_summaries(const std::string& project);
  void store_summary(const std::string& project, const Digest& index);
  OnlineKeys online_keys(const RoleDocument& newest);
  /// In a transaction that is committed before the version is signed.
  std::int64_t next_version(Time now);

  /// The other builds with its name, version and tag.
  struct Namesakes {
    /// Those that are live and have its needs too, so that no reader could choose between them.
    std::vector<CatalogBuild> twins;
    /// The turn that comes after them all.
    std::int64_t next_turn = 0;
    bool any_live = false;
  };
  Namesakes namesakes_of(const Statement& statement);
  /// The row that publishing would leave, and the twins that it would yank.
  struct Entry {
    Outcome outcome = Outcome::added;
    CatalogBuild row;
    std::vector<CatalogBuild> replaced;
  };
  Entry entry_for(const SignedStatement& signed_statement, const Overrides& overrides,
                  std::uint64_t room, Time now);
  /// In the transaction of the change.
  void yank_as_replaced(CatalogBuild build, const Digest& successor, Time now);
  /// Before a publisher's revocation is taken back, in its transaction.
  void requeue_builds_of(const std::string& publisher, Time now);

  static void check_lifetime(int days);
  static void check_reason(const std::optional<std::string>& reason);
  /// Nothing if a writer who had lost the lock got in between.
  std::optional<Time> try_moment(const OnlineKeys& keys,
                                 const std::optional<OnlineKeys>& successors, Time now);
  Time write_moment(const OnlineKeys& keys, const std::optional<OnlineKeys>& successors, Time now);

  /// Whether the public folder and the state are of one registry.
  bool owns_folder();
  void publish_roots();
  /// Makes root.json and the key files those of the newest root.
  void settle(const RoleDocument& newest);

  void enrol(const std::string& name, const PublicKey& key, Time now);
  bool has_own_key();
  void settle_own_key();

  Path m_folder;
  Path m_state;
  std::unique_ptr<PublicTree> m_tree;
  Catalog m_catalog;
  KeyRing m_keys;
  Time m_longest_life = root_lifetime_days * one_day;
  std::string m_actor;
  bool m_is_being_made = false;
};

/// The blobs that a registry keeps for a build: the artifact, its manifest, and any pack.
std::vector<BlobId> stored_blobs(const Statement& statement);

/// "published", "already published" or "restated".
std::string_view to_string(Registry::Outcome outcome);

/// Where a registry keeps what came from any upstream. Nothing is lost by removing it.
inline Path upstream_root(const Path& state) {
  return state / "upstream" / "v1";
}
/// Where the files of an import wait until it is whole, each in a folder named by its digest.
inline Path import_root(const Path& state) {
  return state / "imports";
}

}  // namespace tfget::inline publish
