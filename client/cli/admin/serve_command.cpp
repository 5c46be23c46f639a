
#include <cstdio>

#include "client/cli/admin/commands.hpp"
#include "client/cli/admin/place.hpp"
#include "client/cli/option_values.hpp"
#include "client/config/settings.hpp"
#include "client/config/version.hpp"
#include "client/session/config.hpp"
#include "registry/server/serve.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline cli {
namespace {

struct ServeCommandOptions {
  RegistryPlace place;
  ListenOptions listen;
  std::string url;
  Strings upstreams;
  std::string upstream_cache;
  std::string mirror_lifetime;
  std::string largest_upload;
  std::string connections;
  std::string idle;
  std::string drain;
  std::string lifetime;
  std::string redirect_to;
  bool redirect = false;
  bool is_private = false;
  bool is_public = false;
};

ListenOptions listen_options(const ServeCommandOptions& options) {
  ListenOptions listen = options.listen;
  if (listen.certificate.empty() != listen.key.empty()) {
    fail(ErrorKind::usage, "--tls-cert and --tls-key go together");
  }
  listen.connections = static_cast<std::size_t>(
      whole_number("--max-connections", options.connections).value_or(listen.connections));
  if (listen.connections == 0) {
    fail(ErrorKind::usage, "--max-connections must be at least 1");
  }
  listen.idle_seconds =
      static_cast<int>(duration("--idle-timeout", options.idle).value_or(listen.idle_seconds));
  listen.drain_seconds =
      static_cast<int>(duration("--drain-timeout", options.drain).value_or(listen.drain_seconds));
  return listen;
}

ServiceOptions service_options(const Config& config, const ServeCommandOptions& options) {
  ServiceOptions service{.folder = normal_path(options.place.folder),
                         .state = options.place.state,
                         .version = program_version,
                         .public_url = server_address(options.url)};
  service.largest_upload =
      byte_count("--max-upload", options.largest_upload).value_or(service.largest_upload);
  if (service.largest_upload > limits::artifact) {
    fail(ErrorKind::usage, "--max-upload may be at most {} bytes, the most that a client installs",
         limits::artifact);
  }
  service.lifetime = duration("--lifetime", options.lifetime).value_or(service.lifetime);
  if (options.redirect || !options.redirect_to.empty()) {
    service.redirect = options.redirect_to.empty() ? "" : parse_endpoint(options.redirect_to);
  }
  service.network = config.network_settings();
  for (const std::string& location : options.upstreams) {
    const Url named = Url::from_location(location);
    const Url url =
        named.path.ends_with(".html") || named.path.ends_with(".htm") ? named : named.as_folder();
    if (!service.network.may_read_index(url)) {
      throw untrusted_host("read the index at", url);
    }
    if (!includes(service.upstreams, url.str(), &Url::str)) {
      service.upstreams.push_back(url);
    }
  }
  service.upstream_cache = byte_count("--upstream-cache", options.upstream_cache).value_or(0);
  service.mirror_lifetime = duration("--mirror-lifetime", options.mirror_lifetime).value_or(0);
  service.login_secret = environment_value("TFGET_OIDC_SECRET");
  return service;
}

Report serve_registry(const Config& config, const ServeCommandOptions& options) {
  if (options.is_private && options.is_public) {
    fail(ErrorKind::usage, "give --private or --public, not both");
  }
  const GlobalOptions& global = config.options;
  ServeOptions serving{service_options(config, options), listen_options(options)};
  serving.is_private =
      options.is_private || options.is_public ? std::optional(options.is_private) : std::nullopt;
  serving.log_requests = !global.quiet;
  serving.service.grace_days = global.grace.empty() ? 0 : parse_grace("--grace", global.grace);
  std::string address;
  serve(serving, [&](const std::string& url) {
    address = url;
    if (!global.json) {
      fmt::print("serving {} at {}/\n", printable(options.place.folder), url);
      std::fflush(stdout);
    }
  });
  return {Json::object({{"url", address}, {"status", "stopped"}}), {"stopped"}};
}

}  // namespace

void add_serve_command(Subcommand& registry) {
  const auto options = std::make_shared<ServeCommandOptions>();
  registry
      .command("serve", "Serve a registry or a mirror over HTTP or HTTPS, until stopped",
               serve_registry, options)
      .with(options->place)
      .value("--listen", options->listen.address, "ADDRESS:PORT",
             "The address and port to listen on, where port 0 picks a free one; by default "
             "127.0.0.1:8470")
      .value("--tls-cert", options->listen.certificate, "FILE",
             "Serve HTTPS with this PEM certificate and its chain; SIGHUP reloads it")
      .value("--tls-key", options->listen.key, "FILE", "The PEM private key for --tls-cert")
      .value("--url", options->url, "URL",
             "The URL at which users reach the server, with any path that a proxy adds; by default "
             "the --listen address")
      .flag("--private", options->is_private,
            "Require an access token for reading too; the setting is saved")
      .flag("--public", options->is_public, "Let anyone read without a token, undoing --private")
      .values("--upstream", options->upstreams, "URL",
              "Also serve and cache the packages of this Python index or page of links; repeat for "
              "several, in order")
      .value("--upstream-cache", options->upstream_cache, "SIZE",
             "The most disk space for files cached from --upstream, such as 100GB; by default no "
             "limit")
      .flag("--redirect", options->redirect,
            "Redirect downloads to the S3 bucket with presigned URLs, instead of passing them "
            "through")
      .value("--redirect-to", options->redirect_to, "URL",
             "Like --redirect, for users who reach the S3 service at this other URL")
      .value("--max-upload", options->largest_upload, "SIZE",
             "The largest file that may be uploaded; by default 8GiB")
      .value("--max-connections", options->connections, "N",
             "The most connections to keep open at once; by default 4096")
      .value("--idle-timeout", options->idle, "TIME",
             "Close a connection that has been idle for this long; by default 60s")
      .value("--drain-timeout", options->drain, "TIME",
             "How long running requests may take to finish after SIGTERM; by default 60s")
      .value("--lifetime", options->lifetime, "TIME",
             "How long the signed metadata stays valid each time that the server renews it; by "
             "default 7d")
      .value("--mirror-lifetime", options->mirror_lifetime, "TIME",
             "The longest validity that a mirror may ask for with `mirror sync --lifetime`; by "
             "default none is granted");
}

}  // namespace tfget::inline cli
