#include "client/publish/write_target.hpp"

#include "client/config/settings.hpp"

namespace tfget {

WriteTarget WriteTarget::of(const Session& session) {
  const std::string& named = session.named_registry();
  const std::string& token = session.named_token();
  const bool is_place = Url::has_scheme(named) || stamp_of(named);
  for (const SourceSetting& source : Settings::load(session.settings_path()).sources) {
    const Url url = Url::from_location(source.location).with_token(source.token).with_token(token);
    const bool matches = is_place
                             ? url.as_folder().str() == Url::from_location(named).as_folder().str()
                             : source.name == named;
    if (named.empty() ? url.is_file() || !url.credentials.empty() : matches) {
      session.expect_token_decided(url);
      return {url, source.key};
    }
  }
  if (named.empty()) {
    throw Error(
        ErrorKind::usage, "no registry to write to is named or configured",
        "add --registry DIR, which `publish` makes if it is new, or --registry URL with --token");
  }
  return {Url::from_location(named).with_token(token)};
}

void WriteTarget::expect_private_route(const Session& session) const {
  if (!session.network_settings().may_send_secret(url)) {
    throw untrusted_host("send a token or an invitation to", url);
  }
}

RegistryApi WriteTarget::api(Session& session, bool reads_too) const {
  if (!reads_too) {
    session.use_sources({}, session.options().index_url, session.options().no_index);
  }
  expect_private_route(session);
  return {url, session.fetcher()};
}

}  // namespace tfget
