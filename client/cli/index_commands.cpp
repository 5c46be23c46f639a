#include <algorithm>

#include "client/cli/commands.hpp"
#include "client/cli/option_values.hpp"
#include "client/cli/options.hpp"
#include "client/session/destinations.hpp"
#include "registry/net/secret_path.hpp"
#include "registry/server/simple/profile.hpp"

namespace tfget::inline cli {
namespace {

struct UrlOptions {
  HostOptions hosts;
  std::string device;
  bool with_token = false;
};

/// Nothing is read from the registry, so one that is named by its address needs no root.
Url server_of(const Config& config) {
  const std::string& named = config.options.registry;
  std::vector<Url> places;
  try {
    std::ranges::transform(config.registry_addresses(), std::back_inserter(places),
                           &RegistryAddress::url);
  } catch (const Error&) {
    if (named.empty()) {
      throw;
    }
    places = {Url::from_location(named).as_folder().with_token(config.options.token)};
  }
  const auto server = std::ranges::find(places, false, &Url::is_file);
  if (server == places.end()) {
    throw Error(ErrorKind::usage,
                places.empty() ? "no registry is configured"
                               : "pip cannot read a registry that is a directory",
                "give --registry the URL of a server that runs `tfget registry serve`");
  }
  return *server;
}

Report index_url(const Config& config, const UrlOptions& options) {
  Url url = server_of(config);
  const Device device = device_option(options.device);
  const std::string profile = Profile{device, options.hosts.hosts(config)}.str();
  url.path += fmt::format("for/{}/simple/", profile);
  if (options.with_token) {
    config.expect_token_decided(url);
  }
  if (options.with_token && !has_secret(url)) {
    throw Error(ErrorKind::usage, "there is no token for this registry to put in its URL",
                "give one with --token or TFGET_TOKEN");
  }
  if (options.with_token && !config.network_settings().may_send_secret(url)) {
    throw untrusted_host("have pip send a token to", url);
  }
  if (!is_safe_route(url)) {
    config.reporter().note(
        fmt::format("pip uses a plain HTTP index only with --trusted-host {}", url.host));
  }
  const std::string address = options.with_token ? url.str_with_credentials() : url.recorded();
  return {Json::object({{"url", address}, {"profile", profile}}), {address}};
}

}  // namespace

void add_index_command(Subcommand& top) {
  const auto options = std::make_shared<UrlOptions>();
  top.command(
         "index-url",
         "Print an index URL from which pip and uv get a registry's best builds for this machine",
         index_url, options)
      .with(options->hosts)
      .value("--device", options->device, "auto|gpu|cpu",
             "The device that the builds should run on; by default auto")
      .flag("--with-token", options->with_token,
            "Include your access token in the URL, as a private registry requires");
}

}  // namespace tfget::inline cli
