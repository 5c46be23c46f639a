#include "registry/server/core/issuers.hpp"

#include "registry/server/http/message.hpp"
#include "schema/base/encoding.hpp"

namespace tfget::inline server {
namespace {

/// A key that an issuer has withdrawn is refused after this long.
constexpr Time key_set_life = 600;
/// A token by an unknown key has the keys fetched again, but no more often than this.
constexpr Time key_set_pause = 2;

NetworkSettings brief(NetworkSettings settings) {
  settings.retries = 1;
  settings.timeout_seconds = std::min(settings.timeout_seconds, 10);
  settings.waits_when_asked = false;
  return settings;
}

HttpError issuer_down(const std::string& issuer) {
  return {502, fmt::format("the issuer {} cannot be reached", issuer),
          "try again; the server's log has the cause"};
}

}  // namespace

Issuers::Issuers(NetworkSettings network, Reporter& log)
    : m_log(&log), m_fetcher(brief(std::move(network)), log) {}

Json Issuers::fetch_json(const Url& url) {
  const auto document =
      url.is_file() ? std::nullopt
                    : m_fetcher.fetch(url, limits::mib, {{"accept", "application/json"}},
                                      Fetcher::Forbidden::is_error, Fetcher::Vouched::by_route);
  if (!document) {
    fail(ErrorKind::unreachable, "{} is not there", url.shown());
  }
  return Json::parse(document->bytes, url.shown(), ErrorKind::unreachable);
}

Issuers::Known Issuers::known(const std::string& issuer, Time age) {
  const std::scoped_lock lock(m_mutex);
  Known& kept = m_known[issuer];
  if (const Time now = current_time(); now - kept.fetched >= age) {
    try {
      const Json discovery =
          fetch_json(Url::parse(issuer).as_folder().resolve(".well-known/openid-configuration"));
      if (discovery.view()["issuer"].str() != issuer) {
        discovery.view()["issuer"].reject(
            fmt::format("is {}, and must be exactly {}",
                        quoted_input(discovery.view()["issuer"].str()), issuer));
      }
      kept = {discovery, fetch_json(discovery.view()["jwks_uri"].as<Url>()), now};
    } catch (const Error& error) {
      m_log->warn(fmt::format("issuer {}: {}", issuer, error.what()));
      throw issuer_down(issuer);
    }
  }
  return kept;
}

Url Issuers::endpoint(const std::string& issuer, std::string_view name) {
  const Json discovery = known(issuer, key_set_life).discovery;
  const Url url = discovery.view()[name].as<Url>();
  if (url.is_file() || !m_fetcher.settings().may_send_secret(url)) {
    throw HttpError(502, fmt::format("the issuer's {} is not an HTTPS address", name));
  }
  return url;
}

Time Issuers::check(const IdentityToken& token, const std::string& issuer, Time now) {
  const auto is_signed = [&](Time age) {
    const Json keys = known(issuer, age).keys;
    return token.is_signed_by(keys.view());
  };
  if (token.issuer() != issuer || (!is_signed(key_set_life) && !is_signed(key_set_pause))) {
    throw HttpError(403, fmt::format("the identity token is not signed by a key of {}", issuer));
  }
  try {
    return token.expect_live(now);
  } catch (const Error& error) {
    throw HttpError(403, error.what());
  }
}

IdentityToken Issuers::redeem(const std::string& issuer, const std::string& form,
                              const std::string& client_id, const std::string& client_secret) {
  const Url url = endpoint(issuer, "token_endpoint");
  HttpHeaders headers{{"content-type", "application/x-www-form-urlencoded"},
                      {"accept", "application/json"}};
  if (!client_secret.empty()) {
    headers["authorization"] =
        "Basic " + to_base64(percent_encode(client_id) + ":" + percent_encode(client_secret));
  }
  const std::string fields =
      client_secret.empty() ? form + "&client_id=" + percent_encode(client_id) : form;
  const MemorySource body(fields);
  Fetcher::Exchange answer;
  try {
    answer = m_fetcher.exchange(url, headers, {"POST", &body, 0, body.size()}, limits::mib);
  } catch (const Error& error) {
    m_log->warn(fmt::format("issuer {}: {}", issuer, error.what()));
    throw issuer_down(issuer);
  }
  const Json json = unless_error([&] {
                      return Json::parse(answer.body, "the issuer's answer");
                    }).value_or(Json());
  if (answer.response.status != 200 || !json.view()["id_token"].is_string()) {
    throw HttpError(
        403,
        fmt::format("the issuer did not confirm this sign-in: HTTP {} {}", answer.response.status,
                    quoted_input(json.view()["error"].str_or("with no identity token"))),
        "sign in again; if it keeps failing, the server's TFGET_OIDC_SECRET may be wrong");
  }
  return IdentityToken(json.view()["id_token"].str());
}

}  // namespace tfget::inline server
