#include "client/config/settings.hpp"

#include <toml++/toml.h>

#include <algorithm>

#include "client/config/settings_text.hpp"
#include "client/config/toml.hpp"
#include "schema/base/encoding.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/rewrite.hpp"
#include "schema/base/text.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline config {
namespace {

constexpr int settings_format = 1;

constexpr std::uint64_t longest_grace_days = 730;

/// None if it is not a list.
std::vector<const toml::node*> items_of(toml::node_view<const toml::node> list) {
  return list.is_array() ? mapped(*list.as_array(), [](const toml::node& item) { return &item; })
                         : std::vector<const toml::node*>();
}

std::vector<Digest> read_digests(toml::node_view<const toml::node> list) {
  return mapped(items_of(list),
                [](const toml::node* item) { return Digest::parse(item->value_or("")); });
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
  const auto keys = read_digests(entry["keys"]);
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
  source.roots = read_digests(entry["roots"]);
  source.more = read_digests(entry["more"]);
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
  for (const toml::node* source : items_of(table["source"])) {
    settings.sources.push_back(read_source(*source));
  }
  for (const toml::node* pin : items_of(table["pin"])) {
    read_pin(*pin, settings);
  }
  return settings;
}

/// TOML is UTF-8. Other bytes do no harm in a comment, but would change a path or a token.
void check_encoding(std::string_view text, const Path& path) {
  std::string code(text);
  for (const std::string_view comment : toml_comments(text)) {
    code.replace(static_cast<std::size_t>(comment.data() - text.data()), comment.size(),
                 comment.size(), ' ');
  }
  const Strings all = lines(code);
  if (const auto wrong = std::ranges::find_if_not(all, is_utf8); wrong != all.end()) {
    fail(ErrorKind::usage, "{}:{}: it is not UTF-8", path.string(), wrong - all.begin() + 1);
  }
}

std::pair<toml::table, Settings> parse_settings(std::string_view text, const Path& path) {
  check_dotted_keys(text, path.string());
  check_encoding(text, path);
  try {
    toml::table table = toml::parse(with_valid_utf8(text));
    Settings settings = read_settings(table);
    return {std::move(table), std::move(settings)};
  } catch (const toml::parse_error& error) {
    fail(ErrorKind::usage, "{}:{}: {}", path.string(), error.source().begin.line,
         error.description());
  } catch (const Error& error) {
    throw error.within(path.string());
  }
}

toml::table source_section(const SourceSetting& source) {
  toml::table entry{
      {"name", source.name}, {"location", source.location}, {"roots", digest_list(source.roots)}};
  if (!source.more.empty()) {
    entry.insert("more", digest_list(source.more));
  }
  if (source.grace_days > 0) {
    entry.insert("grace", source.grace_days);
  }
  if (source.trusted) {
    entry.insert("trusted", true);
  }
  for (const auto& [name, value] : {std::pair{"token", source.token}, {"key", source.key}}) {
    if (!value.empty()) {
      entry.insert(name, value);
    }
  }
  return entry;
}

std::vector<toml::table> source_sections(const Settings& settings) {
  return mapped(settings.sources, source_section);
}

toml::table pin_section(const std::string& project, const std::set<std::string>& ids) {
  toml::array keys;
  keys.insert(keys.end(), ids.begin(), ids.end());
  return toml::table{{"project", project}, {"keys", keys}};
}

/// A project may have several sections. Each keeps its keys, and the first takes the new ones.
SectionChange pin_change(const toml::table& document, const Settings& before,
                         const Settings& after) {
  SectionChange change{"pin", "project"};
  auto added = after.pins;
  for (auto& [project, ids] : added) {
    std::erase_if(ids, [&, name = project](const std::string& id) {
      return before.pins.contains(name) && before.pins.at(name).contains(id);
    });
  }
  for (const toml::node* written : items_of(document["pin"])) {
    Settings one;
    read_pin(*written, one);
    const std::string& project = one.pins.begin()->first;
    std::set<std::string>& ids = one.pins.begin()->second;
    change.before.push_back(pin_section(project, ids));
    std::erase_if(ids, [&](const std::string& id) {
      return !after.pins.contains(project) || !after.pins.at(project).contains(id);
    });
    ids.merge(added[project]);
    if (!ids.empty()) {
      change.after.push_back(pin_section(project, ids));
    }
  }
  for (const auto& [project, ids] : added) {
    if (!ids.empty()) {
      change.after.push_back(pin_section(project, ids));
    }
  }
  return change;
}

bool gains_a_secret(const Settings& before, const Settings& after) {
  return std::ranges::any_of(after.sources, [&](const SourceSetting& source) {
    const auto old = std::ranges::find(before.sources, source.name, &SourceSetting::name);
    const SourceSetting was = old != before.sources.end() ? *old : SourceSetting();
    return (!source.token.empty() && source.token != was.token) ||
           (source.location != was.location && contains(source.location, "://") &&
            (contains(source.location, "@") || contains(source.location, "/t/")));
  });
}

}  // namespace

Error pinned_to_another(const SourceSetting& source, std::string_view advice) {
  return {ErrorKind::usage,
          fmt::format("the source {} is already pinned to another root", source.name),
          fmt::format("{}, or run `tfget source remove {}` first", advice, source.name)};
}

int parse_grace(std::string_view what, std::string_view days) {
  const auto number = parse_uint(days);
  if (!number || *number > longest_grace_days) {
    fail(ErrorKind::usage, "{} takes a whole number of days from 0 to {}, not {}", what,
         longest_grace_days, quoted_input(days));
  }
  return static_cast<int>(*number);
}

Settings Settings::load(const Path& path) {
  return stamp_of(path) ? parse_settings(read_text(path), path).second : Settings();
}

Settings Settings::change(const Path& path, const std::function<void(Settings&)>& edit) {
  const FileLock lock(path.string() + ".lock");
  Settings settings = load(path);
  edit(settings);
  settings.save(path);
  return settings;
}

void Settings::save(const Path& path) const {
  std::string text =
      stamp_of(path) ? read_text(path) : fmt::format("format = {}\n", settings_format);
  const auto [document, before] = parse_settings(text, path);
  const SectionChange wanted{"source", "name", source_sections(before), source_sections(*this)};
  for (const SourceSetting& source : sources) {
    if (!is_utf8(source.name + source.location + source.token + source.key)) {
      fail(ErrorKind::usage, "the source {} cannot be saved: settings hold only UTF-8",
           quoted_input(source.name));
    }
  }
  text = with_sections_changed(with_sections_changed(text, wanted),
                               pin_change(document, before, *this));
  const Settings saved = parse_settings(text, path).second;
  if (source_sections(saved) != wanted.after || saved.pins != pins) {
    throw Error(ErrorKind::failure,
                fmt::format("{} is laid out in a way that tfget cannot edit", path.string()),
                "it is unchanged; make the change by hand");
  }
  rewrite_file(path, text, FileMode::secret,
               gains_a_secret(before, *this) ? OldMode::replaced : OldMode::kept);
}

}  // namespace tfget::inline config
