#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "schema/trust/tuf.hpp"
#include "schema/trust/tuf_writer.hpp"

namespace tfget::inline trust {

/// How the next root is to differ from the present one.
struct RootChange {
  std::vector<PublicKey> added;
  /// The ids of root keys, or their first digits.
  Strings removed;
  std::optional<std::size_t> threshold;
  std::optional<OnlineKeys> online;
  Time expires = 0;
};

/// A registry's next root on its way round the holders of root keys. It carries the root that it
/// follows, so that a machine with no network can show what changes. It holds no secret.
class RootProposal {
 public:
  /// A usage Error if the change would leave a root that nobody can sign.
  static RootProposal draft(const RoleDocument& previous, const RootChange& change);
  static RootProposal from_json(const JsonView& json);
  Json to_json() const;

  const RoleDocument& previous() const { return m_previous; }
  /// With the signatures so far.
  RoleDocument next() const;

  /// A usage Error unless `key` is a root key of either root.
  void sign(const PrivateKey& key);
  /// Takes the signatures of another copy of the same proposal.
  void merge(const RootProposal& other);

  struct Tally {
    std::size_t signers = 0;
    std::size_t threshold = 0;
  };
  Tally by_previous_keys() const;
  Tally by_next_keys() const;
  bool is_complete() const;
  /// Both tallies, in words.
  std::string progress() const;
  /// The keys and thresholds of both roots where they differ, and always the root keys and expiry.
  Strings changes() const;

 private:
  RootProposal(RoleDocument previous, Json body)
      : m_previous(std::move(previous)), m_body(std::move(body)) {}
  /// False, and nothing is added, unless a root key of either root made the signature.
  bool add_signature(const std::string& key_id, const std::string& hex);

  RoleDocument m_previous;
  Json m_body;
  std::map<std::string, std::string> m_signatures;
};

}  // namespace tfget::inline trust
