#include <algorithm>

#include "client/cli/commands.hpp"
#include "client/cli/option_values.hpp"
#include "client/config/settings.hpp"
#include "client/publish/write_target.hpp"
#include "registry/publish/key_files.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/secret.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline cli {
namespace {

struct JoinOptions {
  std::string url;
  std::string code;
  std::string name;
  std::string key;
};

bool is_at(const SourceSetting& source, const std::string& url) {
  return Url::from_location(source.location).as_folder().str() == url + "/";
}

/// The source for this registry, which is added if there is none.
SourceSetting& source_for(Settings& settings, const std::string& name, const std::string& url,
                          const Digest& root) {
  auto& sources = settings.sources;
  const auto same = std::ranges::find_if(sources, [&](const SourceSetting& source) {
    return name.empty() ? is_at(source, url) : source.name == name;
  });
  // At the same URL the root may have been rotated, which only the new token may be able to read.
  if (same != sources.end() && !includes(same->roots, root) && !is_at(*same, url)) {
    throw pinned_to_another(*same, "give another --name");
  }
  if (same != sources.end()) {
    return *same;
  }
  std::string free = name.empty() ? "team" : name;
  for (int number = 2; includes(sources, free, &SourceSetting::name); ++number) {
    free = fmt::format("team-{}", number);
  }
  return sources.emplace_back(SourceSetting{.name = free, .roots = {root}});
}

Report join_team(const Config& config, const JoinOptions& options) {
  if (config.options.roots.size() != 1) {
    throw Error(ErrorKind::usage,
                "--root is required, once: it is how tfget knows the registry's signing keys",
                "copy the whole line that its administrator gave you, with its --root");
  }
  if (!options.name.empty()) {
    parse_project_name(options.name);
  }
  const Digest root = config.trust().pin(config.options.roots.front());
  const std::string url = server_address(options.url);
  WriteTarget{Url::parse(url)}.expect_private_route(config);
  const FileLock lock(config.settings_path().string() + ".lock");
  Settings settings = Settings::load(config.settings_path());
  SourceSetting& source = source_for(settings, options.name, url, root);

  // The key and the token are on disk before the invitation is used up, so that if the answer is
  // lost, the same command finishes the work.
  const Path key_path = options.key.empty() ? config.default_key() : normal_path(options.key);
  const bool new_key = !stamp_of(key_path);
  if (new_key) {
    write_key_files(key_path, PrivateKey::generate());
  }
  const Path pending = config.settings_path().parent_path() /
                       ("joining-" + Digest::of(url + options.code).short_hex());
  if (!is_file(pending)) {
    write_file(pending, new_secret(), FileMode::secret);
  }
  const std::string token = read_text(pending);
  Fetcher fetcher = config.fetcher();
  Json joined;
  try {
    joined = WriteTarget{Url::parse(url)}
                 .api(config, fetcher)
                 .post("join", Json::object({{"code", options.code},
                                             {"root", "sha256:" + root.hex()},
                                             {"key", read_private_key(key_path).public_key().pem()},
                                             {"token_sha256", Digest::of(token).hex()}}));
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::usage || error.kind() == ErrorKind::integrity) {
      discard(pending);
    }
    throw;
  }
  const RegistryReader reader({source.name, Url::parse(url).with_token(token), {root}},
                              config.trust(), fetcher, current_time());
  if (!includes(source.roots, root)) {
    if (!reader.descends_from(source.roots)) {
      throw pinned_to_another(source, "give another --name");
    }
    source.roots = {root};
  }
  const std::size_t projects = reader.projects().size();
  source.trusted = is_named_host(config.options.trusted_hosts, Url::parse(url)) ||
                   (source.trusted && source.location == url);
  source.location = url;
  source.token = token;
  source.key = options.key.empty() ? "" : key_path.string();
  settings.save(config.settings_path());
  discard(pending);

  const JsonView grant = joined.view();
  Strings lines{fmt::format("joined {} as {}, with the scope {}", url, grant["name"].str(),
                            grant["scope"].str()),
                fmt::format("it is the source {}, which has {}; your token is in {}", source.name,
                            count_of(projects, "project"), config.settings_path().string())};
  if (grant["scope"].str() != "read") {
    lines.push_back(fmt::format("{} {}; `tfget publish FILE` signs with it",
                                new_key ? "made and enrolled your key," : "enrolled your key,",
                                key_path.string()));
  }
  return {joined.set("source", source.name).set("location", url).set("key", key_path.string()),
          lines};
}

}  // namespace

void add_join_command(Subcommand& top) {
  const auto options = std::make_shared<JoinOptions>();
  top.command("join",
              "Accept an invitation to a team's registry, and add that registry as a source",
              join_team, options)
      .value("URL", options->url, "", "The URL of the registry's server", required)
      .value("CODE", options->code, "", "The invitation code, which works only once", required)
      .value("--name", options->name, "NAME",
             "The name to save the registry under; by default team")
      .value("--key", options->key, "FILE",
             "The private key that you will publish with, created if it is missing; by default "
             "keys/publisher beside tfget's settings");
}

}  // namespace tfget::inline cli
