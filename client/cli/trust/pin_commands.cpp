#include "client/cli/render.hpp"
#include "client/cli/trust/commands.hpp"
#include "client/config/settings.hpp"
#include "client/session/config.hpp"
#include "registry/choose/family.hpp"
#include "registry/publish/key_files.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline cli {
namespace {

struct PinOptions {
  std::string project;
  Strings keys;
};

std::string key_id(const std::string& key) {
  if (const auto id = Digest::try_parse(trim(key))) {
    return id->hex();
  }
  if (!stamp_of(key)) {
    throw Error(
        ErrorKind::usage,
        fmt::format("the key {} is neither a file nor an id of 64 hex digits", quoted_input(key)),
        "a publisher's name cannot be pinned, since the registry assigns it; get FILE.pub from the "
        "publisher");
  }
  return read_public_key(key).id();
}

Report pins_report(const Settings& settings) {
  Json pins = Json::array();
  std::vector<Strings> rows{{"PROJECT", "KEY"}};
  for (const auto& [project, keys] : settings.pins) {
    pins.push(
        Json::object({{"project", project}, {"covers", family_names(project)}, {"keys", keys}}));
    for (const auto& key : keys) {
      rows.push_back({join(family_names(project), ", "), key});
    }
  }
  return {Json::object({{"pins", pins}}),
          settings.pins.empty() ? Strings{"no publisher is pinned"} : table(rows)};
}

Report add(const Config& config, const PinOptions& options) {
  return pins_report(Settings::change(config.settings_path(), [&](Settings& settings) {
    for (const auto& key : options.keys) {
      settings.pins[parse_project_name(options.project)].insert(key_id(key));
    }
  }));
}

Report remove(const Config& config, const PinOptions& options) {
  const std::string project = parse_project_name(options.project);
  return pins_report(Settings::change(config.settings_path(), [&](Settings& settings) {
    const Strings members = family_names(project);
    const auto remove_key = [&](const std::string& id) {
      std::size_t removed = 0;
      for (const auto& member : members) {
        removed += std::erase_if(settings.pins[member],
                                 [&](const std::string& key) { return id.empty() || key == id; });
      }
      if (removed == 0) {
        fail(ErrorKind::usage, "{} is not pinned{}", project,
             id.empty() ? "" : " to the key " + id);
      }
    };
    for (const auto& key : options.keys) {
      remove_key(key_id(key));
    }
    if (options.keys.empty()) {
      remove_key("");
    }
    std::erase_if(settings.pins, [](const auto& pin) { return pin.second.empty(); });
  }));
}

Report list(const Config& config, const PinOptions& /*options*/) {
  return pins_report(Settings::load(config.settings_path()));
}

}  // namespace

void add_pin_commands(Subcommand& top) {
  const auto options = std::make_shared<PinOptions>();
  const auto declare_pin = [&](Subcommand command, Presence keys) {
    command
        .value("PROJECT", options->project, "",
               "The project's name; a pin also covers its variants, such as tensorflow-gpu for "
               "tensorflow",
               required)
        .values("KEY", options->keys, "",
                "A publisher's public key, as a .pub file or the key's id", keys);
  };
  Subcommand pin = top.group("pin", "Accept a project's builds only from publishers that you name");
  declare_pin(pin.command("add", "Accept a project only if one of these publishers' keys signed it",
                          add, options),
              required);
  declare_pin(
      pin.command("remove",
                  "Remove these keys from a project's pin, or the whole pin if no key is given",
                  remove, options),
      Presence::optional);
  pin.command("list", "List the pinned projects and their publishers' keys", list, options);
}

}  // namespace tfget::inline cli
