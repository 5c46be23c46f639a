#include "schema/trust/statement.hpp"

#include <algorithm>

#include "schema/base/encoding.hpp"
#include "schema/model/manifest.hpp"

namespace tfget::inline trust {
namespace {

constexpr std::string_view in_toto = "application/vnd.in-toto+json";
constexpr std::string_view statement_type = "https://in-toto.io/Statement/v1";
constexpr std::string_view predicate_type = "urn:tfget:build";

/// DSSE's pre-authentication encoding: the bytes that are signed.
std::string signed_bytes(std::string_view payload_type, std::string_view payload) {
  return fmt::format("DSSEv1 {} {} {} {}", payload_type.size(), payload_type, payload.size(),
                     payload);
}

std::string write_payload(const Statement& statement) {
  const Json subject =
      Json::object({{"name", statement.filename},
                    {"digest", Json::object({{"sha256", statement.artifact.sha256.hex()}})}});
  Json predicate = Json::object({
      {"format", 1},
      {"size", statement.artifact.size},
      {"manifest", statement.manifest.to_json()},
      {"build", statement.build.to_json()},
      {"smoke_script", Json::or_null(statement.smoke_script)},
  });
  if (!is_utf8(statement.smoke_script)) {
    predicate.set("smoke_script", nullptr)
        .set("smoke_script_base64", to_base64(statement.smoke_script));
  }
  if (statement.pack) {
    predicate.set("pack", statement.pack->to_json());
  }
  return Json::object({{"_type", statement_type},
                       {"subject", Json::array().push(subject)},
                       {"predicateType", predicate_type},
                       {"predicate", predicate}})
      .dump();
}

Statement read_payload(std::string_view payload) {
  const Json document = Json::parse(payload, "a publisher's statement", ErrorKind::integrity);
  const JsonView json = document.view();
  const auto subjects = json["subject"].items();
  if (json["_type"].str() != statement_type || json["predicateType"].str() != predicate_type ||
      subjects.size() != 1) {
    json.reject("is not about one tfget build");
  }
  const JsonView predicate = json["predicate"];
  predicate.expect_format(1);
  Statement statement{
      .filename = subjects[0]["name"].str(),
      .artifact = {subjects[0]["digest"]["sha256"].as<Digest>(), predicate["size"].size()},
      .manifest = BlobId::from_json(predicate["manifest"]),
      .build = Build::from_json(predicate["build"]),
      .smoke_script = predicate["smoke_script"].str_or()};
  if (const JsonView encoded = predicate["smoke_script_base64"]; !encoded.is_null()) {
    const auto script = from_base64(encoded.str());
    if (!script) {
      encoded.reject("is not base64");
    }
    statement.smoke_script = *script;
  }
  if (!predicate["pack"].is_null()) {
    statement.pack = BlobId::from_json(predicate["pack"]);
  }
  check_archive_path(statement.filename);
  if (contains(statement.filename, "/")) {
    subjects[0]["name"].reject("is a path, not a file name");
  }
  if (statement.artifact.size > limits::artifact || statement.manifest.size > limits::manifest ||
      statement.pack.value_or(BlobId()).size > limits::artifact) {
    predicate.reject("names a file past the size limit");
  }
  return statement;
}

}  // namespace

void BlobId::check(std::string_view what, std::string_view bytes) const {
  if (bytes.size() != size) {
    fail(ErrorKind::integrity, "{} has {} bytes, not the signed size of {}", what, bytes.size(),
         size);
  }
  expect_digest(what, sha256, Digest::of(bytes));
}

Json seal_envelope(std::string_view payload_type, std::string_view payload, const PrivateKey& key) {
  const Json signature =
      Json::object({{"keyid", key.public_key().id()},
                    {"sig", to_base64(key.sign(signed_bytes(payload_type, payload)))}});
  return Json::object({{"payloadType", payload_type},
                       {"payload", to_base64(payload)},
                       {"signatures", Json::array().push(signature)}});
}

std::string open_envelope(const JsonView& envelope, std::string_view payload_type,
                          const PublicKey& signer) {
  auto payload = from_base64(envelope["payload"].str());
  const std::string message = signed_bytes(payload_type, payload.value_or(""));
  const auto is_valid = [&](const JsonView& entry) {
    return signer.verifies(message, from_base64(entry["sig"].str()).value_or(""));
  };
  if (!payload || envelope["payloadType"].str() != payload_type ||
      std::ranges::none_of(envelope["signatures"].items(), is_valid)) {
    fail(ErrorKind::integrity, "the publisher's signature does not verify with key {}",
         signer.id().substr(0, 12));
  }
  return std::move(*payload);
}

SignedStatement SignedStatement::sign(const Statement& statement, const PrivateKey& key) {
  const Json envelope = seal_envelope(in_toto, write_payload(statement), key);
  return verify(envelope.view(), key.public_key());
}

SignedStatement SignedStatement::signed_again(const PrivateKey& key) const {
  return {m_statement,
          seal_envelope(in_toto, open_envelope(m_envelope.view(), in_toto, m_signer), key),
          key.public_key()};
}

SignedStatement SignedStatement::verify(const JsonView& envelope, const PublicKey& signer) {
  return {read_payload(open_envelope(envelope, in_toto, signer)), envelope.copy(), signer};
}

}  // namespace tfget::inline trust
