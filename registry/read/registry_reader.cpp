#include "registry/read/registry_reader.hpp"

#include <algorithm>

#include "registry/net/bucket.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/manifest.hpp"

namespace tfget::inline read {
namespace {

/// A reader checks the copy in front of it on each run, so it keeps only what refuses a rollback.
class ReaderPlaces final : public FetchedMetadata {
 public:
  ReaderPlaces(Fetcher& fetcher, const Url& url, Path memory, const RegistryAddress& address)
      : FetchedMetadata(fetcher, url, std::move(memory)), m_address(&address) {}

  std::optional<std::string> fetch(const std::string& file, std::uint64_t limit) override {
    auto granted = lookup(m_address->granted, file);
    return granted ? granted : FetchedMetadata::fetch(file, limit);
  }
  void keep(const std::string& role, const std::string& bytes) override {
    if (role == "root" || role == "timestamp" || role == "snapshot") {
      FetchedMetadata::keep(role, bytes);
    }
  }

 private:
  const RegistryAddress* m_address;
};

Url files_of_registry(const Url& url, Fetcher& fetcher) {
  const auto bucket = url.is_file() ? BucketAddress::of(url.file_path()) : std::nullopt;
  bucket ? bucket->open_to(fetcher) : fetcher.remember_registry(url);
  return bucket ? bucket->url() : url;
}

std::optional<std::string> fetch_root(MetadataPlaces& places, std::int64_t version) {
  return places.fetch(fmt::format("{}.root.json", version), limits::tuf_root);
}

std::string find_root(MetadataPlaces& places, const Digest& fingerprint, const Url& url,
                      Fetcher& fetcher) {
  for (int version = 1; version <= limits::root_rotations; ++version) {
    const auto root = fetch_root(places, version);
    // A 403 passes for a root that is not there, but for the first it may be a refusal.
    if (!root && version == 1 &&
        !fetcher.fetch(url.resolve("metadata/1.root.json"), limits::tuf_root)) {
      fail(ErrorKind::unreachable, "there is no registry at {}: it has no metadata/1.root.json",
           url.shown());
    }
    if (!root) {
      break;
    }
    if (root_fingerprint(*root) == fingerprint) {
      return *root;
    }
  }
  throw Error(
      ErrorKind::integrity,
      fmt::format("none of its roots has the pinned fingerprint sha256:{}", fingerprint.hex()),
      "this is not the registry that was pinned; ask its owner for the right fingerprint");
}

/// The latest time at which a source was read with a grace; 0 if it never was.
Time recall_time(MetadataPlaces& places) {
  const std::string kept = places.recall("clock");
  if (kept.empty()) {
    return 0;
  }
  const Json json = Json::parse(kept, "the remembered clock", ErrorKind::integrity);
  json.view().expect_format(1);
  return json.view()["latest"].integer();
}

void keep_time(ReaderPlaces& places, Time time) {
  places.FetchedMetadata::keep("clock", Json::object({{"format", 1}, {"latest", time}}).dump());
}

}  // namespace

RegistryReader::RegistryReader(RegistryAddress address, TrustStore trust, Fetcher& fetcher,
                               Time now)
    : m_address(std::move(address)), m_trust(std::move(trust)), m_fetcher(&fetcher) {
  m_address.url = m_address.url.as_folder();
  m_files = files_of_registry(m_address.url, fetcher);
  std::optional<Error> first_refusal;
  for (const Digest& fingerprint : m_address.roots) {
    try {
      refresh(fingerprint, now);
      return;
    } catch (const Error& error) {
      const Error named = error.kind() == ErrorKind::interrupted
                              ? error
                              : error.within("registry " + m_address.name);
      if (error.kind() != ErrorKind::integrity) {
        throw Error(named);
      }
      if (!first_refusal) {
        first_refusal = named;
      }
    }
  }
  throw Error(first_refusal.value());
}

void RegistryReader::refresh(const Digest& fingerprint, Time now) {
  ReaderPlaces places(*m_fetcher, m_files.resolve("metadata/"),
                      m_trust.memory_of(m_address.url, fingerprint), m_address);
  std::string root = places.recall("root");
  if (root.empty()) {
    root = m_trust.pinned_root(fingerprint);
  }
  if (root.empty()) {
    root = find_root(places, fingerprint, m_files, *m_fetcher);
  }
  // Turning the clock back must not stretch a grace. Newer metadata starts afresh, so that a clock
  // that was once wrong does no lasting harm.
  Time latest = recall_time(places);
  if (m_address.grace_days > 0 && now > latest) {
    keep_time(places, latest = now);
  }
  const std::string earlier = places.recall("timestamp");
  Updater updater(root, {now, m_address.grace_days}, places, Updater::Reuse::never);
  places.keep("root", updater.root().bytes());
  if (latest > now && !earlier.empty() && earlier != updater.roles().back()->bytes()) {
    keep_time(places, latest = now);
  }
  take_moment(updater);
  if (latest > now) {
    for (const RoleDocument* role : updater.roles()) {
      Freshness{latest, m_address.grace_days}.check(
          *role, fmt::format("though this machine's clock says {}, it has already said",
                             format_time(now)));
    }
  }

  m_root = fingerprint;
  m_in_grace = std::max(now, latest) >= m_expires;
  if (m_in_grace) {
    m_trust.warn(fmt::format(
        "registry {} expired at {}, and is used under a grace of {} that ends at {}; later yanks "
        "and revocations are not known here",
        m_address.name, format_time(m_expires),
        count_of(static_cast<std::size_t>(m_address.grace_days), "day"),
        format_time(m_expires + m_address.grace_days * one_day)));
  }
}

void RegistryReader::take_moment(Updater& updater) {
  m_targets.clear();
  for (const auto& [name, facts] : updater.find_all()) {
    const auto digest = Digest::try_parse(lookup(facts.hashes, "sha256").value_or(""));
    if (!digest) {
      fail(ErrorKind::integrity, "it lists {} without a SHA-256", quoted_input(name));
    }
    m_targets[name] = {{*digest, facts.length.value()}, "targets/" + updater.file_of(name, facts)};
    check_archive_path(m_targets[name].path);
  }
  m_newest_root = updater.root().bytes();
  m_expires = updater.root().expires();
  m_role_files.clear();
  for (const RoleDocument* role : updater.roles()) {
    m_role_files.push_back({"metadata/" + updater.file_of(*role), role->bytes()});
    check_archive_path(m_role_files.back().path);
    m_expires = std::min(m_expires, role->expires());
  }
  const std::string publishers = read_target(publishers_target);
  m_publishers = parse_publishers(publishers);
  m_revocations = parse_revocations(publishers);
  m_policy = m_targets.contains(policy_target) ? RegistryPolicy::parse(read_target(policy_target))
                                               : RegistryPolicy();
}

bool RegistryReader::descends_from(const std::vector<Digest>& roots) const {
  return roots == address().roots || std::ranges::any_of(root_files(), [&](const PublicFile& root) {
           return includes(roots, root_fingerprint(root.bytes));
         });
}

std::vector<PublicFile> RegistryReader::root_files() const {
  FetchedMetadata places(*m_fetcher, m_files.resolve("metadata/"), {});
  const std::int64_t newest = self_signed_root(m_newest_root).version();
  std::vector<PublicFile> files;
  std::optional<RoleDocument> root;
  try {
    for (std::int64_t version = 1; version <= newest; ++version) {
      const std::string path = metadata_path(version, "root");
      const auto bytes = fetch_root(places, version);
      if (!bytes) {
        throw signed_but_missing(path);
      }
      root = root ? next_root(*root, *bytes) : self_signed_root(*bytes);
      files.push_back({path, *bytes});
    }
    if (root_fingerprint(files.back().bytes) != newest_root()) {
      fail(ErrorKind::integrity, "its roots do not lead to the one that is trusted");
    }
  } catch (const Error& error) {
    throw error.within("registry " + m_address.name);
  }
  files.push_back({"root.json", root.value().bytes()});
  return files;
}

bool RegistryReader::has_moved_on() const {
  const auto now =
      m_role_files.empty()
          ? std::nullopt
          : m_fetcher->fetch(url_under(m_files, m_role_files.back().path), limits::tuf_timestamp);
  return now && now->bytes != m_role_files.back().bytes;
}

std::string RegistryReader::read_checked(const std::string& path, const BlobId& file) const {
  auto document =
      m_fetcher->fetch(url_under(m_files, path), std::min(file.size, limits::index_page));
  if (!document && has_moved_on()) {
    throw Error(
        ErrorKind::unreachable,
        fmt::format("{} has changed since this command began to read it", m_address.url.shown()),
        "run the command again");
  }
  if (!document) {
    throw signed_but_missing(path);
  }
  file.check(path, document->bytes);
  return std::move(document->bytes);
}

const RegistryReader::Target& RegistryReader::listed(std::string_view name) const {
  const auto found = m_targets.find(name);
  if (found == m_targets.end()) {
    fail(ErrorKind::integrity, "it does not list {}", name);
  }
  return found->second;
}

std::string RegistryReader::read_target(std::string_view name) const {
  return read_checked(path_of(name), listed(name).file);
}

std::optional<BlobId> RegistryReader::target(std::string_view name) const {
  return m_targets.contains(name) ? std::optional(listed(name).file) : std::nullopt;
}

Strings RegistryReader::target_names() const {
  return keys_in(m_targets);
}

Strings RegistryReader::projects() const {
  Strings names;
  for (const auto& [target, file] : m_targets) {
    if (auto name = project_of_target(target)) {
      names.push_back(std::move(*name));
    }
  }
  return names;
}

std::string RegistryReader::revocation_of(const PublicKey& key) const {
  for (const auto& [name, revocation] : m_revocations) {
    if (m_publishers.at(name) == key) {
      return revocation.text(name);
    }
  }
  return {};
}

std::vector<ListedBuild> RegistryReader::builds_of(const std::string& project,
                                                   Distrusted distrusted) const {
  if (!holds(project)) {
    return {};
  }
  std::vector<ListedBuild> builds = in_context("registry " + m_address.name, [&] {
    return parse_project_index(read_target(project_target(project)), project, m_publishers);
  });
  std::map<std::string, std::size_t> reasons;
  for (ListedBuild& build : builds) {
    const PublicKey& signer = build.signed_statement.signer();
    build.distrust = revocation_of(signer);
    if (build.distrust.empty()) {
      build.distrust = m_trust.broken_pin(project, build.listing.publisher, signer);
    }
    ++reasons[build.distrust];
  }
  reasons.erase("");
  for (const auto& [reason, count] : reasons) {
    m_trust.warn(fmt::format("not trusting {} of {} in registry {}: {}", count_of(count, "build"),
                             project, m_address.name, reason));
  }
  if (distrusted == Distrusted::dropped) {
    std::erase_if(builds, [](const ListedBuild& build) { return !build.distrust.empty(); });
  }
  return builds;
}

Deletions RegistryReader::deletions() const {
  return target(deleted_target) ? parse_deletions(read_target(deleted_target)) : Deletions();
}

}  // namespace tfget::inline read
