#include "registry/server/core/access.hpp"

#include "registry/admin/identity.hpp"
#include "schema/base/encoding.hpp"

namespace tfget::inline server {

std::string token_in(std::string_view authorization) {
  const auto [scheme, value] = cut(trim(authorization), " ");
  if (lower(scheme) != "basic") {
    return std::string(lower(scheme) == "bearer" ? trim(value) : "");
  }
  const std::string login = from_base64(trim(value)).value_or("");
  const auto [user, password] = cut(login, ":");
  return std::string(trim(password.empty() ? user : password));
}

std::string cookie_in(const HttpRequest& request, std::string_view name) {
  for (const std::string& cookie : words(request.header("cookie"), "; ")) {
    if (cut(cookie, "=").first == name) {
      return std::string(cut(cookie, "=").second);
    }
  }
  return {};
}

std::string token_of(const HttpRequest& request, AccessLevel access) {
  const std::string sent = token_in(request.header("authorization"));
  const bool changes_nothing =
      request.method == "GET" || request.method == "HEAD" || access == AccessLevel::reader;
  return sent.empty() && changes_nothing ? cookie_in(request, session_cookie) : sent;
}

std::optional<Grant> pass_gate(Service& service, AccessLevel access, const HttpRequest& request) {
  if (access == AccessLevel::open || (access == AccessLevel::reader && !service.is_private())) {
    return std::nullopt;
  }
  // A browser sends the login that it remembers with any site's form. A link may be followed.
  const bool follows_link =
      request.method == "GET" && request.header("sec-fetch-dest") == "document";
  if (const auto site = request.header("sec-fetch-site");
      access != AccessLevel::reader && !follows_link &&
      (site == "cross-site" || site == "same-site")) {
    throw HttpError(403, "a page of another site may not use this registry's API");
  }
  if (access == AccessLevel::reader && !service.is_writable()) {
    throw HttpError(403, "this is a copy of a private registry, and has no tokens to read it with",
                    "read the registry itself, or have this served with --public");
  }
  const Service::Lease registry = service.registry();
  const std::string secret = token_of(request, access);
  const std::string ask =
      "its administrator makes one with `tfget registry token new` or `tfget registry invite`";
  if (secret.empty()) {
    throw HttpError(401,
                    access == AccessLevel::reader
                        ? "this registry is private, and reading it needs a token"
                        : "this request needs a token for the registry",
                    ask);
  }
  const auto token = registry->catalog().access().find_token(Digest::of(secret));
  if (!token) {
    throw HttpError(401, "the token is not one of this registry's", ask);
  }
  if (const Time now = current_time(); !token->is_live(now)) {
    throw HttpError(
        401,
        fmt::format("the token {} is {} since {}", token->grant.name, token->status(now),
                    format_time(token->revoked ? *token->revoked : *token->grant.expires)),
        token->revoked || token->grant.is_by_identity()
            ? ask
            : fmt::format("ask its administrator to run `tfget registry token renew DIR "
                          "{}`; your token, key and name then work as before",
                          token->sha256.short_hex()));
  }
  const Scope needed = access == AccessLevel::admin
                           ? Scope::admin
                           : (access == AccessLevel::publish ? Scope::publish : Scope::read);
  if (token->grant.scope < needed) {
    throw HttpError(
        403, fmt::format("the token {} has the scope {}, and this request needs {}",
                         token->grant.name, to_string(token->grant.scope), to_string(needed)));
  }
  if (access == AccessLevel::member && token->grant.name.starts_with(job_prefix)) {
    throw HttpError(
        403, fmt::format("the token {} is a CI job's, which may only read builds and publish",
                         token->grant.name));
  }
  return token->grant;
}

}  // namespace tfget::inline server
