#pragma once

#include <cstdint>
#include <string>

#include "schema/base/digest.hpp"
#include "schema/model/build.hpp"
#include "schema/trust/key.hpp"

namespace tfget::inline trust {

/// A file by its content.
struct BlobId {
  Digest sha256;
  std::uint64_t size = 0;

  static BlobId of(std::string_view bytes) { return {Digest::of(bytes), bytes.size()}; }
  static BlobId from_json(const JsonView& json) {
    return {json["sha256"].as<Digest>(), json["size"].size()};
  }
  Json to_json() const { return Json::object({{"sha256", sha256.hex()}, {"size", size}}); }
  /// Where a registry keeps it: "blobs/sha256/HEX".
  std::string path() const { return "blobs/sha256/" + sha256.hex(); }
  /// Throws an integrity Error unless `bytes` are this file.
  void check(std::string_view what, std::string_view bytes) const;
};

/// A DSSE envelope around `payload`.
Json seal_envelope(std::string_view payload_type, std::string_view payload, const PrivateKey& key);
/// The payload. Throws an integrity Error unless it is of that type and `signer` signed it.
std::string open_envelope(const JsonView& envelope, std::string_view payload_type,
                          const PublicKey& signer);

/// All that a publisher vouches for about one build.
struct Statement {
  std::string filename;
  BlobId artifact;
  BlobId manifest;
  Build build;
  std::string smoke_script;  ///< Python, run after the standard smoke test; may be empty.
  /// The same files in a form that is faster to fetch and unpack.
  std::optional<BlobId> pack;
};

/// An in-toto statement in a DSSE envelope, whose signature has been checked. It can be made in no
/// other way.
class SignedStatement {
 public:
  static SignedStatement sign(const Statement& statement, const PrivateKey& key);
  /// Throws an integrity Error unless `signer` signed the envelope.
  static SignedStatement verify(const JsonView& envelope, const PublicKey& signer);

  /// The same payload, byte for byte, under another key.
  SignedStatement signed_again(const PrivateKey& key) const;

  const Statement& statement() const { return m_statement; }
  const Json& envelope() const { return m_envelope; }
  const PublicKey& signer() const { return m_signer; }

 private:
  SignedStatement(Statement statement, Json envelope, PublicKey signer)
      : m_statement(std::move(statement)),
        m_envelope(std::move(envelope)),
        m_signer(std::move(signer)) {}

  Statement m_statement;
  Json m_envelope;
  PublicKey m_signer;
};

}  // namespace tfget::inline trust
