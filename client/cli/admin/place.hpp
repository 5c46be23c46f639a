#pragma once

#include <optional>
#include <string>

#include "client/cli/command_line.hpp"
#include "registry/publish/registry.hpp"

namespace tfget::inline cli {

/// The arguments that name a registry to one who looks after it.
struct RegistryPlace {
  std::string folder;
  std::string state;

  Registry open() const { return Registry::open(folder, state); }
};
void declare(Subcommand& command, RegistryPlace& place);

/// The arguments that say where a registry keeps what it holds.
struct StorageOptions {
  std::string catalog;
  std::string blobs;
  std::string endpoint;
  std::string region;

  Storage parse() const;
};
void declare(Subcommand& command, StorageOptions& storage);

/// The arguments that say what becomes of an upstream's project of the same name.
struct HidingOptions {
  bool hide = false;
  bool beside = false;

  UpstreamUse parse() const;
};
void declare(Subcommand& command, HidingOptions& hiding);

/// Its `catalog` and `blobs`.
Json storage_json(Registry& registry);

// The value of an option; nothing if it was not given.
std::optional<int> whole_number(std::string_view option, const std::string& text);
/// "30", "30s", "5m", "12h", "7d" or "2w", in seconds.
std::optional<Time> duration(std::string_view option, const std::string& text);
/// "1000", "500MB" or "8GiB".
std::optional<std::uint64_t> byte_count(std::string_view option, const std::string& text);
/// An http or https address without its final slash; empty for an empty text.
std::string server_address(const std::string& text);

}  // namespace tfget::inline cli
