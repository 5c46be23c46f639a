#include <algorithm>

#include "client/cli/admin/place.hpp"
#include "client/cli/commands.hpp"
#include "client/cli/options.hpp"
#include "client/session/destinations.hpp"
#include "registry/choose/family.hpp"
#include "registry/net/secret_path.hpp"
#include "registry/server/simple/profile.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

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
                               : "pip cannot read a registry that is a folder",
                "give --registry with the address of a `tfget registry serve`");
  }
  return *server;
}

Report index_url(const Config& config, const UrlOptions& options) {
  Url url = server_of(config);
  const Device device = options.device.empty() ? Device::automatic : parse_device(options.device);
  const std::string profile = Profile{device, options.hosts.hosts(config)}.str();
  url.path += fmt::format("for/{}/simple/", profile);
  if (options.with_token) {
    config.expect_token_decided(url);
  }
  if (options.with_token && !has_secret(url)) {
    throw Error(ErrorKind::usage, "there is no token for this registry to put in its address",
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

struct MixOptions {
  RegistryPlace place;
  Strings names;
};

Report describe_policy(Registry& registry) {
  const RegistryPolicy policy = registry.catalog().policy();
  Report report{Json::object(
      {{"upstream", policy.upstream}, {"mixed", policy.mixed}, {"denied", policy.denied}})};
  std::set<std::string> siblings;
  for (const auto& name : policy.mixed) {
    report.lines.push_back(name + " also comes from the upstream, and from later sources");
    std::ranges::copy_if(family_names(name), std::inserter(siblings, siblings.end()),
                         [&](const std::string& each) { return !policy.mixed.contains(each); });
  }
  if (policy.mixed.empty()) {
    report.lines.emplace_back("every name that the registry holds comes from it alone");
  }
  for (const auto& name : policy.denied) {
    report.lines.push_back(name + " is denied to the upstream, and to later sources");
  }
  if (!siblings.empty()) {
    report.lines.push_back("not opted in, though of the same family: " + join(siblings, ", "));
  }
  return report;
}

Report set_mixed(const MixOptions& options, bool mixed) {
  const Strings names = mapped(options.names, parse_project_name);
  Registry registry = options.place.open();
  registry.change_policy(
      [&](RegistryPolicy& policy) {
        for (const auto& name : names) {
          (mixed ? policy.mixed : policy.denied).insert(name);
          (mixed ? policy.denied : policy.mixed).erase(name);
        }
      },
      current_time());
  return describe_policy(registry);
}

Report allow(const Config& /*config*/, const MixOptions& options) {
  return set_mixed(options, true);
}

Report deny(const Config& /*config*/, const MixOptions& options) {
  return set_mixed(options, false);
}

Report list(const Config& /*config*/, const MixOptions& options) {
  Registry registry = options.place.open();
  return describe_policy(registry);
}

}  // namespace

void add_index_commands(Subcommand& top, Subcommand& registry) {
  const auto options = std::make_shared<UrlOptions>();
  top.command("index-url", "Print the address at which pip and uv get this machine's best builds",
              index_url, options)
      .with(options->hosts)
      .value("--device", options->device, "auto|gpu|cpu", "The device that builds are wanted for")
      .flag("--with-token", options->with_token,
            "Put the registry's token in the address, for a private registry");

  const auto mix = std::make_shared<MixOptions>();
  Subcommand upstream = registry.group("upstream", "Say which projects may come from an upstream");
  upstream.command("allow", "Offer the upstream's files of a project beside the team's", allow, mix)
      .with(mix->place)
      .values("NAME", mix->names, "", "Projects", required);
  upstream
      .command("deny", "Offer nothing of a project but the team's builds, if there are any", deny,
               mix)
      .with(mix->place)
      .values("NAME", mix->names, "", "Projects", required);
  upstream.command("list", "Show the projects that are allowed or denied", list, mix)
      .with(mix->place);
}

}  // namespace tfget::inline cli
