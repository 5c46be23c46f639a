// Turning a registry's catalogue into signed files.

#include <algorithm>
#include <chrono>

#include "registry/publish/registry.hpp"
#include "registry/publish/summary.hpp"
#include "registry/publish/unfinished.hpp"
#include "schema/base/ranges.hpp"
#include "schema/trust/pruned.hpp"

namespace tfget::inline publish {
namespace {

/// Finer than seconds, or versions would outrun the clock at several writes a second.
std::int64_t unix_milliseconds() {
  using namespace std::chrono;
  return duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();
}

}  // namespace

void Registry::check_lifetime(int days) {
  if (days < 1 || days > root_lifetime_days) {
    fail(ErrorKind::usage, "metadata must last from 1 to {} days, not {}", root_lifetime_days,
         days);
  }
}

void Registry::mark_served(Time lifetime, Time until) {
  auto change = m_catalog.transaction();
  m_catalog.set_number("served_lifetime", lifetime);
  m_catalog.set_number("served_until", until);
  change.commit();
}

Time Registry::lifetime(Time now) {
  const Time usual = std::min(
      m_longest_life, m_catalog.number("lifetime_days").value_or(default_lifetime_days) * one_day);
  return now < m_catalog.number("served_until").value_or(0)
             ? std::min(usual, m_catalog.number("served_lifetime").value())
             : usual;
}

Time Registry::renew(std::optional<int> lifetime_days, Time now) {
  const Lock held = lock();
  if (lifetime_days) {
    check_lifetime(*lifetime_days);
    m_catalog.set_number("lifetime_days", *lifetime_days);
  }
  // Writing every index again also mends one that was damaged or lost.
  auto change = m_catalog.transaction();
  for (const auto& [target, file] : m_catalog.targets()) {
    m_catalog.outdate_target(target);
  }
  change.commit();
  if (const Time ends = root().expires(); ends <= now) {
    throw Error(ErrorKind::failure,
                fmt::format("the root expired at {}, so clients would refuse the renewed metadata",
                            format_time(ends)),
                "sign a new one with `tfget registry root rotate`");
  }
  return sign_index(now);
}

std::string Registry::render_target(const std::string& target) {
  if (target == policy_target) {
    return m_catalog.policy().str();
  }
  if (target == pruned_target) {
    return format_pruned(m_catalog.pruned());
  }
  if (target == deleted_target) {
    return format_deletions(m_catalog.deletions());
  }
  const Revocations revoked = m_catalog.revocations();
  const auto project = project_of_target(target);
  if (!project) {
    return format_publishers(publishers(), revoked);
  }
  std::vector<IndexedBuild> builds;
  for (auto& build : rows_of(*project)) {
    // Yanked too, for a reader that knows nothing of revocations.
    if (const auto found = revoked.find(build.listing.publisher);
        found != revoked.end() && !build.listing.yanked) {
      build.listing.yanked = found->second.text(found->first);
    }
    const bool is_sdist =
        !build.summary.empty() && summary_in(build).build.kind == ArtifactKind::sdist;
    builds.push_back({std::move(build.listing), std::move(build.envelope), is_sdist});
  }
  return format_project_index(*project, builds);
}

OnlineKeys Registry::online_keys(const RoleDocument& newest) {
  auto keys = m_keys.online_keys(newest);
  if (!keys) {
    throw Error(
        ErrorKind::failure,
        fmt::format("the online keys of root {} are not in {}", newest.version(), m_state.string()),
        "they were lost, or the state is from before a rotation; replace them with `tfget registry "
        "root rotate --online-keys`");
  }
  return std::move(*keys);
}

Time Registry::sign_index(Time now) {
  if (!m_is_being_made) {
    UnfinishedRegistry::clear(m_state);  // It is in use, so no command may begin it again.
  }
  const RoleDocument newest = root();
  const OnlineKeys keys = online_keys(newest);
  publish_roots();
  const Time expires = write_moment(keys, std::nullopt, now);
  settle(newest);
  purge_deleted();
  return expires;
}

std::map<std::string, std::string> Registry::sign_for_mirror(Time seconds, Time now) {
  const Lock held = lock();
  if (!m_catalog.outdated_targets().empty()) {
    sign_index(now);
  }
  auto change = m_catalog.transaction();
  const std::int64_t version = next_version(now);
  record(now, "mirror-lifetime", format_time(now + seconds),
         "signed metadata that lasts until then");
  change.commit();
  const SignedMoment moment =
      sign_moment(m_catalog.targets(), online_keys(root()), version, now + seconds, std::nullopt);
  sign_index(now);
  return {{"timestamp.json", moment.timestamp},
          {fmt::format("{}.snapshot.json", version), moment.snapshot},
          {fmt::format("{}.targets.json", version), moment.targets}};
}

std::int64_t Registry::next_version(Time now) {
  // Tied to the clock, so that a restored backup does not look like a replay. Committed before
  // use, so that no version is ever signed twice.
  const std::int64_t previous = m_catalog.number("version").value_or(0);
  const std::int64_t version = std::max(previous + 1, unix_milliseconds());
  m_catalog.set_number("version", version);
  m_catalog.retire_file(metadata_path(previous, "targets"), now + role_grace);
  m_catalog.retire_file(metadata_path(previous, "snapshot"), now + role_grace);
  return version;
}

void Registry::store_summary(const std::string& project, const Digest& index) {
  const std::vector<CatalogBuild> rows = m_catalog.builds_of(project);
  if (!includes(rows, "", &CatalogBuild::summary)) {
    m_catalog.set_summary(summarise(project, index, rows, m_catalog.revocations()));
  }
}

void Registry::fill_summaries(const std::string& project) {
  if (m_catalog.lacks_summaries(project)) {
    for (const CatalogBuild& row : rows_of(project)) {
      m_catalog.set_summary(row);
    }
  }
}

Time Registry::write_moment(const OnlineKeys& keys, const std::optional<OnlineKeys>& successors,
                            Time now) {
  for (int tries = 0; tries < 3; ++tries) {
    if (const auto expires = try_moment(keys, successors, now)) {
      return *expires;
    }
  }
  fail(ErrorKind::unreachable, "something else keeps writing {} in {}", PublicTree::timestamp,
       m_tree->shown());
}

std::int64_t Registry::visible_version() const {
  const auto bytes = m_tree->read(PublicTree::timestamp, limits::tuf_timestamp);
  if (!bytes) {
    return 0;
  }
  const Json timestamp = Json::parse(*bytes, PublicTree::timestamp, ErrorKind::integrity);
  return timestamp.view()["signed"]["version"].integer();
}

std::optional<Time> Registry::try_moment(const OnlineKeys& keys,
                                         const std::optional<OnlineKeys>& successors, Time now) {
  // The commit below shows that the lock was still held when this was read. Should it be lost
  // afterwards, the timestamp is replaced only if no later writer has replaced it.
  const auto earlier = m_tree->find(PublicTree::timestamp);
  auto change = m_catalog.transaction();
  auto targets = m_catalog.targets();
  for (const auto& target : m_catalog.outdated_targets()) {
    const auto project = project_of_target(target);
    if (project) {
      fill_summaries(*project);
    }
    const std::string bytes = render_target(target);
    if (targets.contains(target)) {
      m_catalog.retire_file(target_path(target, targets[target].sha256), now + index_grace);
    }
    targets[target] = BlobId::of(bytes);
    const std::string path = target_path(target, targets[target].sha256);
    m_tree->put(path, bytes);
    m_catalog.revive_file(path);
    m_catalog.set_target(target, targets[target]);
    if (project) {
      store_summary(*project, targets[target].sha256);
    }
  }
  const std::int64_t version = next_version(now);
  change.commit();

  const Time expires = now + lifetime(now);
  const SignedMoment moment = sign_moment(targets, keys, version, expires, successors);
  m_tree->put(metadata_path(version, "targets"), moment.targets);
  m_tree->put(metadata_path(version, "snapshot"), moment.snapshot);
  // Readers see the change from here.
  if (!m_tree->replace(PublicTree::timestamp, moment.timestamp, earlier)) {
    return std::nullopt;
  }
  for (const auto& path : m_catalog.take_retired_files(now)) {
    m_tree->remove({path});
  }
  return expires;
}

}  // namespace tfget::inline publish
