#include "registry/publish/registry.hpp"

#include <algorithm>
#include <utility>

#include "registry/publish/summary.hpp"
#include "registry/publish/twins.hpp"
#include "registry/read/api_codes.hpp"
#include "schema/base/files.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"
#include "schema/trust/tuf.hpp"

namespace tfget::inline publish {
namespace {

constexpr std::size_t longest_reason = 1000;

/// A file lock is polled, so threads queue here instead.
std::mutex& writers() {
  static std::mutex mutex;
  return mutex;
}

Error twin_refusal(const Statement& statement, const CatalogBuild& twin, std::string hint) {
  return Error(ErrorKind::usage,
               fmt::format(
                   "{} {} is already published as a different file with the same needs: {}, by {}",
                   statement.build.title(), statement.build.tag_text(), twin.sha256.short_hex(),
                   twin.listing.publisher),
               std::move(hint))
      .with_code(build_exists_code);
}

}  // namespace

Registry::Registry(const Path& folder, const Path& state, const Storage& storage)
    : m_folder(normal_path(folder)),
      m_state(state),
      m_tree(PublicTree::of(m_folder, storage.bucket)),
      m_catalog(open_database(state, storage.postgres), storage.bucket ? storage.bucket->id : ""),
      m_keys(state / "keys", m_catalog.database()),
      m_actor("local:" + environment_variable("USER").value_or(home_folder().filename().string())) {
}

std::string_view to_string(Registry::Outcome outcome) {
  using enum Registry::Outcome;
  return outcome == added ? "published" : (outcome == restated ? "restated" : "already published");
}

std::vector<BlobId> stored_blobs(const Statement& statement) {
  std::vector<BlobId> blobs{statement.artifact, statement.manifest};
  if (statement.pack) {
    blobs.push_back(*statement.pack);
  }
  return blobs;
}

Registry::Lock::Lock(Registry& registry)
    : m_in_process(writers()),
      m_between_machines(registry.m_catalog.database(), "write", Database::Lock::Wait::yes),
      m_between_processes(registry.m_state / "lock") {
  registry.m_catalog.expect_current();
}

std::unique_ptr<PublicTree> Registry::use_tree(std::unique_ptr<PublicTree> tree) {
  m_catalog.set_bucket_id(tree->bucket() != nullptr ? tree->bucket()->id : "");
  return std::exchange(m_tree, std::move(tree));
}

void Registry::record(Time now, std::string action, std::string subject, std::string detail,
                      std::string sha256) {
  m_catalog.audit().add(
      {now, m_actor, std::move(action), std::move(subject), std::move(sha256), std::move(detail)});
}

Digest Registry::fingerprint() const {
  return root_fingerprint(m_tree->read_needed("root.json", limits::tuf_root));
}

void Registry::change_policy(const std::function<void(RegistryPolicy&)>& change, Time now) {
  const Lock held = lock();
  RegistryPolicy policy = m_catalog.policy();
  change(policy);
  if (policy == m_catalog.policy()) {
    return;
  }
  auto transaction = m_catalog.transaction();
  m_catalog.set_policy(policy);
  record(now, "policy", std::string(policy_target), policy.str());
  transaction.commit();
  sign_index(now);
}

Statement Registry::statement_of(const CatalogBuild& build) {
  return SignedStatement::verify(build.envelope.view(), publishers().at(build.listing.publisher))
      .statement();
}

Registry::Published Registry::publish(const SignedStatement& signed_statement,
                                      const ByteSource& artifact, std::string_view manifest,
                                      const Overrides& overrides, Time now, const Path& pack) {
  const Statement& statement = signed_statement.statement();
  const auto store_blobs = [&] {
    m_tree->put_blob(statement.artifact, artifact);
    if (statement.pack) {
      m_tree->put_blob(*statement.pack, File::open(pack));
    }
    m_tree->put_blob(statement.manifest, MemorySource(manifest));
  };
  return list({signed_statement, store_blobs, overrides}, now);
}

Registry::Submission Registry::submission_of(const SignedStatement& signed_statement,
                                             const Path& artifact,
                                             std::function<std::string()> manifest,
                                             Overrides overrides, const Path& pack) {
  const Statement& statement = signed_statement.statement();
  auto store_blobs = [this, artifact, pack, manifest = std::move(manifest),
                      blobs = stored_blobs(statement)] {
    m_tree->adopt_blob(blobs[0], artifact);
    if (blobs.size() > 2) {
      m_tree->adopt_blob(blobs[2], pack);
    }
    m_tree->put_blob(blobs[1], MemorySource(manifest()));
  };
  return {signed_statement, std::move(store_blobs), std::move(overrides)};
}

Registry::Published Registry::publish_file(const SignedStatement& signed_statement,
                                           const Path& artifact, std::string_view manifest,
                                           const Overrides& overrides, Time now, const Path& pack) {
  return list(
      submission_of(
          signed_statement, artifact, [=] { return std::string(manifest); }, overrides, pack),
      now);
}

std::uint64_t Registry::quota() {
  return static_cast<std::uint64_t>(m_catalog.number("quota").value_or(0));
}

void Registry::set_quota(std::uint64_t bytes, Time now) {
  const Lock held = lock();
  auto change = m_catalog.transaction();
  m_catalog.set_number("quota", static_cast<std::int64_t>(bytes));
  record(now, "quota", bytes > 0 ? human_size(bytes) : "none");
  change.commit();
  sign_index(now);  // A catalogue that was just migrated has yet to count its bytes.
}

std::uint64_t Registry::stored_bytes() {
  return sum_of(m_catalog.stored_bytes(), [](const auto& project) { return project.second; });
}

std::uint64_t Registry::room_left() {
  const std::uint64_t most = quota();
  return most == 0 ? UINT64_MAX : most - std::min(most, stored_bytes());
}

std::vector<CatalogBuild> Registry::rows_of(const std::string& project) {
  std::vector<CatalogBuild> rows = m_catalog.builds_of(project);
  if (includes(rows, "", &CatalogBuild::summary)) {
    const Publishers keys = publishers();
    parallel_for(rows.size(), [&](std::size_t index) {
      CatalogBuild& row = rows[index];
      const auto summarised = [&] {
        return summary_text(
            SignedStatement::verify(row.envelope.view(), keys.at(row.listing.publisher))
                .statement());
      };
      row.summary = row.summary.empty() ? unless_error(summarised).value_or("") : row.summary;
    });
  }
  return rows;
}

Registry::Entry Registry::entry_for(const SignedStatement& signed_statement,
                                    const Overrides& overrides, std::uint64_t room, Time now) {
  const Statement& statement = signed_statement.statement();
  const std::string publisher = publisher_of(signed_statement.signer());
  if (const auto deletion = m_catalog.deletion_of(statement.artifact.sha256)) {
    throw Error(
        ErrorKind::usage, fmt::format("{} {}", statement.filename, deletion->text()),
        fmt::format(
            "an administrator can allow this file to be published again with `tfget registry "
            "delete DIR {} --undo`",
            statement.artifact.sha256.short_hex()));
  }
  const FileOrigin& origin = overrides.origin;
  Namesakes namesakes = namesakes_of(statement);
  Entry entry{.row = {statement.artifact.sha256,
                      statement.build.name,
                      {publisher, std::clamp<Time>(origin.uploaded.value_or(now), 0, now),
                       origin.yanked, namesakes.next_turn, origin.location, origin.is_index},
                      signed_statement.envelope(),
                      summary_text(statement)}};
  CatalogBuild& row = entry.row;
  bool has_new_needs = true;
  for (CatalogBuild& listed : m_catalog.find_builds(row.sha256.hex())) {
    if (m_catalog.revocations().contains(listed.listing.publisher)) {
      // What a revoked key said of these bytes binds nobody.
      row.listing.yanked = listed.listing.yanked;
      continue;
    }
    const Statement earlier = statement_of(listed);
    if (earlier.build.title() != statement.build.title()) {
      fail(ErrorKind::usage, "this file is already published as {}", earlier.build.title());
    }
    const bool own = listed.listing.publisher == publisher;
    if (overrides.restate && !own) {
      fail(ErrorKind::usage, "only {}, who published this file, can restate it",
           listed.listing.publisher);
    }
    if (own && !(listed.envelope == row.envelope) &&
        (overrides.restate || statement.build.inspector > earlier.build.inspector)) {
      entry.outcome = Outcome::restated;
      row.listing = listed.listing;
      has_new_needs = !are_namesakes(earlier.build, statement.build) ||
                      !have_same_needs(earlier.build, statement.build);
    } else {
      entry.outcome = Outcome::unchanged;
      row = std::move(listed);
      has_new_needs = false;
      namesakes = overrides.replace ? namesakes_of(earlier) : Namesakes();
    }
  }
  if (!namesakes.twins.empty() && overrides.replace) {
    // It takes their place under their file name, too.
    row.listing.turn = std::ranges::min(namesakes.twins, {}, [](const CatalogBuild& twin) {
                         return twin.listing.turn;
                       }).listing.turn;
    row.listing.yanked.reset();
    entry.replaced = std::move(namesakes.twins);
  } else if (!namesakes.twins.empty() && has_new_needs && !row.listing.yanked) {
    throw twin_refusal(
        statement, namesakes.twins.back(),
        "give it a new version; or, to change what users install, yank that build or "
        "use `tfget publish --replace`");
  }
  if (entry.outcome == Outcome::added && bytes_of(statement) > room) {
    throw Error(
        ErrorKind::usage,
        fmt::format("{} needs {}, and the registry's quota of {} has only {} left",
                    statement.filename, human_size(bytes_of(statement)), human_size(quota()),
                    human_size(room)),
        "its administrator can delete builds, or raise it with `tfget registry quota DIR SIZE`")
        .with_code(over_quota_code);
  }
  return entry;
}

Registry::Published Registry::list(const Submission& submission, Time now) {
  auto result = std::move(publish_all({submission}, now).front());
  if (const Error* refusal = std::get_if<Error>(&result)) {
    throw Error(*refusal);
  }
  return std::get<Published>(std::move(result));
}

Registry::Published Registry::enter(const Submission& submission, std::uint64_t& room, Time now) {
  const Statement& statement = submission.signed_statement.statement();
  const auto [outcome, row, twins] =
      entry_for(submission.signed_statement, submission.overrides, room, now);
  set_upstream_use(row.project, submission.overrides, now);
  Published published{outcome, row.listing};
  if (outcome == Outcome::unchanged && twins.empty()) {
    return published;
  }
  room -= std::min(room, outcome == Outcome::added ? bytes_of(statement) : 0);
  for (const CatalogBuild& twin : twins) {
    yank_as_replaced(twin, row.sha256, now);
    published.replaced.push_back(twin.sha256.hex());
  }
  for (const CatalogBuild& listed : m_catalog.find_builds(row.sha256.hex())) {
    m_catalog.outdate_target(project_target(listed.project));
  }
  m_catalog.put_build(row);
  const std::string& origin = submission.overrides.origin.location;
  record(now, outcome == Outcome::restated ? "restate" : "publish", statement.build.title(),
         "signed by " + row.listing.publisher + (origin.empty() ? "" : ", from " + origin),
         row.sha256.hex());
  return published;
}

std::vector<std::variant<Registry::Published, Error>> Registry::publish_all(
    const std::vector<Submission>& submissions, Time now) {
  std::vector<std::variant<Published, Error>> results(submissions.size());
  const auto for_each_accepted = [&](const std::function<void(std::size_t)>& step) {
    for (std::size_t index = 0; index < results.size(); ++index) {
      try {
        if (results[index].index() == 0) {
          step(index);
        }
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::usage) {
          throw;
        }
        results[index] = error;
      }
    }
  };
  // Blobs first, rows second: a crash may orphan a blob, but never lists one that is missing.
  std::uint64_t room = room_left();
  std::vector<const Statement*> stored;
  for_each_accepted([&](std::size_t index) {
    const auto& [signed_statement, store_blobs, overrides] = submissions[index];
    const Outcome outcome = entry_for(signed_statement, overrides, room, now)
                                .outcome;  // What is refused stores nothing.
    room -= std::min(room, outcome == Outcome::added ? bytes_of(signed_statement.statement()) : 0);
    store_blobs();
    stored.push_back(&signed_statement.statement());
  });
  if (stored.empty()) {
    return results;
  }

  const Lock held = lock();
  for (const Statement* statement : stored) {
    if (const auto deletion = m_catalog.deletion_of(statement->artifact.sha256)) {
      // It was deleted while its blobs were being stored again.
      m_tree->remove({statement->artifact.path()});
      m_tree->remove({statement->pack.value_or(statement->artifact).path()});
    }
  }
  finish_deletions(now);
  for_each_accepted([&](std::size_t index) {
    const Statement& statement = submissions[index].signed_statement.statement();
    if (!m_catalog.deletion_of(statement.artifact.sha256) &&
        !std::ranges::all_of(stored_blobs(statement), [&](const BlobId& blob) {
          return m_tree->find(blob.path()).has_value();
        })) {
      submissions[index].store_blobs();  // They were orphans until now, and a collection took one.
    }
  });
  // Each is judged again, since another writer may have come between.
  room = room_left();
  auto change = m_catalog.transaction();
  for_each_accepted(
      [&](std::size_t index) { results[index] = enter(submissions[index], room, now); });
  change.commit();
  sign_index(now);
  return results;
}

CatalogBuild Registry::find_build(const std::string& hex) {
  auto found = m_catalog.find_builds(hex);
  if (found.size() != 1) {
    throw Error(ErrorKind::usage,
                fmt::format("{} a digest that starts with {}",
                            found.empty() ? "no build in the registry has"
                                          : "several builds in the registry have",
                            hex),
                "`tfget search` shows the digests");
  }
  return std::move(found[0]);
}

void Registry::check_reason(const std::optional<std::string>& reason) {
  if (reason && reason->size() > longest_reason) {
    fail(ErrorKind::usage, "the reason is longer than the limit of {} bytes", longest_reason);
  }
}

Statement Registry::yank(const std::string& hex, const std::optional<std::string>& reason, Time now,
                         const std::string& note) {
  check_reason(reason.value_or(note));
  const Lock held = lock();
  CatalogBuild build = find_build(hex);
  Statement statement = statement_of(build);
  if (build.listing.yanked != reason) {
    if (!reason) {
      const Namesakes namesakes = namesakes_of(statement);
      if (!namesakes.twins.empty()) {
        throw twin_refusal(statement, namesakes.twins.back(), "yank that build first");
      }
      build.listing.turn = namesakes.next_turn;
    }
    build.listing.yanked = reason;
    auto change = m_catalog.transaction();
    m_catalog.put_build(build);
    record(now, reason ? "yank" : "unyank", statement.build.title(), reason.value_or(note),
           build.sha256.hex());
    change.commit();
  }
  sign_index(now);
  return statement;
}

}  // namespace tfget::inline publish
