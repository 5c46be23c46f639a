#include "client/cli/settings.hpp"

#include <toml++/toml.h>

#include <sstream>

#include "schema/base/files.hpp"
#include "schema/base/text.hpp"
#include "schema/model/name.hpp"

namespace tfget {
namespace {

constexpr int settings_format = 1;

constexpr std::uint64_t longest_grace_days = 730;

std::vector<Digest> read_digests(const toml::array* list) {
  std::vector<Digest> digests;
  for (std::size_t i = 0; list != nullptr && i < list->size(); ++i) {
    digests.push_back(Digest::parse((*list)[i].value_or("")));
  }
  return digests;
}

toml::array digest_list(const std::vector<Digest>& digests) {
  toml::array list;
  for (const Digest& digest : digests) {
    list.push_back("sha256:" + digest.hex());
  }
  return list;
}

void read_pin(const toml::node& node, Settings& settings) {
  const toml::node_view entry(node);
  const auto keys = read_digests(entry["keys"].as_array());
  if (!entry["project"].is_string() || keys.empty()) {
    fail(ErrorKind::usage, "the pin at line {} needs a `project` and a list of `keys`",
         node.source().begin.line);
  }
  for (const Digest& key : keys) {
    settings.pins[parse_project_name(entry["project"].value_or(""))].insert(key.hex());
  }
}

SourceSetting read_source(const toml::node& node) {
  const toml::node_view entry(node);
  SourceSetting source{entry["name"].value_or(""), entry["location"].value_or("")};
  source.token = entry["token"].value_or("");
  source.key = entry["key"].value_or("");
  source.trusted = entry["trusted"].value_or(false);
  source.roots = read_digests(entry["roots"].as_array());
  source.more = read_digests(entry["more"].as_array());
  if (const auto grace = entry["grace"]) {
    source.grace_days =
        parse_grace("`grace`", grace.is_integer() ? std::to_string(grace.value_or<std::int64_t>(0))
                                                  : grace.value_or(""));
  }
  if (source.name.empty() || source.location.empty() || source.roots.empty()) {
    fail(ErrorKind::usage,
         "the source at line {} needs a `name`, a `location` and a list of `roots`",
         node.source().begin.line);
  }
  return source;
}

Settings read_settings(const toml::table& table) {
  if (const auto format = table["format"].value_or<std::int64_t>(settings_format);
      format > settings_format) {
    throw Error(ErrorKind::failure,
                fmt::format("it has format {}, and this tfget reads up to format {}", format,
                            settings_format),
                "upgrade tfget");
  }
  // A misspelt section would silently drop a registry, and let the index stand in for it.
  for (const auto& [key, value] : table) {
    if (key != "format" && ((key != "source" && key != "pin") || !value.is_array())) {
      fail(ErrorKind::usage,
           "{} at line {} is not a setting; registries go in [[source]] sections, and pins in "
           "[[pin]]",
           quoted_input(key.str()), value.source().begin.line);
    }
  }
  Settings settings;
  if (const auto* sources = table["source"].as_array()) {
    for (const auto& node : *sources) {
      settings.sources.push_back(read_source(node));
    }
  }
  if (const auto* pins = table["pin"].as_array()) {
    for (const auto& node : *pins) {
      read_pin(node, settings);
    }
  }
  return settings;
}

}  // namespace

int parse_grace(std::string_view what, std::string_view days) {
  const auto number = parse_uint(days);
  if (!number || *number > longest_grace_days) {
    fail(ErrorKind::usage, "{} takes a whole number of days from 0 to {}, not {}", what,
         longest_grace_days, quoted_input(days));
  }
  return static_cast<int>(*number);
}

Settings Settings::load(const Path& path) {
  if (!stamp_of(path)) {
    return {};
  }
  const std::string text = read_text(path);
  try {
    return read_settings(toml::parse(text));
  } catch (const toml::parse_error& error) {
    fail(ErrorKind::usage, "{}:{}: {}", path.string(), error.source().begin.line,
         error.description());
  } catch (const Error& error) {
    throw error.within(path.string());
  }
}

Settings Settings::change(const Path& path, const std::function<void(Settings&)>& edit) {
  const FileLock lock(path.string() + ".lock");
  Settings settings = load(path);
  edit(settings);
  settings.save(path);
  return settings;
}

void Settings::save(const Path& path) const {
  toml::array entries;
  for (const SourceSetting& source : sources) {
    toml::table entry{
        {"name", source.name}, {"location", source.location}, {"roots", digest_list(source.roots)}};
    if (!source.more.empty()) {
      entry.insert("more", digest_list(source.more));
    }
    if (source.trusted) {
      entry.insert("trusted", true);
    }
    if (source.grace_days > 0) {
      entry.insert("grace", source.grace_days);
    }
    for (const auto& [name, value] : {std::pair{"token", source.token}, {"key", source.key}}) {
      if (!value.empty()) {
        entry.insert(name, value);
      }
    }
    entries.push_back(std::move(entry));
  }
  toml::table table{{"format", settings_format}};
  if (!entries.empty()) {
    table.insert("source", entries);
  }
  toml::array pinned;
  for (const auto& [project, ids] : pins) {
    toml::array keys;
    keys.insert(keys.end(), ids.begin(), ids.end());
    pinned.push_back(toml::table{{"project", project}, {"keys", keys}});
  }
  if (!pinned.empty()) {
    table.insert("pin", pinned);
  }
  std::ostringstream text;
  text << table << '\n';
  write_file(path, text.str(), FileMode::secret);
}

}  // namespace tfget
