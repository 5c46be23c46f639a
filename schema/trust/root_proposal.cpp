#include "schema/trust/root_proposal.hpp"

#include <algorithm>
#include <array>

#include "schema/base/encoding.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline trust {
namespace {

constexpr std::array role_names{"root", "targets", "snapshot", "timestamp"};

/// The keys of one role, by the ids that follow from the keys themselves.
using KeySet = std::map<std::string, PublicKey>;

KeySet keys_of(const RoleDocument& root, std::string_view role) {
  const Authority authority = root.authority_of(role);
  KeySet keys;
  for (const auto& id : authority.key_ids()) {
    // People approve a root by these ids, so none may stand for another key.
    if (const PublicKey key = PublicKey::from_json(authority.keys[id]); key.id() == id) {
      keys.emplace(id, key);
    } else {
      authority.keys[id].reject("is not the key with that id");
    }
  }
  return keys;
}

KeySet changed_root_keys(const RoleDocument& previous, const RootChange& change) {
  KeySet keys = keys_of(previous, "root");
  for (const auto& prefix : change.removed) {
    if (std::erase_if(keys, [&](const auto& key) { return key.first.starts_with(prefix); }) != 1) {
      throw Error(ErrorKind::usage, fmt::format("{} does not name one of the root keys", prefix),
                  "`tfget registry root show` lists them");
    }
  }
  for (const PublicKey& key : change.added) {
    if (!keys.contains(key.id()) && !previous.body()["keys"][key.id()].is_null()) {
      fail(ErrorKind::usage,
           "the key {} is an online key or is being removed, so it cannot be added",
           key.id().substr(0, 12));
    }
    keys.emplace(key.id(), key);
  }
  return keys;
}

std::string role_text(const RoleDocument& root, std::string_view role) {
  const Strings ids =
      mapped(keys_of(root, role), [](const auto& key) { return key.first.substr(0, 12); });
  return fmt::format("{} of {}", root.authority_of(role).threshold(), join(ids, ", "));
}

RootProposal::Tally tally(const RoleDocument& next, const RoleDocument& judge) {
  const Authority authority = judge.authority_of("root");
  return {next.count_signers(authority), authority.threshold()};
}

}  // namespace

RootProposal RootProposal::draft(const RoleDocument& previous, const RootChange& change) {
  if (previous.version() >= limits::root_rotations) {
    fail(ErrorKind::usage,
         "the root cannot be rotated again, because clients accept at most {} versions of it",
         limits::root_rotations);
  }
  std::map<std::string, KeySet> holders{{"root", changed_root_keys(previous, change)}};
  const std::size_t threshold =
      change.threshold.value_or(previous.authority_of("root").threshold());
  if (threshold < 1 || threshold > holders["root"].size()) {
    fail(ErrorKind::usage,
         "a threshold of {} is not valid for a root with {}: it must be between 1 and the number "
         "of keys",
         threshold, count_of(holders["root"].size(), "key"));
  }
  for (const auto& [role, member] : online_roles) {
    if (change.online) {
      const PublicKey key = (*change.online.*member).public_key();
      holders[role].emplace(key.id(), key);
    } else {
      holders[role] = keys_of(previous, role);
    }
  }
  Json keys = Json::object();
  Json roles = Json::object();
  for (const auto& [role, held] : holders) {
    for (const auto& [id, key] : held) {
      keys.set(id, key.to_json());
    }
    roles.set(role, Json::object({{"keyids", keys_in(held)},
                                  {"threshold", role == "root" ? threshold : 1}}));
  }
  Json body = previous.body().copy();
  body.set("version", previous.version() + 1)
      .set("expires", format_time(change.expires))
      .set("keys", keys)
      .set("roles", roles);
  return {previous, std::move(body)};
}

RootProposal RootProposal::from_json(const JsonView& json) {
  if (!json["previous"].is_object() || !json["next"].is_object()) {
    json.reject("is not a proposal from `tfget registry root propose`");
  }
  json.expect_format(1);
  RootProposal proposal(self_signed_root(json["previous"].copy().pretty()),
                        json["next"]["signed"].copy());
  if (proposal.next().version() != proposal.previous().version() + 1) {
    json["next"].reject("does not follow the previous root");
  }
  for (const auto& signature : json["next"]["signatures"].items()) {
    if (!proposal.add_signature(signature["keyid"].str(), signature["sig"].str())) {
      fail(ErrorKind::integrity, "the proposal was altered after the key {} signed it",
           signature["keyid"].str().substr(0, 12));
    }
  }
  return proposal;
}

Json RootProposal::to_json() const {
  const RoleDocument root = next();
  return Json::object({{"format", 1},
                       {"previous", m_previous.envelope().copy()},
                       {"next", root.envelope().copy()}});
}

RoleDocument RootProposal::next() const {
  const Json signatures = Json::array(m_signatures, [](const auto& signature) {
    return Json::object({{"keyid", signature.first}, {"sig", signature.second}});
  });
  return RoleDocument::parse(
      Json::object({{"signatures", signatures}, {"signed", m_body}}).pretty(), "root");
}

bool RootProposal::add_signature(const std::string& key_id, const std::string& hex) {
  KeySet keys = keys_of(m_previous, "root");
  keys.merge(keys_of(next(), "root"));
  const auto key = keys.find(key_id);
  if (key == keys.end() || !key->second.verifies(m_body.canonical(), from_hex(hex).value_or(""))) {
    return false;
  }
  m_signatures[key_id] = hex;
  return true;
}

void RootProposal::sign(const PrivateKey& key) {
  const std::string id = key.public_key().id();
  if (!add_signature(id, to_hex(key.sign(m_body.canonical())))) {
    fail(ErrorKind::usage, "the key {} is not a root key, neither now nor in the next root",
         id.substr(0, 12));
  }
}

void RootProposal::merge(const RootProposal& other) {
  if (!(other.m_body == m_body)) {
    fail(ErrorKind::usage, "these are different proposals, and only copies of one can be joined");
  }
  m_signatures.insert(other.m_signatures.begin(), other.m_signatures.end());
}

RootProposal::Tally RootProposal::by_previous_keys() const {
  return tally(next(), m_previous);
}

RootProposal::Tally RootProposal::by_next_keys() const {
  const RoleDocument root = next();
  return tally(root, root);
}

bool RootProposal::is_complete() const {
  return std::ranges::all_of(std::array{by_previous_keys(), by_next_keys()},
                             [](const Tally& count) { return count.signers >= count.threshold; });
}

std::string RootProposal::progress() const {
  const Tally old_keys = by_previous_keys();
  const Tally new_keys = by_next_keys();
  return fmt::format(
      "it has {} of {} signatures needed from the present root keys, and {} of {} "
      "from the next",
      old_keys.signers, old_keys.threshold, new_keys.signers, new_keys.threshold);
}

Strings RootProposal::changes() const {
  const RoleDocument root = next();
  Strings lines;
  for (const std::string_view role : role_names) {
    const std::string before = role_text(m_previous, role);
    const std::string after = role_text(root, role);
    if (keys_of(m_previous, role) != keys_of(root, role) || before != after) {
      lines.push_back(fmt::format("{} keys: {}, in place of {}", role, after, before));
    } else if (role == "root") {
      lines.push_back(fmt::format("root keys: {}, as before", after));
    }
  }
  lines.push_back("expires: " + format_time(root.expires()));
  return lines;
}

}  // namespace tfget::inline trust
