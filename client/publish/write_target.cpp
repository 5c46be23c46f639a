#include "client/publish/write_target.hpp"

#include "client/config/settings.hpp"

namespace tfget::inline publish {

WriteTarget WriteTarget::of(const Config& config) {
  const std::string& named = config.options.registry;
  const std::string& token = config.options.token;
  const bool is_place = Url::has_scheme(named) || stamp_of(named);
  for (const SourceSetting& source : Settings::load(config.settings_path()).sources) {
    const Url url = Url::from_location(source.location).with_token(source.token).with_token(token);
    const bool matches = is_place
                             ? url.as_folder().str() == Url::from_location(named).as_folder().str()
                             : source.name == named;
    if (named.empty() ? url.is_file() || !url.credentials.empty() : matches) {
      config.expect_token_decided(url);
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

void WriteTarget::expect_private_route(const Config& config) const {
  if (!config.network_settings().may_send_secret(url)) {
    throw untrusted_host("send a token or an invitation to", url);
  }
}

RegistryApi WriteTarget::api(const Config& config, Fetcher& fetcher) const {
  expect_private_route(config);
  return {url, fetcher};
}

}  // namespace tfget::inline publish
