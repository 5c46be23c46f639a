#include "registry/store/catalog.hpp"

#include "registry/store/migrations.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline store {
namespace {

// Few builds have a turn, so it is kept among the numbers.
constexpr std::string_view select_builds =
    "SELECT sha256, project, publisher, published, yanked, envelope, "
    "(SELECT value FROM numbers WHERE name = 'turn.' || sha256), origin, from_index, summary FROM "
    "builds";

/// `clauses` say which, and in what order.
std::vector<CatalogBuild> builds_where(Database& database, std::string_view clauses,
                                       const std::vector<SqlValue>& values) {
  const auto rows = database.run(fmt::format("{} WHERE {}", select_builds, clauses), values);
  return mapped(rows, [](const SqlRow& row) {
    return CatalogBuild{
        Digest::parse(row.text(0)),
        row.text(1),
        {row.text(2), row.integer(3), row.optional_text(4), row.optional_integer(6).value_or(0),
         row.optional_text(7).value_or(""), row.integer(8) != 0},
        Json::parse(row.text(5), "an envelope in the catalogue", ErrorKind::integrity),
        row.optional_text(9).value_or("")};
  });
}

Deletions deletions_where(Database& database, std::string_view clauses,
                          const std::vector<SqlValue>& values) {
  Deletions deletions;
  for (const SqlRow& row : database.run(
           fmt::format("SELECT sha256, record FROM deletions WHERE {}", clauses), values)) {
    const Json record =
        Json::parse(row.text(1), "a deletion in the catalogue", ErrorKind::integrity);
    deletions[Digest::parse(row.text(0))] = Deletion::from_json(record.view());
  }
  return deletions;
}

}  // namespace

Catalog::Catalog(std::unique_ptr<Database> database, std::string bucket_id)
    : m_database(std::move(database)), m_bucket_id(std::move(bucket_id)) {
  migrate(*m_database);
}

Catalog::Move Catalog::move() {
  return static_cast<Move>(number("move").value_or(0));
}

void Catalog::set_move(Move move) {
  set_number("move", static_cast<std::int64_t>(move));
}

void Catalog::set_bucket_id(std::string id) {
  set_setting("bucket", id);
  m_bucket_id = std::move(id);
}

bool Catalog::is_current() {
  const SqlRow row = m_database
                         ->run(
                             "SELECT (SELECT value FROM numbers WHERE name = 'move'), "
                             "(SELECT value FROM settings WHERE name = 'bucket')")
                         .at(0);
  const auto state = static_cast<Move>(row.optional_integer(0).value_or(0));
  if (state == Move::arriving) {
    set_move(Move::none);
  }
  return state != Move::left && row.optional_text(1).value_or("") == m_bucket_id;
}

void Catalog::expect_current() {
  if (!m_may_be_outdated && !is_current()) {
    throw Error(ErrorKind::unreachable, "the registry has been moved to other storage",
                "if `tfget registry migrate` was cut short, run it again; if it ran on another "
                "machine, copy the registry's directory and its state directory from there");
  }
}

std::optional<std::int64_t> Catalog::number(const std::string& name) {
  const auto rows = m_database->run("SELECT value FROM numbers WHERE name = ?", {name});
  return rows.empty() ? std::nullopt : std::optional(rows[0].integer(0));
}

void Catalog::set_number(const std::string& name, std::int64_t value) {
  m_database->run(
      "INSERT INTO numbers VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
      {name, value});
}

void Catalog::remove_number(const std::string& name) {
  m_database->run("DELETE FROM numbers WHERE name = ?", {name});
}

Strings Catalog::numbers_under(const std::string& start) {
  return mapped(
      m_database->run("SELECT name FROM numbers WHERE name > ? AND name < ? ORDER BY name",
                      {start, start + "~"}),
      [&](const SqlRow& row) { return row.text(0).substr(start.size()); });
}

std::optional<std::string> Catalog::setting(const std::string& name) {
  const auto rows = m_database->run("SELECT value FROM settings WHERE name = ?", {name});
  return rows.empty() ? std::nullopt : std::optional(rows[0].text(0));
}

void Catalog::set_setting(const std::string& name, const std::string& value) {
  m_database->run(
      "INSERT INTO settings VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
      {name, value});
}

RegistryPolicy Catalog::policy() {
  const auto stored = setting("policy");
  return stored ? RegistryPolicy::parse(*stored) : RegistryPolicy();
}

void Catalog::set_policy(const RegistryPolicy& policy) {
  auto change = transaction();
  set_setting("policy", policy.str());
  outdate_target(std::string(policy_target));
  change.commit();
}

PrunedFiles Catalog::pruned() {
  const auto stored = setting("pruned");
  return stored ? parse_pruned(*stored) : PrunedFiles();
}

void Catalog::set_pruned(const PrunedFiles& files) {
  if (files != pruned()) {
    auto change = transaction();
    set_setting("pruned", format_pruned(files));
    outdate_target(std::string(pruned_target));
    change.commit();
  }
}

Strings Catalog::roots() {
  return first_column(
      m_database->run("SELECT value FROM settings WHERE name LIKE 'root.%' ORDER BY name"));
}

void Catalog::set_root(std::int64_t version, const std::string& bytes) {
  set_setting(fmt::format("root.{:06}", version), bytes);
}

Publishers Catalog::publishers() {
  Publishers publishers;
  for (const auto& row : m_database->run("SELECT name, key FROM publishers")) {
    const Json key = Json::parse(row.text(1), "a key in the catalogue", ErrorKind::integrity);
    publishers.emplace(row.text(0), PublicKey::from_json(key.view()));
  }
  return publishers;
}

void Catalog::add_publisher(const std::string& name, const PublicKey& key, Time now) {
  auto change = transaction();
  m_database->run("INSERT INTO publishers (name, key, added) VALUES (?, ?, ?)",
                  {name, key.to_json().dump(), now});
  outdate_target(std::string(publishers_target));
  change.commit();
}

void Catalog::outdate_publisher(const std::string& name) {
  outdate_target(std::string(publishers_target));
  for (const auto& project : first_column(
           m_database->run("SELECT DISTINCT project FROM builds WHERE publisher = ?", {name}))) {
    outdate_target(project_target(project));
  }
}

void Catalog::set_publisher_key(const std::string& name, const PublicKey& key) {
  auto change = transaction();
  m_database->run("UPDATE publishers SET key = ? WHERE name = ?", {key.to_json().dump(), name});
  outdate_publisher(name);
  change.commit();
}

void Catalog::rename_publisher(const std::string& name, const std::string& new_name) {
  auto change = transaction();
  m_database->defer_foreign_keys();
  m_database->run("UPDATE publishers SET name = ? WHERE name = ?", {new_name, name});
  m_database->run("UPDATE builds SET publisher = ? WHERE publisher = ?", {new_name, name});
  outdate_publisher(new_name);
  change.commit();
}

Revocations Catalog::revocations() {
  Revocations revocations;
  for (const auto& row : m_database->run(
           "SELECT name, revoked, revoked_reason FROM publishers WHERE revoked IS NOT NULL")) {
    revocations[row.text(0)] = {row.integer(1), row.text(2)};
  }
  return revocations;
}

void Catalog::set_revocation(const std::string& name, const std::optional<Revocation>& revocation) {
  auto change = transaction();
  m_database->run("UPDATE publishers SET revoked = ?, revoked_reason = ? WHERE name = ?",
                  {revocation ? SqlValue(revocation->time) : SqlValue(),
                   revocation ? SqlValue(revocation->reason) : SqlValue(), name});
  outdate_publisher(name);
  change.commit();
}

std::vector<CatalogBuild> Catalog::builds_by(const std::string& publisher) {
  return builds_where(*m_database, "publisher = ? ORDER BY id", {publisher});
}

std::vector<CatalogBuild> Catalog::find_builds(const std::string& hex) {
  return builds_where(*m_database, "sha256 >= ? AND sha256 < ?", {hex, hex + "g"});
}

Strings Catalog::projects() {
  return first_column(m_database->run("SELECT DISTINCT project FROM builds ORDER BY project"));
}

std::vector<CatalogBuild> Catalog::builds_of(const std::string& project) {
  return builds_where(*m_database, "project = ? ORDER BY id", {project});
}

void Catalog::put_build(const CatalogBuild& build) {
  auto change = transaction();
  m_database->run(
      "INSERT INTO builds (sha256, project, publisher, published, yanked, envelope, origin, "
      "from_index, summary) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) "
      "ON CONFLICT (sha256) DO UPDATE SET project = excluded.project, publisher = "
      "excluded.publisher, "
      "published = excluded.published, yanked = excluded.yanked, envelope = excluded.envelope, "
      "origin = excluded.origin, from_index = excluded.from_index, summary = excluded.summary",
      {build.sha256.hex(), build.project, build.listing.publisher, build.listing.published,
       build.listing.yanked ? SqlValue(*build.listing.yanked) : SqlValue(), build.envelope.dump(),
       build.listing.origin, std::int64_t{build.listing.is_from_index ? 1 : 0}, build.summary});
  if (const std::string name = "turn." + build.sha256.hex();
      build.listing.turn != number(name).value_or(0)) {
    set_number(name, build.listing.turn);
  }
  outdate_target(project_target(build.project));
  change.commit();
}

void Catalog::remove_build(const Digest& sha256) {
  auto change = transaction();
  m_database->run("DELETE FROM reports WHERE sha256 = ?", {sha256.hex()});
  remove_number("turn." + sha256.hex());
  for (const auto& project : first_column(m_database->run(
           "DELETE FROM builds WHERE sha256 = ? RETURNING project", {sha256.hex()}))) {
    if (!holds(project)) {
      m_database->run("DELETE FROM targets WHERE name = ?", {project_target(project)});
      m_database->run("DELETE FROM summaries WHERE project = ?", {project});
    } else {
      outdate_target(project_target(project));
    }
  }
  change.commit();
}

bool Catalog::holds(const std::string& project) {
  return !m_database->run("SELECT 1 FROM builds WHERE project = ? LIMIT 1", {project}).empty();
}

bool Catalog::lacks_summaries(const std::string& project) {
  return !m_database
              ->run("SELECT 1 FROM builds WHERE project = ? AND coalesce(summary, '') = '' LIMIT 1",
                    {project})
              .empty();
}

void Catalog::set_summary(const CatalogBuild& build) {
  m_database->run("UPDATE builds SET summary = ? WHERE sha256 = ?",
                  {build.summary, build.sha256.hex()});
}

void Catalog::set_summary(const StoredSummary& summary) {
  m_database->run(
      "INSERT INTO summaries VALUES (?, ?, ?, ?) ON CONFLICT (project) DO UPDATE SET "
      "bytes = excluded.bytes, index_sha256 = excluded.index_sha256, builds = excluded.builds",
      {summary.project, static_cast<std::int64_t>(summary.bytes), summary.index_sha256,
       summary.builds});
}

std::vector<StoredSummary> Catalog::summaries_after(const std::string& project) {
  return mapped(m_database->run("SELECT project, bytes, index_sha256, builds FROM summaries "
                                "WHERE project > ? ORDER BY project LIMIT 200",
                                {project}),
                [](const SqlRow& row) {
                  return StoredSummary{row.text(0), static_cast<std::uint64_t>(row.integer(1)),
                                       row.text(2), row.text(3)};
                });
}

std::map<std::string, std::uint64_t> Catalog::stored_bytes() {
  std::map<std::string, std::uint64_t> bytes;
  for (const SqlRow& row : m_database->run("SELECT project, bytes FROM summaries")) {
    bytes[row.text(0)] = static_cast<std::uint64_t>(row.integer(1));
  }
  return bytes;
}

Deletions Catalog::deletions() {
  return deletions_where(*m_database, "1 = 1", {});
}

Deletions Catalog::unpurged_deletions() {
  return deletions_where(*m_database, "purged = 0", {});
}

std::optional<Deletion> Catalog::deletion_of(const Digest& sha256) {
  return lookup(deletions_where(*m_database, "sha256 = ?", {sha256.hex()}), sha256);
}

void Catalog::add_deletion(const Digest& sha256, const Deletion& deletion) {
  m_database->run("INSERT INTO deletions VALUES (?, 0, ?)",
                  {sha256.hex(), deletion.to_json().dump()});
  outdate_target(std::string(deleted_target));
}

void Catalog::mark_purged(const Digest& sha256) {
  m_database->run("UPDATE deletions SET purged = 1 WHERE sha256 = ?", {sha256.hex()});
}

void Catalog::remove_deletion(const Digest& sha256) {
  m_database->run("DELETE FROM deletions WHERE sha256 = ?", {sha256.hex()});
  outdate_target(std::string(deleted_target));
}

std::map<std::string, BlobId> Catalog::targets() {
  std::map<std::string, BlobId> targets;
  for (const auto& row :
       m_database->run("SELECT name, sha256, size FROM targets WHERE sha256 IS NOT NULL")) {
    targets[row.text(0)] = {Digest::parse(row.text(1)), static_cast<std::uint64_t>(row.integer(2))};
  }
  return targets;
}

Strings Catalog::outdated_targets() {
  return first_column(m_database->run("SELECT name FROM targets WHERE outdated = 1"));
}

void Catalog::outdate_target(const std::string& target) {
  m_database->run(
      "INSERT INTO targets (name, outdated) VALUES (?, 1) ON CONFLICT (name) DO UPDATE SET "
      "outdated = 1",
      {target});
}

void Catalog::set_target(const std::string& target, const BlobId& file) {
  m_database->run("UPDATE targets SET sha256 = ?, size = ?, outdated = 0 WHERE name = ?",
                  {file.sha256.hex(), static_cast<std::int64_t>(file.size), target});
}

void Catalog::retire_file(const std::string& path, Time until) {
  m_database->run("INSERT INTO retired_files VALUES (?, ?) ON CONFLICT (path) DO NOTHING",
                  {path, until});
}

std::map<std::string, Time> Catalog::retired_files() {
  std::map<std::string, Time> retired;
  for (const SqlRow& row : m_database->run("SELECT path, retired FROM retired_files")) {
    retired.emplace(row.text(0), row.integer(1));
  }
  return retired;
}

void Catalog::revive_file(const std::string& path) {
  m_database->run("DELETE FROM retired_files WHERE path = ?", {path});
}

Strings Catalog::take_retired_files(Time time) {
  return first_column(
      m_database->run("DELETE FROM retired_files WHERE retired < ? RETURNING path", {time}));
}

}  // namespace tfget::inline store
