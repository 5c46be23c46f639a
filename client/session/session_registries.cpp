#include <algorithm>

#include "client/config/settings.hpp"
#include "client/env/receipt_search.hpp"
#include "client/session/session.hpp"
#include "client/sources/trees.hpp"
#include "schema/base/files.hpp"

// Which registries a Session reads, and which of them its token is for.

namespace tfget {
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
    std::ranges::move(tree_addresses(source), std::back_inserter(trees));
  }
  auto same = std::ranges::find(trees, location.recorded(),
                                [](const RegistryAddress& tree) { return tree.url.recorded(); });
  if (same == trees.end()) {
    same = std::ranges::find_if(trees, [&](const RegistryAddress& tree) {
      return std::ranges::count(tree.roots, root) > 0;
    });
  }
  return same != trees.end() ? std::optional(*same) : std::nullopt;
}

Error refusal_by_locked(const Error& error, const Url& location, const Digest& root) {
  return Error(error.kind(), error.what(),
               "a registry that only a lock names gets no token; if yours is for it, add " +
                   shell_command({"--registry", location.shown(), "--root", root.hex()}))
      .with_code(refusal_code);
}

}  // namespace

RegistryAddress Session::with_named_grace(RegistryAddress address) const {
  if (!m_options.grace.empty()) {
    address.grace_days = parse_grace("--grace", m_options.grace);
  }
  return address;
}

RegistryAddress Session::named_address(std::string name, Url url) const {
  RegistryAddress address{std::move(name), std::move(url)};
  for (const auto& root : m_options.roots) {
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

std::vector<RegistryAddress> Session::registry_addresses() const {
  std::vector<RegistryAddress> addresses =
      m_given_addresses ? *m_given_addresses : chosen_addresses();
  for (RegistryAddress& address : addresses) {
    address = with_named_grace(std::move(address));
  }
  return addresses;
}

std::vector<RegistryAddress> Session::configured_addresses() const {
  std::vector<RegistryAddress> addresses;
  for (auto& source : Settings::load(settings_path()).sources) {
    addresses.push_back({source.name,
                         Url::from_location(source.location).as_folder().with_token(source.token),
                         std::move(source.roots), source.grace_days, std::move(source.more)});
  }
  return addresses;
}

void Session::use_receipts_in(const Path& root) {
  m_receipts_root = root;
  m_receipt_addresses.reset();
}

const std::vector<RegistryAddress>& Session::receipt_addresses() const {
  if (!m_receipt_addresses) {
    m_receipt_addresses = m_receipts_root.empty() ? std::vector<RegistryAddress>()
                                                  : servers_in_receipts(m_receipts_root);
  }
  return *m_receipt_addresses;
}

std::set<std::string> Session::known_servers() const {
  std::vector<RegistryAddress> known = configured_addresses();
  known.insert(known.end(), m_known.begin(), m_known.end());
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

Url Session::named_location() const {
  Url url = Url::from_location(m_options.registry).as_folder();
  for (const RegistryAddress& address : configured_addresses()) {
    if (address.name == m_options.registry && !is_folder(url.file_path())) {
      return address.url;
    }
  }
  return url;
}

Url Session::with_named_token(const Url& registry) const {
  if (m_options.token.empty()) {
    return registry;
  }
  const bool is_for_it = m_options.registry.empty()
                             ? known_servers() == std::set{server_key(registry)}
                             : server_key(named_location()) == server_key(registry);
  return is_for_it ? registry.with_token(m_options.token) : registry;
}

void Session::expect_token_decided(const Url& registry) const {
  if (m_options.token.empty() || !m_options.registry.empty()) {
    return;
  }
  const std::set<std::string> servers = known_servers();
  const auto holds_it = [&](const std::string& server) {
    return registry.as_folder().str().starts_with(server);
  };
  if (servers.size() > 1 && std::ranges::any_of(servers, holds_it)) {
    Strings shown;
    std::ranges::transform(servers, std::back_inserter(shown),
                           [](const std::string& server) { return Url::parse(server).shown(); });
    throw Error(
        ErrorKind::usage,
        fmt::format("{} could be for any of {} servers, so it is sent to none",
                    m_options.token_is_inherited ? "TFGET_TOKEN" : "--token", servers.size()),
        "say which with --registry, or keep each one's token with `tfget source add NAME "
        "URL --root ROOT --token TOKEN`",
        shown)
        .with_code(refusal_code);
  }
}

std::vector<RegistryAddress> Session::chosen_addresses() const {
  std::vector<RegistryAddress> addresses = configured_addresses();
  if (m_options.registry.empty()) {
    for (RegistryAddress& address : addresses) {
      address.url = with_named_token(address.url);
    }
    return addresses;
  }
  if (m_trusts_receipts) {
    std::ranges::copy(receipt_addresses(), std::back_inserter(addresses));
  }
  Url url = named_location();
  auto known = std::ranges::find_if(addresses, [&](const RegistryAddress& address) {
    return address.name == m_options.registry && address.url.str() == url.str();
  });
  if (known == addresses.end()) {
    known = std::ranges::find(addresses, url.str(),
                              [](const RegistryAddress& address) { return address.url.str(); });
  }
  if (url.credentials.empty() && known != addresses.end()) {
    url.credentials = known->url.credentials;
  }
  url = url.with_token(m_options.token);
  if (!m_options.roots.empty()) {
    return {named_address(url.shown(), url)};
  }
  if (known == addresses.end()) {
    throw Error(ErrorKind::usage,
                fmt::format("the registry {} has no pinned root, and none is trusted silently",
                            url.shown()),
                "add --root with the fingerprint or the root.json that its owner gave you");
  }
  known->url = url;
  return {*known};
}

RegistryAddress Session::address_for(const Url& location, const Digest& root) const {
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

const RegistryReader& Session::registry_of(const Receipt& receipt) {
  return registry_at(Url::parse(receipt.location), receipt.signature.value().root);
}

const RegistryReader& Session::registry_at(const Url& location, const Digest& root) {
  const std::scoped_lock lock(m_mutex);
  const std::string key = root.hex() + location.str();
  auto entry = m_receipt_registries.find(key);
  if (entry == m_receipt_registries.end()) {
    const RegistryAddress address = address_for(location, root);
    entry = m_receipt_registries.try_emplace(key).first;
    try {
      entry->second = std::make_unique<RegistryReader>(address, trust(), fetcher(), current_time());
    } catch (const Error& error) {
      entry->second = error.is_refusal() && address.from_lock && is_safe_route(location)
                          ? refusal_by_locked(error, location, root)
                          : error;
    }
  }
  if (const auto* error = std::get_if<Error>(&entry->second)) {
    throw Error(*error);
  }
  return *std::get<0>(entry->second);
}

}  // namespace tfget
