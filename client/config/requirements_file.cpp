#include "client/config/requirements_file.hpp"

#include <algorithm>
#include <ctime>
#include <span>

#include "client/config/conda_file.hpp"
#include "client/config/pyproject.hpp"
#include "client/config/requirements_syntax.hpp"
#include "schema/base/files.hpp"
#include "schema/base/system.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline config {
namespace {

constexpr int deepest_inclusion = 16;

void refuse_condas_freeze(std::string_view spec) {
  const auto [name, named] = cut(spec, "@");
  const Strings parts = words(Url::has_scheme(spec) || named.empty() ? spec : named);
  const std::string place = parts.empty() ? "" : parts.front();
  if (place.starts_with("file://") && !named.empty() && !contains(place, ".whl") &&
      !stamp_of(Url::parse(place).file_path())) {
    throw Error(ErrorKind::usage,
                fmt::format("{} points to a directory that does not exist and has no version; `pip "
                            "freeze` writes such lines for packages that conda installed",
                            trim(name)),
                "in that environment, `pip list --format=freeze` prints the versions");
  }
}

void add_hash(const std::string& text, SpecLine& spec) {
  if (const auto [algorithm, hex] = cut(text, ":");
      algorithm == "sha384" || algorithm == "sha512") {
    spec.other_hashes.insert(Hash::named(algorithm, hex).value()).first->expect_well_formed();
  } else {
    spec.hashes.insert(Digest::parse(text));
  }
}

bool is_remote(const std::string& location) {
  return Url::has_scheme(location) && !Url::parse(location).is_file();
}

/// Where `text` points when the file at `location` has it, on any system.
std::string beside(const std::string& location, const std::string& text) {
  if (is_remote(location)) {
    const Url url = Url::parse(location).resolve(text);
    if (url.is_file()) {
      fail(ErrorKind::usage, "a file from the network may not name one on this machine");
    }
    return url.str_with_credentials();
  }
  const Path folder = Path(location).parent_path();
  return Url::has_scheme(text) || text.starts_with("file:")
             ? text
             : (folder / (stamp_of(folder / text) ? text : replace_all(text, "\\", "/"))).string();
}

void switch_projects(const std::string& value, std::set<std::string>& into,
                     std::set<std::string>& opposite) {
  for (const auto& name : words(value, ", ")) {
    if (name == ":none:") {
      into.clear();
    } else if (name == ":all:") {
      opposite.clear();
      into = {name};
    } else {
      opposite.erase(normal_name(name));
      into.insert(normal_name(name));
    }
  }
}

bool is_switch(const std::string& option) {
  return option == "only-binary" || option == "no-binary" || option == "only-final" ||
         option == "all-releases";
}

void read_switch(const std::string& option, const std::string& value, FileLimits& limits) {
  const bool is_on = option.starts_with("only-");
  ProjectSwitch& pair = option.ends_with("binary") ? limits.only_binary : limits.only_final;
  switch_projects(value, is_on ? pair.on : pair.off, is_on ? pair.off : pair.on);
}

/// PnD, or ISO 8601, in local time if it gives no offset.
Time parse_upload_limit(const std::string& text) {
  if (const auto days = text.starts_with('P') && text.ends_with('D')
                            ? parse_uint(text.substr(1, text.size() - 2))
                            : std::nullopt) {
    return current_time() - static_cast<Time>(std::min<std::uint64_t>(*days, INT32_MAX)) * one_day;
  }
  constexpr std::string_view midnight = "0000-00-00T00:00:00";
  const std::size_t zone = std::min(text.find_first_of("Z+-", midnight.find('T')), text.size());
  const std::string clock = replace_all(text.substr(0, zone), " ", "T");
  const auto time = parse_time(fmt::format(
      "{}{}{}", clock, midnight.substr(std::min(zone, midnight.size())), text.substr(zone)));
  if (!time) {
    fail(ErrorKind::usage, "{} is not a time such as 2023-01-01T00:00:00Z, or days such as P3D",
         quoted_input(text));
  }
  const auto as_if_utc = static_cast<std::time_t>(*time);
  const std::tm* fields = zone == text.size() ? std::gmtime(&as_if_utc) : nullptr;
  if (fields == nullptr) {
    return *time;
  }
  std::tm local = *fields;
  local.tm_isdst = -1;
  return std::mktime(&local);
}

/// An option on a line of its own, at `place` in the file at `location`.
void read_setting(const LineOption& option, const std::string& location, const std::string& place,
                  RequirementsFile& file) {
  const auto& [name, value] = option;
  const std::string setting = fmt::format("--{} at {}", name, place);
  if (name == "index-url") {
    file.indexes.main = IndexLocation{value, setting};
    file.indexes.extra.clear();
  } else if (name == "extra-index-url") {
    file.indexes.extra.push_back({value, setting});
  } else if (name == "find-links") {
    const std::string links = beside(location, value);
    file.indexes.find_links.push_back(
        {is_remote(links) || stamp_of(links) ? links : value, setting});
  } else if (name == "no-index") {
    file.indexes.no_index = setting;
  } else if (name == "pre") {
    file.prereleases = true;
  } else if (name == "require-hashes") {
    file.require_hashes = true;
  } else if (name == "no-require-hashes") {
    file.hashes_are_contagious = false;
  } else if (name == "editable") {
    file.specs.push_back(SpecLine::editable(value, place));
  } else if (name == "trusted-host") {
    file.warnings.push_back(
        place +
        ": --trusted-host is ignored here; give it on the command line or in pip's settings");
  } else if (name != "prefer-binary" && name != "use-feature") {
    file.warnings.push_back(fmt::format("{}: --{} is ignored here", place, name));
  }
}

/// Returns the line's `-r` and `-c` options.
std::vector<LineOption> read_line(RequirementsLine line, const std::string& location, SpecLine spec,
                                  RequirementsFile& file) {
  if (line.spec == "pkg-resources==0.0.0" || line.spec == "pkg_resources==0.0.0") {
    file.warnings.push_back(
        fmt::format("{}: {} is left out: old Debian and Ubuntu environments list it, but it is not "
                    "a real package",
                    spec.place, line.spec));
    return {};
  }
  if (!line.stray.empty() && !includes(line.options, "editable", &LineOption::name)) {
    file.warnings.push_back(fmt::format("{}: {} belongs to no option, and is ignored", spec.place,
                                        quoted_input(line.stray.front())));
  }
  // An index sets aside the extra ones of earlier lines, but not those of its own.
  std::ranges::stable_sort(line.options, {},
                           [](const LineOption& option) { return option.name != "index-url"; });
  std::vector<LineOption> included;
  for (const LineOption& option : line.options) {
    if (is_switch(option.name)) {
      read_switch(option.name, option.value, file.limits);
    } else if (!line.spec.empty() && option.name == "hash") {
      add_hash(option.value, spec);
    } else if (!line.spec.empty()) {
      file.warnings.push_back(
          fmt::format("{}: --{} is ignored after a requirement", spec.place, option.name));
    } else if (option.name == "editable" && !line.stray.empty()) {
      // Its extras or its marker may follow a space.
      read_setting({option.name, option.value + " " + join(line.stray, " ")}, location, spec.place,
                   file);
    } else if (option.name == "requirement" || option.name == "constraint") {
      included.push_back({option.name, beside(location, option.value)});
    } else {
      read_setting(option, location, spec.place, file);
    }
  }
  if (!spec.hashes.empty()) {
    spec.other_hashes.clear();
  }
  if (!spec.only_limits) {
    refuse_condas_freeze(line.spec);
  }
  if (!line.spec.empty()) {
    spec.text = std::move(line.spec);
    file.specs.push_back(std::move(spec));
  }
  return included;
}

/// False if it is not a setting that limits an install.
bool read_limit(const PipSetting& setting, const TextFetcher& fetch, RequirementsFile& file) {
  const auto& [name, value, origin] = setting;
  if (name == "constraint") {
    for (const std::string& location : words(value)) {
      file.read(location, fetch, true);
    }
  } else if (name == "build-constraint") {
    RequirementsFile constraints;
    read_limit({"constraint", value}, fetch, constraints);
    std::ranges::transform(constraints.specs, std::back_inserter(file.limits.build_constraints),
                           &SpecLine::text);
  } else if (name == "no-build-isolation") {
    // In pip's files and variables, its value is that of `build-isolation`.
    file.limits.builds_in_target = setting.was_typed() || !setting.is_on();
  } else if (name == "config-settings") {
    file.limits.config_settings = words(value, "\n");
  } else if (name == "uploaded-prior-to") {
    file.limits.uploaded_prior_to = parse_upload_limit(value);
  } else if (name == "require-hashes" && setting.is_on()) {
    file.require_hashes = true;
  } else if (name == "no-deps" && setting.is_on()) {
    file.no_dependencies = true;
  } else if (is_switch(name)) {
    read_switch(name, value, file.limits);
  } else {
    return false;
  }
  return true;
}

/// Gives the lines that it has for pip.
std::vector<LogicalLine> read_conda_file(std::string_view text, const std::string& name,
                                         RequirementsFile& file) {
  CondaFile conda = in_context(name, [&] { return CondaFile::parse(text); });
  if (!conda.python.empty()) {
    file.requires_python = conda.python;
    file.python_limited_by = name;
  }
  if (!conda.left_out.empty()) {
    file.warnings.push_back(fmt::format("{}: these are not Python projects, and are left out: {}",
                                        name, join_briefly(conda.left_out)));
  }
  const auto name_in = [](const std::string& line) {
    return Requirement::try_parse_published(line).value_or(Requirement()).name;
  };
  const Strings for_pip =
      mapped(conda.pip_lines, [&](const LogicalLine& line) { return name_in(line.text); });
  for (const auto& [spec, number] : conda.projects) {
    // conda runs pip last, which replaces what it is asked for again.
    if (!includes(for_pip, name_in(spec))) {
      file.specs.push_back(
          {.text = spec, .place = fmt::format("{}:{}", name, number), .is_condas = true});
    }
  }
  return std::move(conda.pip_lines);
}

}  // namespace

SpecLine SpecLine::editable(const std::string& text, std::string place) {
  const bool is_bare = is_project_name(cut(text, "[").first);
  return {.text = (is_bare ? "./" : "") + text, .place = std::move(place), .is_editable = true};
}

bool is_project_file(const Path& path) {
  return includes(Literals{"pyproject.toml", "setup.py", "setup.cfg"}, path.filename().string());
}

void RequirementsFile::read_group(const std::string& text, const Path& project_file) {
  const std::size_t mark = text.rfind(':');
  const Path path = mark == std::string::npos ? project_file : Path(text.substr(0, mark));
  if (!is_file(path)) {
    fail(ErrorKind::usage, "--group takes a dependency group of {}, and there is no such file",
         path.string());
  }
  for (std::string& need : Pyproject::read(path).group(text.substr(mark + 1))) {
    specs.push_back({.text = std::move(need), .place = path.string(), .project_file = path});
  }
}

Url pip_location(std::string_view text) {
  if (!Url::has_scheme(text) && consume(text, "file:")) {
    Url url = Url::from_path(percent_decode(cut(text, "#").first));
    url.fragment = cut(text, "#").second;
    return url;
  }
  return consume(text, "~/") ? Url::from_path(home_folder() / text) : Url::from_location(text);
}

void RequirementsFile::obey(const PipSettings& pip, const TextFetcher& fetch) {
  prereleases = pip.find("pre").is_on();
  hashes_are_contagious = !pip.find("no-require-hashes").is_on();
  for (const PipSetting& setting : pip.all()) {
    try {
      // The switches add up. Of any other setting, the last counts.
      if ((is_switch(setting.name) || setting == pip.find(setting.name)) &&
          read_limit(setting, fetch, *this) && !setting.was_typed()) {
        limiting_settings.push_back(setting.origin);
      }
    } catch (const Error& error) {
      throw error.within(setting.origin);
    }
  }
}

void RequirementsFile::read(const std::string& location, const TextFetcher& fetch, bool only_limits,
                            int depth) {
  const bool remote = is_remote(location);
  const bool is_url = Url::has_scheme(location) || location.starts_with("file:");
  const std::string shown = is_url ? pip_location(location).shown() : location;
  if (depth > deepest_inclusion) {
    fail(ErrorKind::usage, "{} includes itself, or files nest deeper than the limit of {}", shown,
         deepest_inclusion);
  }
  if (is_project_file(shown) && !remote && !only_limits) {
    read_text(shown);  // So that a wrong path is named.
    specs.push_back({.text = Url::from_path(normal_path(shown).parent_path()).str(),
                     .place = shown,
                     .only_dependencies = true});
    return;
  }
  if (lower(shown).ends_with(".toml")) {
    throw Error(ErrorKind::usage, fmt::format("{} is not a requirements file", shown),
                "give a pylock.toml after -r on the command line");
  }
  const std::string whole = remote ? fetch(Url::parse(location)) : read_text(shown);
  const bool is_condas = lower(shown).ends_with(".yml") || lower(shown).ends_with(".yaml");
  const std::size_t first = specs.size();
  for (const auto& [text, number] :
       is_condas ? read_conda_file(whole, shown, *this) : logical_lines(whole)) {
    const std::string place = fmt::format("{}:{}", shown, number);
    const auto included = in_context(place, [&, &line = text] {
      // Whoever serves a file must not learn this machine's variables through it.
      return read_line(RequirementsLine::parse(remote ? line : with_variables(line)),
                       remote ? location : shown, {.place = place, .only_limits = only_limits},
                       *this);
    });
    for (const auto& [option, other] : included) {
      read(other, fetch, only_limits || option == "constraint", depth + 1);
    }
  }
  // conda runs pip in the directory of its file.
  for (SpecLine& spec : std::span(specs).subspan(first)) {
    if (is_condas && !remote && spec.text.starts_with('.')) {
      spec.text = normal_path(shown).parent_path().string() + "/" + spec.text;
    }
  }
}

bool RequirementsFile::needs_hashes() const {
  return require_hashes ||
         (hashes_are_contagious && std::ranges::any_of(specs, [](const SpecLine& spec) {
            return !spec.hashes.empty() || !spec.other_hashes.empty();
          }));
}

}  // namespace tfget::inline config
