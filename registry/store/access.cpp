#include "registry/store/access.hpp"

#include <array>

#include "schema/base/ranges.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline store {
namespace {

constexpr std::array<std::string_view, 3> scope_names{"read", "publish", "admin"};
constexpr std::string_view select_tokens =
    "SELECT name, scope, projects, expires, sha256, created, revoked FROM tokens";

Grant to_grant(const SqlRow& row) {
  return {row.text(0), parse_scope(row.text(1)), to_set(words(row.text(2))),
          row.optional_integer(3)};
}

Token to_token(const SqlRow& row) {
  return {Digest::parse(row.text(4)), to_grant(row), row.integer(5), row.optional_integer(6)};
}

std::vector<SqlValue> values_of(const Digest& secret, const Grant& grant) {
  return {secret.hex(), grant.name, std::string(to_string(grant.scope)), join(grant.projects, " "),
          grant.expires ? SqlValue(*grant.expires) : SqlValue()};
}

}  // namespace

std::string_view to_string(Scope scope) {
  return scope_names.at(static_cast<std::size_t>(scope));
}

Scope parse_scope(std::string_view text) {
  const auto scope = enum_named<Scope>(scope_names, text);
  if (!scope) {
    fail(ErrorKind::usage, "a scope is read, publish or admin, not {}", quoted_input(text));
  }
  return *scope;
}

std::string_view Token::status(Time now) const {
  return is_live(now) ? "live" : (revoked ? "revoked" : "expired");
}

Json Grant::to_json() const {
  return Json::object({{"name", name},
                       {"scope", to_string(scope)},
                       {"projects", projects},
                       {"expires", expires ? Json(format_time(*expires)) : Json()}});
}

Json Token::to_json(Time now) const {
  return grant.to_json()
      .set("id", sha256.short_hex())
      .set("created", format_time(created))
      .set("status", status(now));
}

void Access::add_token(const Digest& secret, const Grant& grant, Time now) {
  auto values = values_of(secret, grant);
  values.emplace_back(now);
  m_database->run(
      "INSERT INTO tokens (sha256, name, scope, projects, expires, created) VALUES (?, ?, ?, ?, ?, "
      "?)",
      values);
}

std::optional<Token> Access::find_token(const Digest& secret) {
  const auto rows =
      m_database->run(fmt::format("{} WHERE sha256 = ?", select_tokens), {secret.hex()});
  return rows.empty() ? std::nullopt : std::optional(to_token(rows[0]));
}

void Access::set_expiry(const Digest& secret, Time expires) {
  m_database->run("UPDATE tokens SET expires = ? WHERE sha256 = ?", {expires, secret.hex()});
}

std::vector<Token> Access::tokens() {
  return mapped(m_database->run(fmt::format("{} ORDER BY created, name", select_tokens)), to_token);
}

std::size_t Access::revoke(const std::string& name_or_id, Time now) {
  Database::Transaction change(*m_database);
  const auto revoke_where = [&](std::string_view column) {
    return m_database
        ->run(fmt::format(
                  "UPDATE tokens SET revoked = ? WHERE revoked IS NULL AND {} = ? RETURNING name",
                  column),
              {now, name_or_id})
        .size();
  };
  std::size_t count =
      revoke_where("name") +
      m_database
          ->run("DELETE FROM invitations WHERE used IS NULL AND name = ? RETURNING name",
                {name_or_id})
          .size();
  if (count == 0) {
    count = revoke_where("substr(sha256, 1, 12)");
  }
  change.commit();
  return count;
}

void Access::add_invitation(const Digest& code, const Grant& grant) {
  m_database->run(
      "INSERT INTO invitations (sha256, name, scope, projects, expires) VALUES (?, ?, ?, ?, ?)",
      values_of(code, grant));
}

std::optional<Invitation> Access::find_invitation(const Digest& code) {
  const auto rows = m_database->run(
      "SELECT name, scope, projects, expires, token FROM invitations WHERE sha256 = ?",
      {code.hex()});
  if (rows.empty()) {
    return std::nullopt;
  }
  return Invitation{to_grant(rows[0]), Digest::try_parse(rows[0].optional_text(4).value_or(""))};
}

void Access::use_invitation(const Digest& code, const Digest& token, Time now) {
  m_database->run("UPDATE invitations SET used = ?, token = ? WHERE sha256 = ?",
                  {now, token.hex(), code.hex()});
}

void Access::forget_expired(const std::string& start, Time time) {
  m_database->run("DELETE FROM tokens WHERE name > ? AND name < ? AND expires < ?",
                  {start, start + "~", time});
}

bool Access::spend_identity(const Digest& identity, Time expires, Time now) {
  m_database->run("DELETE FROM spent_identities WHERE expires < ?", {now});
  return !m_database
              ->run(
                  "INSERT INTO spent_identities VALUES (?, ?) ON CONFLICT (sha256) DO NOTHING "
                  "RETURNING sha256",
                  {identity.hex(), expires})
              .empty();
}

}  // namespace tfget::inline store
