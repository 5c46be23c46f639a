#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "schema/base/json.hpp"
#include "schema/base/text.hpp"
#include "schema/base/time.hpp"

// The parts of TUF metadata, read but not yet trusted. Malformed ones are integrity Errors.

namespace tfget::inline trust {

/// What metadata says of a file's bytes.
struct FileFacts {
  std::optional<std::uint64_t> length;
  /// Hex digests, by algorithm.
  std::map<std::string, std::string> hashes;

  static FileFacts from_json(const JsonView& json);
  /// Every listed hash must match, so one of an unknown algorithm matches nothing.
  bool match(std::string_view bytes) const;
};

/// What one role's metadata says of another's file.
struct MetaFile {
  std::int64_t version = 0;
  FileFacts facts;

  static MetaFile from_json(const JsonView& json);
};

/// Who may sign for a role: views into the document that delegates to it.
struct Authority {
  JsonView keys;
  JsonView rule;  ///< Its `keyids` and `threshold`.

  Strings key_ids() const { return rule["keyids"].strings(); }
  std::size_t threshold() const;
};

/// One metadata file.
class RoleDocument {
 public:
  /// `role` names it in errors; for all but delegated roles it is the `type`.
  static RoleDocument parse(std::string_view bytes, std::string_view type, std::string_view role);
  static RoleDocument parse(std::string_view bytes, std::string_view type) {
    return parse(bytes, type, type);
  }

  const std::string& role() const { return m_role; }
  const std::string& bytes() const { return m_bytes; }
  std::int64_t version() const { return m_version; }
  Time expires() const { return m_expires; }
  JsonView envelope() const { return m_envelope.view(); }
  JsonView body() const { return envelope()["signed"]; }

  /// For a root: whom it names for a top-level role.
  Authority authority_of(std::string_view role) const {
    return {body()["keys"], body()["roles"][role]};
  }
  /// How many of the authority's keys have signed. A key under two ids counts once.
  std::size_t count_signers(const Authority& authority) const;
  /// Throws unless that meets the threshold. `delegator` names the authority in the error.
  void check_signed_by(const Authority& authority, std::string_view delegator) const;

 private:
  RoleDocument() = default;

  std::string m_role;
  std::string m_bytes;
  Json m_envelope;
  std::int64_t m_version = 0;
  Time m_expires = 0;
};

/// Whether an entry of `delegations.roles` covers a target, by its `paths` or by its
/// `path_hash_prefixes`.
bool delegation_covers(const JsonView& delegation, std::string_view target);

}  // namespace tfget::inline trust
