#include "client/cli/admin/place.hpp"
#include "client/cli/render.hpp"
#include "client/cli/trust/commands.hpp"
#include "registry/publish/key_files.hpp"

namespace tfget::inline cli {
namespace {

struct KeyOptions {
  RegistryPlace place;
  std::string name;
  std::string key;
  std::string reason;
  bool undo = false;
};

Report new_key(const Config& /*config*/, const KeyOptions& options) {
  if (!finish_key_files(options.key)) {
    write_key_files(options.key, PrivateKey::generate());
  }
  const PrivateKey key = read_private_key(options.key);
  return {Json::object({{"key", options.key},
                        {"public_key", options.key + ".pub"},
                        {"id", key.public_key().id()}}),
          {fmt::format("wrote the private key {}, which must stay secret, and the public key "
                       "{}.pub, which a registry enrols",
                       options.key, options.key)}};
}

Report add_publisher(const Config& /*config*/, const KeyOptions& options) {
  const PublicKey key = read_public_key(options.key);
  options.place.open().add_publisher(options.name, key, current_time());
  return {Json::object({{"name", options.name}, {"key", key.id()}}),
          {fmt::format("enrolled {} with key {}", options.name, key.id().substr(0, 12))}};
}

Report list_publishers(const Config& /*config*/, const KeyOptions& options) {
  Json publishers = Json::array();
  std::vector<Strings> rows{{"NAME", "KEY", "STATUS"}};
  Registry registry = options.place.open();
  const Revocations revocations = registry.catalog().revocations();
  for (const auto& [name, key] : registry.publishers()) {
    Json json = Json::object({{"name", name}, {"key", key.id()}, {"revoked", nullptr}});
    std::string status = "enrolled";
    if (const auto found = revocations.find(name); found != revocations.end()) {
      const auto& [time, reason] = found->second;
      json.set("revoked", Json::object({{"time", format_time(time)}, {"reason", reason}}));
      status = fmt::format("revoked on {}: {}", format_date(time), reason);
    }
    publishers.push(std::move(json));
    rows.push_back({name, key.id(), status});
  }
  return {Json::object({{"publishers", publishers}}), table(rows)};
}

Report revoke_publisher(const Config& /*config*/, const KeyOptions& options) {
  if (options.undo != trim(options.reason).empty()) {
    fail(ErrorKind::usage, "give either --reason, which readers are shown, or --undo");
  }
  const auto [builds, tokens] = options.place.open().revoke_publisher(
      options.name, options.undo ? std::nullopt : std::optional(options.reason), current_time());
  return {Json::object({{"name", options.name},
                        {"revoked", !options.undo},
                        {"builds", builds},
                        {"tokens", tokens}}),
          options.undo ? Strings{fmt::format("{} is trusted again, with {}", options.name,
                                             count_of(builds, "build"))}
                       : Strings{fmt::format("revoked {}, with {} and {}", options.name,
                                             count_of(builds, "build"), count_of(tokens, "token")),
                                 "a mirror learns of it at its next sync; a sound build can be "
                                 "published again under another key"}};
}

Report rotate_own_key(const Config& /*config*/, const KeyOptions& options) {
  Registry registry = options.place.open();
  const std::size_t builds = registry.rotate_own_key(current_time());
  const std::string id = registry.publishers().at(std::string(registry_publisher)).id();
  return {Json::object({{"key", id}, {"builds", builds}}),
          {fmt::format("the registry's own key is now {}, and has signed {} again",
                       id.substr(0, 12), count_of(builds, "build"))}};
}

}  // namespace

void add_key_commands(Subcommand& top, Subcommand& registry, Subcommand& publisher) {
  const auto options = std::make_shared<KeyOptions>();
  add_root_commands(registry);
  top.group("key", "Create signing keys")
      .command("new",
               "Create a key pair, with the private key in FILE and the public key in FILE.pub",
               new_key, options)
      .value("FILE", options->key, "", "Where to write the private key", required);
  publisher
      .command("add", "Allow someone to publish, by enrolling their public key", add_publisher,
               options)
      .with(options->place)
      .value("NAME", options->name, "", "The publisher's name, which users see at each install",
             required)
      .value("KEY", options->key, "",
             "The publisher's public key, a .pub file from `tfget key new`", required);
  publisher
      .command("revoke",
               "Revoke a publisher's key, so that it cannot publish and its builds do not install",
               revoke_publisher, options)
      .with(options->place)
      .value("NAME", options->name, "", "The publisher's name", required)
      .value("--reason", options->reason, "TEXT", "The reason, which users are shown")
      .flag("--undo", options->undo, "Trust a revoked publisher again");
  publisher
      .command("rotate",
               "Replace the registry's own key, which signs unsigned uploads such as twine's",
               rotate_own_key, options)
      .with(options->place);
  publisher.command("list", "List the publishers and their keys", list_publishers, options)
      .with(options->place);
}

}  // namespace tfget::inline cli
