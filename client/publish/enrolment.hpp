#pragma once

#include "client/publish/write_target.hpp"
#include "client/session/destinations.hpp"

namespace tfget::inline publish {

// The hosts that a registry keeps, be it a folder or a server.

/// Those in the files that `options` name, or else the enrolled ones. Two of one name are a usage
/// Error.
std::vector<Host> fleet_hosts(const Config& config, const HostOptions& options);

/// Returns where they went.
Url enrol_hosts(const Config& config, const std::vector<Host>& hosts, const Strings& removed);

/// As the API takes it.
Json named_host_json(const Host& host);

}  // namespace tfget::inline publish
