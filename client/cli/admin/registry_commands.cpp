#include "client/cli/admin/commands.hpp"
#include "client/cli/admin/place.hpp"
#include "client/cli/commands.hpp"
#include "client/cli/option_values.hpp"
#include "client/cli/render.hpp"
#include "client/cli/trust/commands.hpp"
#include "client/session/config.hpp"
#include "registry/admin/members.hpp"

namespace tfget::inline cli {
namespace {

struct RegistryCommandOptions {
  RegistryPlace place;
  StorageOptions storage;
  std::string days;
  bool is_private = false;
};

Report init(const Config& config, const RegistryCommandOptions& options) {
  const int days = whole_number("--days", options.days).value_or(Registry::default_lifetime_days);
  Storage storage = options.storage.parse();
  const std::string begun = Registry::check_new(options.place.folder, options.place.state, days);
  if (storage.bucket) {
    storage.bucket = claim_bucket(*storage.bucket, begun, config.reporter());
  }
  Registry registry = Registry::create(
      options.place.folder, options.place.state, days, current_time(), storage,
      [&](Registry& made) {
        set_private(made, options.is_private || is_marked_private(made.folder()), current_time());
      });
  const std::string folder = shell_quote(options.place.folder);
  const std::string reader = reader_command(registry.folder(), registry.fingerprint());
  const std::string state = registry.state_folder().string();
  const std::string where =
      storage.postgres.empty() && !storage.bucket
          ? ""
          : fmt::format(", with its catalogue in {} and its files in {}",
                        registry.catalog().database().shown(), registry.tree().shown());
  return {storage_json(registry)
              .set("registry", registry.folder().string())
              .set("state", state)
              .set("root", "sha256:" + registry.fingerprint().hex())
              .set("reader_command", reader),
          {fmt::format("made the registry {}{}", registry.folder().string(), where),
           fmt::format(
               "its keys are in {}, which must stay private; keys/root there can be moved offline",
               state),
           "serve it, and then invite each teammate:", "  tfget registry serve " + folder,
           fmt::format("  tfget registry invite {} NAME", folder),
           "or share the directory itself, and enrol each publisher with:",
           fmt::format("  tfget registry publisher add {} NAME FILE.pub", folder),
           "a reader runs:", "  " + reader}};
}

Report renew(const Config& /*config*/, const RegistryCommandOptions& options) {
  const std::string expires =
      format_time(options.place.open().renew(whole_number("--days", options.days), current_time()));
  return {Json::object({{"expires", expires}}), {"signed afresh; it expires at " + expires}};
}

void declare_place_and_days(Subcommand& command, RegistryCommandOptions& options) {
  command.with(options.place)
      .value("--days", options.days, "N",
             "How many days the signed metadata stays valid after each change; by default the last "
             "value given, or 365");
}

}  // namespace

void add_registry_commands(Subcommand& top) {
  const auto options = std::make_shared<RegistryCommandOptions>();
  Subcommand registry =
      top.group("registry", "Create, serve and maintain a registry of signed builds");
  registry.command("init", "Create an empty registry and its signing keys", init, options)
      .with(declare_place_and_days, *options)
      .with(options->storage)
      .flag("--private", options->is_private,
            "Require an access token for reading from the registry's server, as for publishing");
  add_serve_command(registry);
  add_import_command(registry);
  add_member_commands(registry);
  add_identity_commands(registry);
  add_upstream_commands(registry);
  add_removal_commands(registry);
  add_care_commands(registry);
  add_storage_commands(registry);
  registry
      .command("renew", "Sign a registry's metadata again, so that it does not expire", renew,
               options)
      .with(declare_place_and_days, *options);
  Subcommand publisher =
      registry.group("publisher", "Manage the publishers whose signed builds a registry accepts");
  add_key_commands(top, registry, publisher);
}

}  // namespace tfget::inline cli
