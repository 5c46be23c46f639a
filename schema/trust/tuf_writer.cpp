#include "schema/trust/tuf_writer.hpp"

#include "schema/base/encoding.hpp"

namespace tfget::inline trust {
namespace {

Json signed_role(std::string_view role, Json body, const std::vector<PrivateKey>& keys,
                 std::int64_t version, Time expires) {
  body.set("_type", role)
      .set("spec_version", "1.0.31")
      .set("version", version)
      .set("expires", format_time(expires));
  const std::string message = body.canonical();
  const auto signature = [&](const PrivateKey& key) {
    return Json::object({{"keyid", key.public_key().id()}, {"sig", to_hex(key.sign(message))}});
  };
  Json envelope = Json::object({{"signatures", Json::array(keys, signature)}});
  envelope.set("signed", std::move(body));
  return envelope;
}

Json file_json(const BlobId& file) {
  return Json::object(
      {{"length", file.size}, {"hashes", Json::object({{"sha256", file.sha256.hex()}})}});
}

Json pointing_to(std::string_view name, std::string_view bytes, std::int64_t version) {
  return Json::object(
      {{"meta", Json::object({{name, file_json(BlobId::of(bytes)).set("version", version)}})}});
}

}  // namespace

std::string sign_first_root(const PrivateKey& root, const OnlineKeys& online, Time expires) {
  Json keys = Json::object();
  Json roles = Json::object();
  for (const auto& [role, key] : {std::pair{"root", &root},
                                  {"targets", &online.targets},
                                  {"snapshot", &online.snapshot},
                                  {"timestamp", &online.timestamp}}) {
    const PublicKey public_key = key->public_key();
    keys.set(public_key.id(), public_key.to_json());
    roles.set(role, Json::object({{"keyids", Strings{public_key.id()}}, {"threshold", 1}}));
  }
  return signed_role(
             "root",
             Json::object({{"consistent_snapshot", true}, {"keys", keys}, {"roles", roles}}),
             {root}, 1, expires)
      .pretty();
}

SignedMoment sign_moment(const std::map<std::string, BlobId>& targets, const OnlineKeys& keys,
                         std::int64_t version, Time expires,
                         const std::optional<OnlineKeys>& successors) {
  const auto sign = [&](std::string_view role, Json body, PrivateKey OnlineKeys::* member) {
    std::vector<PrivateKey> signers{keys.*member};
    if (successors && (*successors.*member).public_key() != signers[0].public_key()) {
      signers.push_back(*successors.*member);
    }
    return signed_role(role, std::move(body), signers, version, expires).dump();
  };
  Json listed = Json::object();
  for (const auto& [name, file] : targets) {
    listed.set(name, file_json(file));
  }
  Json body = Json::object();
  body.set("targets", std::move(listed));
  SignedMoment moment;
  moment.targets = sign("targets", std::move(body), &OnlineKeys::targets);
  moment.snapshot =
      sign("snapshot", pointing_to("targets.json", moment.targets, version), &OnlineKeys::snapshot);
  moment.timestamp = sign("timestamp", pointing_to("snapshot.json", moment.snapshot, version),
                          &OnlineKeys::timestamp);
  return moment;
}

}  // namespace tfget::inline trust
