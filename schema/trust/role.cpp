#include "schema/trust/role.hpp"

#include <algorithm>
#include <set>

#include "schema/base/digest.hpp"
#include "schema/base/encoding.hpp"
#include "schema/base/hashes.hpp"
#include "schema/base/ranges.hpp"
#include "schema/trust/role_key.hpp"

namespace tfget::inline trust {
namespace {

bool has_hash(std::string_view bytes, const Hash& hash) {
  const bool is_strong =
      hash.algorithm == "sha256" || hash.algorithm == "sha384" || hash.algorithm == "sha512";
  return is_strong && hashes_of(MemorySource(bytes), {hash}).contains(hash);
}

std::int64_t read_version(const JsonView& json) {
  const std::int64_t version = json.integer();
  if (version < 1 || version == INT64_MAX) {
    json.reject("is out of range");
  }
  return version;
}

/// Drops the first element of a pattern, which is not `*`, and says whether `c` matches it.
bool take_element(std::string_view& pattern, char c) {
  const bool negated = pattern.starts_with("[!");
  const std::size_t first = negated ? 2 : 1;
  const std::size_t end =
      pattern.starts_with('[') ? pattern.find(']', first + 1) : std::string_view::npos;
  if (end == std::string_view::npos) {
    const char wanted = pattern.front();
    pattern.remove_prefix(1);
    return wanted == '?' || wanted == c;
  }
  bool found = false;
  for (std::size_t i = first; i < end; ++i) {
    const bool is_range = i + 2 < end && pattern[i + 1] == '-';
    found = found || (pattern[i] <= c && c <= pattern[is_range ? i + 2 : i]);
    i += is_range ? 2 : 0;
  }
  pattern.remove_prefix(end + 1);
  return found != negated;
}

/// A shell pattern against one segment of a path. Only the last `*` is ever tried again.
bool matches_segment(std::string_view pattern, std::string_view text) {
  std::optional<std::string_view> after_star;
  std::string_view swallowed;
  while (!text.empty()) {
    if (consume(pattern, "*")) {
      after_star = pattern;
      swallowed = text;
    } else if (!pattern.empty() && take_element(pattern, text.front())) {
      text.remove_prefix(1);
    } else if (after_star) {
      pattern = *after_star;
      swallowed.remove_prefix(1);
      text = swallowed;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

}  // namespace

FileFacts FileFacts::from_json(const JsonView& json) {
  FileFacts facts;
  if (!json["length"].is_null()) {
    facts.length = json["length"].size();
  }
  for (const auto& [algorithm, digest] : json["hashes"].members()) {
    if (digest.str().empty() || !from_hex(digest.str())) {
      digest.reject("is not a digest in hex");
    }
    facts.hashes[algorithm] = lower(digest.str());
  }
  return facts;
}

bool FileFacts::match(std::string_view bytes) const {
  return length.value_or(bytes.size()) == bytes.size() &&
         std::ranges::all_of(
             hashes, [&](const auto& hash) { return has_hash(bytes, {hash.first, hash.second}); });
}

MetaFile MetaFile::from_json(const JsonView& json) {
  return {read_version(json["version"]), FileFacts::from_json(json)};
}

std::size_t Authority::threshold() const {
  const auto threshold = rule["threshold"].size();
  if (threshold < 1) {
    rule["threshold"].reject("must be at least 1");
  }
  return threshold;
}

RoleDocument RoleDocument::parse(std::string_view bytes, std::string_view type,
                                 std::string_view role) {
  RoleDocument document;
  document.m_role = role;
  document.m_bytes = bytes;
  document.m_envelope =
      Json::parse(bytes, fmt::format("its {} metadata", role), ErrorKind::integrity);
  const JsonView body = document.body();
  if (body["_type"].str() != type) {
    body["_type"].reject(fmt::format("is not `{}`", type));
  }
  if (!body["spec_version"].str().starts_with("1.")) {
    body["spec_version"].reject("is not TUF 1");
  }
  document.m_version = read_version(body["version"]);
  const auto expires = parse_time(body["expires"].str());
  if (!expires) {
    body["expires"].reject("is not a time");
  }
  document.m_expires = *expires;
  std::set<std::string> signers;
  for (const auto& signature : document.envelope()["signatures"].items()) {
    if (!signers.insert(signature["keyid"].str()).second) {
      signature["keyid"].reject("has signed twice");
    }
  }
  return document;
}

std::size_t RoleDocument::count_signers(const Authority& authority) const {
  const auto listed = to_set(authority.key_ids());
  const std::string message = body().copy().canonical();
  std::vector<RoleKey> signers;
  for (const auto& signature : envelope()["signatures"].items()) {
    const std::string& id = signature["keyid"].str();
    const auto key = listed.contains(id) ? RoleKey::from_json(authority.keys[id]) : std::nullopt;
    if (key && !includes(signers, *key) &&
        key->verifies(message, from_hex(signature["sig"].str()).value_or(""))) {
      signers.push_back(*key);
    }
  }
  return signers.size();
}

void RoleDocument::check_signed_by(const Authority& authority, std::string_view delegator) const {
  const std::size_t threshold = authority.threshold();
  if (const std::size_t signers = count_signers(authority); signers < threshold) {
    throw Error(ErrorKind::integrity,
                fmt::format("its {} metadata is not signed by the keys of {}: {} of {} needed "
                            "signatures verify",
                            m_role, delegator, signers, threshold),
                "the metadata was altered, or the pinned root belongs to another registry");
  }
}

bool delegation_covers(const JsonView& delegation, std::string_view target) {
  const JsonView prefixes = delegation["path_hash_prefixes"];
  if (prefixes.is_null() == delegation["paths"].is_null()) {
    delegation.reject("must have either `paths` or `path_hash_prefixes`");
  }
  if (!prefixes.is_null()) {
    const std::string hash = Digest::of(target).hex();
    return std::ranges::any_of(prefixes.strings(),
                               [&](const std::string& prefix) { return hash.starts_with(prefix); });
  }
  const Strings segments = split(target, '/');
  return std::ranges::any_of(delegation["paths"].strings(), [&](const std::string& pattern) {
    return std::ranges::equal(split(pattern, '/'), segments, matches_segment);
  });
}

}  // namespace tfget::inline trust
