#include <algorithm>

#include "client/config/settings.hpp"
#include "client/env/receipt_search.hpp"
#include "client/session/config.hpp"
#include "client/sources/trees.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

// Which registries a Config reads, and which of them its token is for.

namespace tfget::inline session {
namespace {

/// The trees of a mirror are one server's.
std::string server_key(const Url& registry) {
  return top_of(registry).str();
}

/// A source with the same root may be the registry's new place, and has any password.
std::optional<RegistryAddress> source_of_registry(const std::vector<RegistryAddress>& sources,
                                                  const Url& location, const Digest& root) {
  std::vector<RegistryAddress> trees;
  for (const RegistryAddress& source : sources) {
    extend(trees, tree_addresses(source));
  }
  auto same = std::ranges::find(trees, location.recorded(),
                                [](const RegistryAddress& tree) { return tree.url.recorded(); });
  if (same == trees.end()) {
    same = std::ranges::find_if(
        trees, [&](const RegistryAddress& tree) { return includes(tree.roots, root); });
  }
  return same != trees.end() ? std::optional(*same) : std::nullopt;
}

}  // namespace

RegistryAddress Config::with_named_grace(RegistryAddress address) const {
  if (!options.grace.empty()) {
    address.grace_days = parse_grace("--grace", options.grace);
  }
  return address;
}

RegistryAddress Config::named_address(std::string name, Url url) const {
  RegistryAddress address{std::move(name), std::move(url)};
  for (const auto& root : options.roots) {
    const Strings parts = words(root, ", ");
    if (parts.size() > 1 && std::ranges::all_of(parts, [](const std::string& part) {
          return Digest::try_parse(part).has_value();
        })) {
      address.roots.push_back(Digest::parse(parts.front()));
      address.more.clear();
      std::transform(parts.begin() + 1, parts.end(), std::back_inserter(address.more),
                     Digest::parse);
    } else {
      address.roots.push_back(trust().pin(root));
    }
  }
  return with_named_grace(std::move(address));
}

std::vector<RegistryAddress> Config::registry_addresses() const {
  std::vector<RegistryAddress> addresses = registries ? *registries : chosen_addresses();
  for (RegistryAddress& address : addresses) {
    address = with_named_grace(std::move(address));
  }
  return addresses;
}

std::vector<RegistryAddress> Config::configured_addresses() const {
  std::vector<RegistryAddress> addresses;
  for (auto& source : Settings::load(settings_path()).sources) {
    addresses.push_back({source.name,
                         Url::from_location(source.location).as_folder().with_token(source.token),
                         std::move(source.roots), source.grace_days, std::move(source.more)});
  }
  return addresses;
}

std::vector<RegistryAddress> Config::receipt_addresses() const {
  return target.empty() ? std::vector<RegistryAddress>() : servers_in_receipts(target);
}

std::set<std::string> Config::known_servers() const {
  std::vector<RegistryAddress> known = configured_addresses();
  extend(known, known_registries);
  std::set<std::string> servers;
  for (const RegistryAddress& address : known) {
    if (!address.url.is_file()) {
      servers.insert(server_key(address.url));
    }
  }
  for (const RegistryAddress& address : receipt_addresses()) {
    if (!address.from_lock && !source_of_registry(known, address.url, address.roots.front())) {
      servers.insert(server_key(address.url));
    }
  }
  return servers;
}

Url Config::named_location() const {
  Url url = Url::from_location(options.registry).as_folder();
  for (const RegistryAddress& address : configured_addresses()) {
    if (address.name == options.registry && !is_folder(url.file_path())) {
      return address.url;
    }
  }
  return url;
}

Url Config::with_named_token(const Url& registry) const {
  if (options.token.empty()) {
    return registry;
  }
  const bool is_for_it = options.registry.empty()
                             ? known_servers() == std::set{server_key(registry)}
                             : server_key(named_location()) == server_key(registry);
  return is_for_it ? registry.with_token(options.token) : registry;
}

void Config::expect_token_decided(const Url& registry) const {
  if (options.token.empty() || !options.registry.empty()) {
    return;
  }
  const std::set<std::string> servers = known_servers();
  const auto holds_it = [&](const std::string& server) {
    return registry.as_folder().str().starts_with(server);
  };
  if (servers.size() > 1 && std::ranges::any_of(servers, holds_it)) {
    const Strings shown =
        mapped(servers, [](const std::string& server) { return Url::parse(server).shown(); });
    throw Error(ErrorKind::usage,
                fmt::format("{} could be for any of {} servers, so it is sent to none",
                            options.token_is_inherited ? "TFGET_TOKEN" : "--token", servers.size()),
                "say which with --registry, or keep each one's token with `tfget source add NAME "
                "URL --root ROOT --token TOKEN`",
                shown)
        .with_code(refusal_code);
  }
}

std::vector<RegistryAddress> Config::chosen_addresses() const {
  std::vector<RegistryAddress> addresses = configured_addresses();
  if (options.registry.empty()) {
    for (RegistryAddress& address : addresses) {
      address.url = with_named_token(address.url);
    }
    return addresses;
  }
  if (trusts_receipts) {
    extend(addresses, receipt_addresses());
  }
  Url url = named_location();
  auto known = std::ranges::find_if(addresses, [&](const RegistryAddress& address) {
    return address.name == options.registry && address.url.str() == url.str();
  });
  if (known == addresses.end()) {
    known = std::ranges::find(addresses, url.str(),
                              [](const RegistryAddress& address) { return address.url.str(); });
  }
  if (url.credentials.empty() && known != addresses.end()) {
    url.credentials = known->url.credentials;
  }
  url = url.with_token(options.token);
  if (!options.roots.empty()) {
    return {named_address(url.shown(), url)};
  }
  if (known == addresses.end()) {
    throw Error(
        ErrorKind::usage,
        fmt::format("the registry {} has no pinned root, so tfget cannot check its signatures",
                    url.shown()),
        "add --root with the fingerprint or the root.json that its owner gave you");
  }
  known->url = url;
  return {*known};
}

RegistryAddress Config::address_for(const Url& location, const Digest& root) const {
  for (const auto& sources : {registry_addresses(), configured_addresses()}) {
    if (auto source = source_of_registry(sources, location, root)) {
      return with_named_grace(std::move(*source));
    }
  }
  return with_named_grace({.name = location.shown(),
                           .url = with_named_token(location),
                           .roots = {root},
                           .from_lock = !known_servers().contains(server_key(location))});
}

}  // namespace tfget::inline session
