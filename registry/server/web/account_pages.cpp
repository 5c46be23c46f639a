// Signing in to the pages through an OpenID Connect issuer, by its authorization code flow.

#include "registry/admin/identity.hpp"
#include "registry/server/core/access.hpp"
#include "registry/server/web/frame.hpp"
#include "registry/server/web/pages.hpp"
#include "schema/base/encoding.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline server {
namespace {

/// It holds a secret from which the state, the nonce and the PKCE verifier of one sign-in follow,
/// so that any server can finish it, and only in the browser that began it.
constexpr std::string_view login_cookie = "tfget_login";
constexpr Time login_seconds = 600;
/// A change of someone's groups takes effect by then.
constexpr Time session_seconds = 43'200;

std::string derived(std::string_view secret, std::string_view use) {
  return to_base64url(hmac_sha256(secret, use));
}

void set_cookie(ServerResponse& reply, const ServerRequest& request, std::string_view name,
                std::string_view value, Time seconds) {
  const Url url = Url::parse(request.public_url()).as_folder();
  reply.headers.emplace_back(
      "Set-Cookie", fmt::format("{}={}; Path={}; Max-Age={}; HttpOnly; SameSite=Lax{}", name, value,
                                url.path, seconds, url.scheme == "https" ? "; Secure" : ""));
  reply.set("Cache-Control", "no-store");
}

LoginRule login_rule(const ServerRequest& request) {
  auto rule =
      request.service().is_writable() ? IdentityRules::of(*request.registry()).login : std::nullopt;
  if (!rule) {
    throw HttpError(404, "this registry has no issuer to sign in at",
                    "its administrator names one with `tfget registry oidc login`");
  }
  return std::move(*rule);
}

std::string person_in(const IdentityToken& identity) {
  constexpr std::size_t longest_person = 100;
  for (const char* claim : {"email", "preferred_username", "sub"}) {
    const std::string name = join(identity.claim(claim), "");
    const bool is_doubted =
        claim == std::string_view("email") && identity.claim("email_verified") == Strings{"false"};
    if (!name.empty() && !is_doubted && name.size() <= longest_person &&
        is_made_of(name, "._-@+|:")) {
      return name;
    }
  }
  return Digest::of(join(identity.claim("sub"), "")).short_hex();
}

std::optional<Token> token_shown(const ServerRequest& request, const std::string& secret) {
  auto token = request.service().is_writable()
                   ? request.registry()->catalog().access().find_token(Digest::of(secret))
                   : std::nullopt;
  return token && token->is_live(current_time()) ? token : std::nullopt;
}

Html signed_in(const ServerRequest& request, const Token& token, const std::string& secret) {
  const Grant& grant = token.grant;
  const Html terminal = html(
      R"(<details><summary>Use this sign-in from a terminal</summary>{}<p class="aside">It is also the password for pip and twine, until it expires.</p></details>)"
      R"(<form method="post" action="{}logout"><button>Sign out</button></form>)",
      html(R"(<div class="command"><code>export TFGET_TOKEN={}</code></div>)", secret),
      request.root());
  return html(R"(<section class="card padded account"><dl>{}{}{}</dl>{}{}</section>)",
              fact("Signed in as", grant.name), fact("Scope", to_string(grant.scope)),
              fact("Until", grant.expires ? format_time(*grant.expires) : ""),
              grant.scope == Scope::admin
                  ? html(R"(<p><a href="{}admin">Storage, tokens and the audit log</a></p>)",
                         request.root())
                  : Html(),
              grant.name.starts_with(login_prefix) ? terminal : Html());
}

}  // namespace

ServerResponse account_page(ServerRequest& request) {
  const std::string secret = token_of(request.http(), AccessLevel::open);
  Page page{"Account", SiteSection::account, html("<h1>Account</h1>")};
  if (const auto token = token_shown(request, secret)) {
    page.content += signed_in(request, *token, secret);
  } else if (!request.service().is_writable()) {
    page.content += html(R"(<p class="intro">This is a mirror, and it has no accounts.</p>)");
  } else if (IdentityRules::of(*request.registry()).login) {
    page.content += html(
        R"(<p class="intro">You are not signed in.</p><a class="button" href="{}login?next=account">Sign in</a>)",
        request.root());
  } else {
    page.content += html(
        R"(<p class="intro">The <a href="{0}fleet">Fleet</a> and <a href="{0}admin">Administration</a> pages need a token. When the browser asks, give any user name, and the token as the password.</p>)",
        request.root());
  }
  return page.reply(request.root()).set("Cache-Control", "no-store");
}

ServerResponse start_login(ServerRequest& request) {
  constexpr std::size_t longest_next = 1000;
  const LoginRule rule = login_rule(request);
  const std::string secret = random_hex(32);
  Strings scopes{"openid", "profile", "email"};
  extend(scopes, rule.scopes);
  Url url = request.service().issuers().endpoint(rule.issuer, "authorization_endpoint");
  url.query += fmt::format(
      "{}response_type=code&client_id={}&redirect_uri={}&scope={}&state={}&nonce={}&code_challenge="
      "{}&code_challenge_method=S256",
      url.query.empty() ? "?" : "&", percent_encode(rule.client_id),
      percent_encode(request.public_url() + "/login/callback"), percent_encode(join(scopes, " ")),
      derived(secret, "state"), derived(secret, "nonce"),
      to_base64url(Digest::of(derived(secret, "verifier")).bytes()));
  ServerResponse reply = ServerResponse::redirect(url.str(), 302);
  set_cookie(reply, request, login_cookie,
             secret + "." + to_base64url(request.query("next").substr(0, longest_next)),
             login_seconds);
  return reply;
}

ServerResponse finish_login(ServerRequest& request) {
  const LoginRule rule = login_rule(request);
  const std::string cookie = cookie_in(request.http(), login_cookie);
  const auto [secret, encoded_next] = cut(cookie, ".");
  if (secret.empty() || request.query("state") != derived(secret, "state")) {
    throw HttpError(
        400, "this sign-in was not begun in this browser, or was begun more than ten minutes ago",
        "sign in again");
  }
  if (request.query("code").empty()) {
    throw HttpError(403, fmt::format("the issuer did not sign you in: {}",
                                     quoted_input(request.query("error"))));
  }
  Issuers& issuers = request.service().issuers();
  const IdentityToken identity = issuers.redeem(
      rule.issuer,
      fmt::format("grant_type=authorization_code&code={}&redirect_uri={}&code_verifier={}",
                  percent_encode(request.query("code")),
                  percent_encode(request.public_url() + "/login/callback"),
                  derived(secret, "verifier")),
      rule.client_id, request.service().options().login_secret);
  const Time now = current_time();
  const Time expires = issuers.check(identity, rule.issuer, now);
  if (!includes(identity.claim("aud"), rule.client_id) ||
      identity.claim("nonce") != Strings{derived(secret, "nonce")}) {
    throw HttpError(403, "the issuer's identity token is for another client or another sign-in");
  }
  const auto scope = rule.scope_of(identity);
  if (!scope) {
    throw HttpError(
        403, fmt::format("{} is in no group that this registry lets in", person_in(identity)),
        "its administrator names the groups with `tfget registry oidc login`",
        {fmt::format("the claim {} has {}", rule.groups_claim,
                     quoted_input(join(identity.claim(rule.groups_claim), ", ")))});
  }
  const auto token = exchange_identity(
      *request.registry(), identity, expires,
      {std::string(login_prefix) + person_in(identity), *scope, {}, now + session_seconds}, now);
  if (!token) {
    throw HttpError(403, "this sign-in has been used already", "sign in again");
  }
  // After the way to the root, no text can lead to another site.
  const std::string next = from_base64(encoded_next).value_or("");
  ServerResponse reply = ServerResponse::redirect(
      request.root() +
          (is_made_of(next, "/?&=%._-~+*") && !next.starts_with('/') && !contains(next, "..") ? next
                                                                                              : ""),
      302);
  set_cookie(reply, request, session_cookie, *token, session_seconds);
  set_cookie(reply, request, login_cookie, "", 0);
  return reply;
}

ServerResponse sign_out(ServerRequest& request) {
  if (const auto site = request.http().header("sec-fetch-site");
      site == "cross-site" || site == "same-site") {
    throw HttpError(403, "a page of another site may not sign you out");
  }
  if (const auto token = token_shown(request, cookie_in(request.http(), session_cookie));
      token && token->grant.is_by_identity()) {
    request.registry()->catalog().access().revoke(token->sha256.short_hex(), current_time());
  }
  ServerResponse reply = ServerResponse::redirect(request.root() + "account", 303);
  set_cookie(reply, request, session_cookie, "", 0);
  return reply;
}

}  // namespace tfget::inline server
