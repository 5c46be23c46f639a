#include "schema/base/encoding.hpp"
#include "schema/trust/index.hpp"
#include "schema/trust/root_proposal.hpp"
#include "schema/trust/tuf.hpp"
#include "schema/trust/tuf_writer.hpp"
#include "tests/unit/support/expect.hpp"

namespace tfget {
namespace {

constexpr Time now = 1'700'000'000;  // 2023-11-14T22:13:20Z
constexpr Time later = now + one_day;

/// Keys, each under the id that it is listed by.
using Signers = std::vector<std::pair<std::string, PrivateKey>>;

template <class Action>
testing::AssertionResult refused(std::string_view part, const Action& action) {
  return throws(ErrorKind::integrity, part, action);
}

Json body_of(const std::string& document) {
  const Json json = Json::parse(document, "metadata");
  return json.view()["signed"].copy();
}

std::string signed_by(const Json& body, const Signers& signers) {
  const auto signature = [&](const auto& signer) {
    return Json::object(
        {{"keyid", signer.first}, {"sig", to_hex(signer.second.sign(body.canonical()))}});
  };
  return Json::object({{"signed", body}, {"signatures", Json::array(signers, signature)}}).dump();
}

Signers only(const PrivateKey& key) {
  return {{key.public_key().id(), key}};
}

/// The body of the root after `previous`, with `role` given to other keys.
Json root_after(const std::string& previous, std::string_view role, const Signers& holders,
                int threshold = 1) {
  Json body = body_of(previous);
  Json keys = body.view()["keys"].copy();
  Json roles = body.view()["roles"].copy();
  Strings ids;
  for (const auto& [id, key] : holders) {
    keys.set(id, key.public_key().to_json());
    ids.push_back(id);
  }
  roles.set(role, Json::object({{"keyids", ids}, {"threshold", threshold}}));
  body.set("version", body.view()["version"].integer() + 1).set("keys", keys).set("roles", roles);
  return body;
}

RoleDocument top_targets(const TrustedMetadata& trusted, std::string_view bytes) {
  return trusted.check_targets(bytes, "targets", trusted.root().authority_of("targets"),
                               "the root");
}

RoleDocument update(TrustedMetadata& trusted, const SignedMoment& moment) {
  trusted.update_timestamp(moment.timestamp);
  trusted.update_snapshot(moment.snapshot);
  return top_targets(trusted, moment.targets);
}

struct Tuf : testing::Test {
  SignedMoment moment(std::int64_t version, std::string_view content = "index") const {
    return sign_moment({{"projects/a.json", BlobId::of(content)}}, online, version, later);
  }

  PrivateKey root_key = PrivateKey::generate();
  PrivateKey other = PrivateKey::generate();
  OnlineKeys online{PrivateKey::generate(), PrivateKey::generate(), PrivateKey::generate()};
  std::string root = sign_first_root(root_key, online, later + one_day);
  TrustedMetadata trusted{root, {now}};
};

TEST_F(Tuf, LeadsFromTheRootToTheTargets) {
  const RoleDocument targets = update(trusted, moment(7));
  const auto target = FileFacts::from_json(targets.body()["targets"]["projects/a.json"]);
  EXPECT_TRUE(target.match("index"));
  EXPECT_FALSE(target.match("index!"));
  EXPECT_FALSE(target.match("Index"));
}

TEST_F(Tuf, RefusesAnotherRolesKeyOrDocument) {
  const SignedMoment good = moment(1);
  EXPECT_TRUE(refused("0 of 1", [&] {
    trusted.update_timestamp(signed_by(body_of(good.timestamp), only(online.snapshot)));
  }));
  EXPECT_TRUE(refused("is not `timestamp`", [&] { trusted.update_timestamp(good.snapshot); }));
  EXPECT_TRUE(refused(
      "0 of 1", [&] { trusted.update_timestamp(replace_all(good.timestamp, "2023-", "2033-")); }));
}

TEST_F(Tuf, NeedsAThresholdOfDistinctKeys) {
  const Signers holders{{"a", other}, {"again", other}, {"b", online.timestamp}};
  trusted.update_root(signed_by(root_after(root, "timestamp", holders, 2), only(root_key)));
  const auto offer = [&](const Signers& signers) {
    trusted.update_timestamp(signed_by(body_of(moment(1).timestamp), signers));
  };
  EXPECT_TRUE(refused("1 of 2", [&] { offer({holders[0]}); }));
  EXPECT_TRUE(refused("signed twice", [&] { offer({holders[0], holders[0]}); }));
  EXPECT_TRUE(refused("1 of 2", [&] { offer({holders[0], holders[1]}); }));
  EXPECT_TRUE(refused("1 of 2", [&] { offer({holders[0], {"b", root_key}}); }));
  EXPECT_NO_THROW(offer({holders[0], holders[2]}));
}

TEST_F(Tuf, RefusesAThresholdOfZero) {
  EXPECT_TRUE(refused("at least 1", [&] {
    trusted.update_root(signed_by(root_after(root, "snapshot", {}, 0), only(root_key)));
  }));
}

TEST_F(Tuf, RotatesTheRootOnlyWithOldAndNewKeysAndInOrder) {
  Json body = root_after(root, "root", only(other));
  const Signers both{only(root_key)[0], only(other)[0]};
  EXPECT_TRUE(refused("0 of 1", [&] { trusted.update_root(signed_by(body, only(other))); }));
  EXPECT_TRUE(refused("0 of 1", [&] { trusted.update_root(signed_by(body, only(root_key))); }));
  EXPECT_TRUE(refused("3 cannot follow root",
                      [&] { trusted.update_root(signed_by(Json(body).set("version", 3), both)); }));
  trusted.update_root(signed_by(body, both));
  EXPECT_EQ(trusted.root().version(), 2);
  EXPECT_TRUE(refused("0 of 1", [&] {
    trusted.update_root(signed_by(body_of(root).set("version", 3), only(root_key)));
  }));
}

TEST_F(Tuf, RefusesARollbackButNotARepeat) {
  trusted.remember(moment(5).timestamp, moment(5).snapshot);
  EXPECT_TRUE(refused("version 4 is offered, and version 5", [&] { update(trusted, moment(4)); }));
  EXPECT_TRUE(refused("snapshot has been rolled back", [&] {
    trusted.update_timestamp(
        signed_by(body_of(moment(4).timestamp).set("version", 6), only(online.timestamp)));
  }));
  EXPECT_NO_THROW(update(trusted, moment(5)));
}

TEST_F(Tuf, ForgetsVersionsSignedByReplacedKeys) {
  const SignedMoment far_ahead = moment(1000);
  online.timestamp = online.snapshot = other;
  const std::string second = signed_by(root_after(root, "timestamp", only(other)), only(root_key));
  trusted.update_root(second);
  trusted.update_root(signed_by(root_after(second, "snapshot", only(other)), only(root_key)));
  trusted.remember(far_ahead.timestamp, far_ahead.snapshot);
  EXPECT_NO_THROW(update(trusted, moment(2)));
}

TEST_F(Tuf, NamesBothClocksAtExpiry) {
  const auto update_at = [&](Time clock) {
    TrustedMetadata client(root, {clock});
    update(client, moment(1));
  };
  EXPECT_NO_THROW(update_at(later - 1));
  EXPECT_TRUE(refused("timestamp metadata expired", [&] { update_at(later); }));
  EXPECT_TRUE(
      refused("expired at 2023-11-15T22:13:20Z, and this machine's clock says 2023-11-15T22:14:20Z",
              [&] { update_at(later + 60); }));
  EXPECT_TRUE(refused("root metadata expired", [&] { update_at(later + one_day); }));
}

TEST_F(Tuf, PassesThroughAnExpiredRoot) {
  TrustedMetadata client(sign_first_root(root_key, online, now - 1), {now});
  client.update_root(signed_by(body_of(root).set("version", 2), only(root_key)));
  EXPECT_NO_THROW(update(client, moment(1)));
}

TEST_F(Tuf, RefusesFilesOfMixedMoments) {
  trusted.update_timestamp(moment(2).timestamp);
  EXPECT_TRUE(refused("another update", [&] { trusted.update_snapshot(moment(1).snapshot); }));
  trusted.update_snapshot(moment(2).snapshot);
  EXPECT_TRUE(refused("another update", [&] { top_targets(trusted, moment(2, "x").targets); }));
}

TEST_F(Tuf, GoesByVersionWhereNoDigestIsListed) {
  const Json meta = Json::parse(R"({"snapshot.json": {"version": 2}})", "meta");
  trusted.update_timestamp(
      signed_by(body_of(moment(2).timestamp).set("meta", meta), only(online.timestamp)));
  EXPECT_TRUE(refused("version 2 is listed", [&] { trusted.update_snapshot(moment(3).snapshot); }));
  EXPECT_NO_THROW(trusted.update_snapshot(moment(2).snapshot));
}

TEST_F(Tuf, KeepsUnknownFieldsUnderTheSignature) {
  const std::string extended = signed_by(
      body_of(moment(1).timestamp).set("x-note", "caf\xc3\xa9\n\"kept\""), only(online.timestamp));
  EXPECT_NO_THROW(trusted.update_timestamp(extended));
  EXPECT_TRUE(
      refused("0 of 1", [&] { trusted.update_timestamp(replace_all(extended, "kept", "lost")); }));
}

TEST_F(Tuf, KeepsTheFingerprintAcrossLineEndings) {
  EXPECT_EQ(root_fingerprint(replace_all(root, "\n", "\r\n")), Digest::of(root));
}

TEST_F(Tuf, GivesAGraceToAllButTheRoot) {
  root = sign_first_root(root_key, online, later + 5 * one_day);
  const auto update_at = [&](Time clock, int grace) {
    TrustedMetadata client(root, {clock, grace});
    client.remember(moment(1).timestamp, moment(1).snapshot);
    update(client, moment(1));
  };
  EXPECT_NO_THROW(update_at(later + 2 * one_day - 1, 2));
  EXPECT_TRUE(refused("2 days out of date, past its grace of 2 days",
                      [&] { update_at(later + 2 * one_day, 2); }));
  EXPECT_TRUE(refused("root metadata expired", [&] { update_at(later + 5 * one_day, 30); }));
}

TEST_F(Tuf, KeepsTheFirstTimestampOfAVersion) {
  trusted.remember(moment(5).timestamp, moment(5).snapshot);
  trusted.update_timestamp(moment(5, "other").timestamp);
  EXPECT_EQ(trusted.timestamp().bytes(), moment(5).timestamp);
}

TEST_F(Tuf, HoldsAcrossARotationWhenSignedByBoth) {
  const OnlineKeys successors{PrivateKey::generate(), PrivateKey::generate(), other};
  const SignedMoment both = sign_moment({}, online, 1, later, successors);
  auto proposal = RootProposal::draft(trusted.root(), {.online = successors, .expires = later});
  proposal.sign(root_key);
  TrustedMetadata rotated(root, {now});
  rotated.update_root(proposal.next().bytes());
  EXPECT_TRUE(refused("0 of 1", [&] { update(rotated, moment(1)); }));
  EXPECT_NO_THROW(update(rotated, both));
  EXPECT_NO_THROW(update(trusted, both));
}

TEST_F(Tuf, RefusesAProposalThatNobodyCouldSign) {
  const auto is_refused = [&](std::string_view part, const RootChange& change) {
    return throws(ErrorKind::usage, part, [&] { RootProposal::draft(trusted.root(), change); });
  };
  EXPECT_TRUE(is_refused("with 1 key", {.threshold = 2}));
  EXPECT_TRUE(is_refused("threshold of 0", {.threshold = 0}));
  EXPECT_TRUE(is_refused("with 0 keys", {.removed = {root_key.public_key().id()}}));
  EXPECT_TRUE(is_refused("does not name", {.removed = {other.public_key().id()}}));
  EXPECT_TRUE(is_refused("online key", {.added = {online.targets.public_key()}}));
}

TEST_F(Tuf, RefusesAProposalThatShowsOneKeyAndHoldsAnother) {
  const std::string text =
      RootProposal::draft(trusted.root(), {.added = {other.public_key()}, .expires = later})
          .to_json()
          .dump();
  const Json forged = Json::parse(replace_all(text, other.public_key().to_json().dump(),
                                              PrivateKey::generate().public_key().to_json().dump()),
                                  "it");
  EXPECT_TRUE(refused("not the key with that id",
                      [&] { RootProposal::from_json(forged.view()).sign(root_key); }));
}

TEST(Delegation, CoversByPatternOrHashPrefix) {
  const auto covers = [](const char* field, const std::string& value, std::string_view target) {
    const Json delegation = Json::object({{field, Strings{value}}});
    return delegation_covers(delegation.view(), target);
  };
  for (const char* pair : {"* a", "a/*.json a/b.json", "a?c abc", "*a*b xaab", "[a-c]x bx",
                           "[!a]x bx", "[]]x ]x", "[a [a", "a** a"}) {
    EXPECT_TRUE(covers("paths", words(pair)[0], words(pair)[1])) << pair;
  }
  for (const char* pair :
       {"* a/b", "a/* a", "a?c ac", "a?c a/c", "*.md a.MD", "[a-c]x dx", "[!a]x ax", "a ab"}) {
    EXPECT_FALSE(covers("paths", words(pair)[0], words(pair)[1])) << pair;
  }
  EXPECT_TRUE(covers("path_hash_prefixes", Digest::of("a").hex().substr(0, 3), "a"));
  EXPECT_FALSE(covers("path_hash_prefixes", Digest::of("a").hex().substr(0, 3), "b"));
  EXPECT_THROW(covers("neither", "*", "a"), Error);
}

struct Dsse : testing::Test {
  Json envelope() const { return SignedStatement::sign(statement, key).envelope(); }
  Statement verified(const Json& json) const {
    return SignedStatement::verify(json.view(), key.public_key()).statement();
  }

  PrivateKey key = PrivateKey::generate();
  Statement statement{
      "demo-1.0-py3-none-any.whl", BlobId::of("wheel"), BlobId::of("manifest"),
      Build{.name = "demo", .version = Version::parse("1.0"), .tag = Tag::parse("py3-none-any")},
      "print(1)"};
};

TEST_F(Dsse, SignsThePreAuthenticationEncoding) {
  const Json json = envelope();
  const std::string payload = from_base64(json.view()["payload"].str()).value();
  EXPECT_TRUE(key.public_key().verifies(
      fmt::format("DSSEv1 28 application/vnd.in-toto+json {} {}", payload.size(), payload),
      from_base64(json.view()["signatures"].items().at(0)["sig"].str()).value()));
  EXPECT_EQ(verified(json).artifact.sha256, Digest::of("wheel"));
  EXPECT_EQ(verified(json).smoke_script, "print(1)");
}

TEST_F(Dsse, RefusesAWrongKeyOrAnyChange) {
  const Json json = envelope();
  const std::string payload = from_base64(json.view()["payload"].str()).value();
  for (const Json& bad :
       {SignedStatement::sign(statement, PrivateKey::generate()).envelope(),
        Json(json).set("payload", to_base64(replace_all(payload, "print(1)", "print(2)"))),
        Json(json).set("payload", "*"), Json(json).set("payloadType", "text/plain"),
        Json(json).set("signatures", Json::array())}) {
    EXPECT_TRUE(refused("does not verify", [&] { verified(bad); }));
  }
}

TEST_F(Dsse, RefusesAPathForAFileName) {
  statement.filename = "folder/demo.whl";
  EXPECT_TRUE(refused("is a path", [&] { envelope(); }));
}

TEST_F(Dsse, ListsABuildOnlyUnderItsOwnProjectAndPublisher) {
  const Publishers publishers = parse_publishers(
      format_publishers({{"ann", key.public_key()}, {"bob", PrivateKey::generate().public_key()}}));
  const auto listed = [&](const char* project, const char* publisher) {
    const std::string index =
        format_project_index(project, {{{publisher, now, "bad"}, envelope()}});
    return parse_project_index(index, project, publishers);
  };
  EXPECT_EQ(listed("demo", "ann").at(0).listing.yanked, "bad");
  EXPECT_TRUE(refused("signed as a build of demo", [&] { listed("numpy", "ann"); }));
  EXPECT_TRUE(refused("does not verify", [&] { listed("demo", "bob"); }));
  EXPECT_TRUE(refused("not an enrolled publisher", [&] { listed("demo", "eve"); }));
}

TEST_F(Dsse, KeysSurvivePem) {
  EXPECT_EQ(PrivateKey::from_pem(key.pem(), "key").public_key(), key.public_key());
  EXPECT_EQ(PublicKey::from_pem(key.public_key().pem(), "key"), key.public_key());
  EXPECT_THROW(PrivateKey::from_pem(key.public_key().pem(), "key"), Error);
}

}  // namespace
}  // namespace tfget
