#include "schema/trust/tuf.hpp"

namespace tfget::inline trust {
namespace {

constexpr std::string_view trusted_root = "the trusted root";

void check_not_older(std::string_view what, std::int64_t offered, std::int64_t seen) {
  if (offered < seen) {
    throw Error(
        ErrorKind::integrity,
        fmt::format(
            "its {} has been rolled back: version {} is offered, and version {} was seen before",
            what, offered, seen),
        "older metadata could hide a yank; if the registry was restored from a backup, its owner "
        "must run `tfget registry renew`, and if its keys were stolen, rotate them");
  }
}

void check_bytes(std::string_view bytes, std::string_view role, const MetaFile& listed) {
  if (!listed.facts.match(bytes)) {
    fail(ErrorKind::integrity,
         "its {} metadata does not match its signed digest: it was altered, or comes from another "
         "update of the registry",
         role);
  }
}

void check_version(const RoleDocument& document, const MetaFile& listed) {
  if (document.version() != listed.version) {
    fail(ErrorKind::integrity,
         "its {} metadata comes from another update of the registry: it is version {}, and version "
         "{} is listed",
         document.role(), document.version(), listed.version);
  }
}

MetaFile snapshot_in(const RoleDocument& timestamp) {
  return MetaFile::from_json(timestamp.body()["meta"]["snapshot.json"]);
}

std::string age_text(Time seconds) {
  for (const auto& [unit, name] :
       {std::pair<Time, const char*>{one_day, "day"}, {3600, "hour"}, {60, "minute"}}) {
    if (seconds >= unit) {
      return count_of(static_cast<std::size_t>(seconds / unit), name);
    }
  }
  return count_of(static_cast<std::size_t>(seconds), "second");
}

}  // namespace

std::string hashed_name(std::string_view target, std::string_view hex) {
  const auto name = target.rfind('/') + 1;  // 0 when there is no folder.
  return fmt::format("{}{}.{}", target.substr(0, name), hex, target.substr(name));
}

std::string target_path(std::string_view target, const Digest& sha256) {
  return "targets/" + hashed_name(target, sha256.hex());
}

std::string metadata_path(std::int64_t version, std::string_view role) {
  return fmt::format("metadata/{}.{}.json", version, role);
}

Digest root_fingerprint(std::string_view root) {
  return Digest::of(Json::parse(root, "the root", ErrorKind::integrity).pretty());
}

RoleDocument self_signed_root(std::string_view bytes) {
  RoleDocument root = RoleDocument::parse(bytes, "root");
  for (const char* role : {"timestamp", "snapshot", "targets"}) {
    root.authority_of(role).threshold();
  }
  root.check_signed_by(root.authority_of("root"), "that root itself");
  return root;
}

RoleDocument next_root(const RoleDocument& previous, std::string_view bytes) {
  RoleDocument::parse(bytes, "root").check_signed_by(previous.authority_of("root"), trusted_root);
  RoleDocument next = self_signed_root(bytes);
  if (next.version() != previous.version() + 1) {
    fail(ErrorKind::integrity,
         "root version {} cannot follow root version {}: each version must be one higher than the "
         "last",
         next.version(), previous.version());
  }
  return next;
}

void Freshness::check(const RoleDocument& document, std::string_view clock) const {
  const bool is_root = document.body()["_type"].str() == "root";
  const int days = is_root ? 0 : grace_days;
  if (now < document.expires() + days * one_day) {
    return;
  }
  throw Error(
      ErrorKind::integrity,
      fmt::format("its {} metadata expired at {}, and {} {}: it is {} out of date{}",
                  document.role(), format_time(document.expires()), clock, format_time(now),
                  age_text(now - document.expires()),
                  days > 0 ? fmt::format(", past its grace of {}",
                                         count_of(static_cast<std::size_t>(days), "day"))
                           : ""),
      is_root ? "if the clock is right, the registry's owner must sign a new root with `tfget "
                "registry root rotate`"
              : "if the clock is right, the registry's owner must run `tfget registry renew`, and "
                "a mirror then needs `tfget mirror sync`; behind an air gap, --grace DAYS accepts "
                "it for that long after its expiry");
}

RoleDocument TrustedMetadata::load(std::string_view bytes, std::string_view role) const {
  RoleDocument document = RoleDocument::parse(bytes, role);
  document.check_signed_by(m_root.authority_of(role), trusted_root);
  return document;
}

void TrustedMetadata::remember(std::string_view timestamp, std::string_view snapshot) {
  // One that is missing, or that the present keys did not sign, is forgotten.
  m_timestamp = unless_error([&] { return load(timestamp, "timestamp"); });
  m_snapshot = unless_error([&] { return load(snapshot, "snapshot"); });
}

void TrustedMetadata::update_timestamp(std::string_view bytes) {
  m_freshness.check(m_root);
  RoleDocument next = load(bytes, "timestamp");
  const MetaFile listed = snapshot_in(next);
  if (m_timestamp) {
    check_not_older("timestamp", next.version(), m_timestamp->version());
    if (next.version() == m_timestamp->version()) {
      return m_freshness.check(*m_timestamp);
    }
    check_not_older("snapshot", listed.version, snapshot_file().version);
  }
  m_freshness.check(next);
  m_timestamp = std::move(next);
}

MetaFile TrustedMetadata::snapshot_file() const {
  return snapshot_in(timestamp());
}

void TrustedMetadata::update_snapshot(std::string_view bytes) {
  const MetaFile listed = snapshot_file();
  check_bytes(bytes, "snapshot", listed);
  RoleDocument next = load(bytes, "snapshot");
  check_version(next, listed);
  if (m_snapshot) {
    for (const auto& [name, seen] : m_snapshot->body()["meta"].members()) {
      const JsonView offered = next.body()["meta"][name];
      if (offered.is_null()) {
        fail(ErrorKind::integrity, "its snapshot has been rolled back: it no longer lists {}",
             name);
      }
      check_not_older(name, MetaFile::from_json(offered).version,
                      MetaFile::from_json(seen).version);
    }
  }
  m_freshness.check(next);
  m_snapshot = std::move(next);
}

MetaFile TrustedMetadata::targets_file(std::string_view role) const {
  const JsonView listed = snapshot().body()["meta"][fmt::format("{}.json", role)];
  if (listed.is_null()) {
    fail(ErrorKind::integrity, "its snapshot does not list the role {}", quoted_input(role));
  }
  return MetaFile::from_json(listed);
}

RoleDocument TrustedMetadata::check_targets(std::string_view bytes, std::string_view role,
                                            const Authority& authority,
                                            std::string_view delegator) const {
  const MetaFile listed = targets_file(role);
  check_bytes(bytes, role, listed);
  RoleDocument document = RoleDocument::parse(bytes, "targets", role);
  document.check_signed_by(authority, delegator);
  check_version(document, listed);
  m_freshness.check(document);
  return document;
}

}  // namespace tfget::inline trust
