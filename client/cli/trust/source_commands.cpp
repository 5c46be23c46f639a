#include <algorithm>

#include "client/cli/render.hpp"
#include "client/cli/trust/commands.hpp"
#include "client/config/settings.hpp"
#include "client/session/config.hpp"
#include "client/sources/trees.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/spelling.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline cli {
namespace {

struct SourceOptions {
  std::string name;
  std::string location;
};

Json source_json(const SourceSetting& source) {
  const auto shown = [](const Digest& root) { return "sha256:" + root.hex(); };
  return Json::object({{"name", source.name},
                       {"location", Url::from_location(source.location).shown()},
                       {"roots", Json::array(source.roots, shown)},
                       {"more", Json::array(source.more, shown)},
                       {"grace", source.grace_days}});
}

/// A mirror may have gained trees since, but each that was pinned must be in its place.
bool is_same_source(const SourceSetting& earlier, const Trees& trees) {
  bool same = earlier.more.size() < trees.size() && trees.front()->descends_from(earlier.roots);
  for (std::size_t i = 0; same && i < earlier.more.size(); ++i) {
    same = trees[i + 1]->descends_from({earlier.more[i]});
  }
  return same;
}

/// Adds `source`, or puts it in the place of the one with its name.
void put_source(Settings& settings, SourceSetting source, const Trees& trees) {
  const auto same = std::ranges::find(settings.sources, source.name, &SourceSetting::name);
  if (same == settings.sources.end()) {
    settings.sources.push_back(std::move(source));
    return;
  }
  if (!is_same_source(*same, trees)) {
    throw pinned_to_another(source, "choose another name");
  }
  source.key = same->key;
  *same = std::move(source);
}

std::string grace_text(const SourceSetting& source) {
  return source.grace_days > 0 ? count_of(static_cast<std::size_t>(source.grace_days), "day")
                               : "none";
}

/// Adding a source again keeps its token and its trust, unless it has moved.
SourceSetting source_at(const Config& config, const std::string& name, const Url& url) {
  SourceSetting source{name, url.is_file() ? url.shown() : url.str_with_credentials()};
  if (url.is_file()) {
    return source;
  }
  for (const SourceSetting& earlier : Settings::load(config.settings_path()).sources) {
    if (earlier.name == name &&
        Url::from_location(earlier.location).as_folder().str() == url.as_folder().str()) {
      source.token = earlier.token;
      source.trusted = earlier.trusted;
    }
  }
  source.trusted = source.trusted || is_named_host(config.options.trusted_hosts, url);
  // --token is for this source, but TFGET_TOKEN may have been set for one that is already there.
  Config with_it = config;
  if (config.options.token_is_inherited) {
    with_it.known_registries.push_back({name, url.as_folder()});
  } else {
    with_it.options.registry = url.str_with_credentials();
  }
  if (with_it.with_named_token(url).credentials != url.credentials) {
    source.token = config.options.token;
  }
  return source;
}

Report add_source(const Config& config, const SourceOptions& options) {
  parse_project_name(options.name);
  if (config.options.roots.empty()) {
    throw Error(ErrorKind::usage,
                "--root is required: it is how tfget knows the registry's signing keys",
                "add --root with the fingerprint or the root.json that its owner gave you");
  }
  const Url url = Url::from_location(options.location);
  SourceSetting source = source_at(config, options.name, url);
  const RegistryAddress address = config.named_address(source.name, url.with_token(source.token));

  source.grace_days = address.grace_days;
  // A wrong root or place should show now, not at the first install.
  Fetcher fetcher = config.fetcher();
  const Trees trees = open_trees(address, config.trust(), fetcher, current_time());
  source.roots = trees.size() > 1 ? std::vector{trees.front()->root()} : address.roots;
  std::size_t projects = 0;
  Time expires = trees.front()->expires();
  for (const auto& tree : trees) {
    projects += tree->projects().size();
    expires = std::min(expires, tree->expires());
    if (tree != trees.front()) {
      source.more.push_back(tree->root());
    }
  }
  Settings::change(config.settings_path(),
                   [&](Settings& settings) { put_source(settings, source, trees); });

  Report report{
      source_json(source),
      {fmt::format("added {}, which has {}", source.name, count_of(projects, "project"))}};
  if (source.grace_days > 0) {
    report.lines.push_back(
        fmt::format("its metadata is accepted for {} after it expires, which for now is until {}",
                    grace_text(source), format_time(expires + source.grace_days * one_day)));
  }
  return report;
}

Report remove_source(const Config& config, const SourceOptions& options) {
  Settings::change(config.settings_path(), [&](Settings& settings) {
    if (std::erase_if(settings.sources, [&](const SourceSetting& source) {
          return source.name == options.name;
        }) == 0) {
      const Strings names = mapped(settings.sources, &SourceSetting::name);
      throw Error(ErrorKind::usage,
                  fmt::format("there is no source named {}", quoted_input(options.name)),
                  spelling_hint(options.name, names, "`tfget source list` lists them"));
    }
  });
  return {Json::object({{"removed", options.name}}), {"removed " + options.name}};
}

Report list_sources(const Config& config, const SourceOptions& /*options*/) {
  const Settings settings = Settings::load(config.settings_path());
  std::vector<Strings> rows{{"NAME", "LOCATION", "ROOT", "GRACE"}};
  for (const SourceSetting& source : settings.sources) {
    rows.push_back({source.name, Url::from_location(source.location).shown(),
                    "sha256:" + source.roots.front().hex(), grace_text(source)});
  }
  return {Json::object({{"sources", Json::array(settings.sources, source_json)}}),
          settings.sources.empty() ? Strings{"no registry is configured"} : table(rows)};
}

}  // namespace

void add_source_commands(Subcommand& top) {
  const auto options = std::make_shared<SourceOptions>();
  Subcommand source = top.group("source", "Manage the registries that you install from");
  const auto name = [](Subcommand& command, SourceOptions& into) {
    command.value("NAME", into.name, "", "Your own name for the registry", required);
  };
  source
      .command("add",
               "Add a registry to install from; --root is required, and any --token, "
               "--trusted-host and --grace are saved",
               add_source, options)
      .with(name, *options)
      .value("LOCATION", options->location, "", "The registry's directory or URL", required);
  source.command("remove", "Stop installing from a registry", remove_source, options)
      .with(name, *options);
  source.command("list", "List your registries, in the order in which they are searched",
                 list_sources, options);
  add_pin_commands(top);
}

}  // namespace tfget::inline cli
