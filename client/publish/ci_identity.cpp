#include "client/publish/ci_identity.hpp"

#include "schema/base/limits.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline publish {
namespace {

constexpr const char* identity_variable = "TFGET_ID_TOKEN";
constexpr const char* github_address_variable = "ACTIONS_ID_TOKEN_REQUEST_URL";

/// The audience is not asked of the registry, which could name another's and pass the token on.
std::string identity_for(const Url& registry, Fetcher& fetcher) {
  if (const std::string given = environment_value(identity_variable); !given.empty()) {
    return std::string(trim(given));
  }
  Url url = Url::parse(environment_value(github_address_variable));
  url.query += fmt::format("{}audience={}", url.query.empty() ? "?" : "&",
                           percent_encode(registry.authority()));
  if (!fetcher.settings().may_send_secret(url)) {
    throw untrusted_host("ask for an identity token at", url);
  }
  const auto answer = fetcher.fetch(
      url, limits::text_file,
      {{"authorization", "Bearer " + environment_value("ACTIONS_ID_TOKEN_REQUEST_TOKEN")}});
  if (!answer) {
    fail(ErrorKind::unreachable, "GitHub Actions gave this job no identity token");
  }
  const Json json = Json::parse(answer->bytes, "the answer of GitHub Actions");
  return json.view()["value"].str();
}

}  // namespace

bool JobToken::is_offered() {
  return !environment_value(identity_variable).empty() ||
         !environment_value(github_address_variable).empty();
}

JobToken::JobToken(const Config& config, const WriteTarget& target, Fetcher& fetcher)
    : m_api(target.api(config, fetcher)) {
  const Json answer =
      m_api.post("identity", Json::object({{"token", identity_for(target.url, fetcher)}}));
  m_secret = answer.view()["token"].str();
}

JobToken::~JobToken() {
  try {
    m_api.post("identity/burn", Json::object({{"token", m_secret}}));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it expires soon in any case.
  }
}

}  // namespace tfget::inline publish
