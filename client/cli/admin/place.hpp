#pragma once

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

}  // namespace tfget::inline cli
