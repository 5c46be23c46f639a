#include "client/resolve/requirements_file.hpp"

#include <algorithm>

#include "registry/source/url.hpp"
#include "schema/base/files.hpp"
#include "schema/base/system.hpp"
#include "schema/model/name.hpp"

namespace tfget {
namespace {

constexpr int deepest_inclusion = 16;

std::string_view without_comment(std::string_view line) {
  for (auto at = line.find('#'); at != std::string_view::npos; at = line.find('#', at + 1)) {
    if (at == 0 || is_space(line[at - 1])) {
      return trim(line.substr(0, at));
    }
  }
  return trim(line);
}

/// pip's ${NAME}, which keeps passwords out of the file.
std::string with_variables(std::string_view line) {
  std::string text;
  while (contains(cut(line, "${").second, "}")) {
    const auto [before, opened] = cut(line, "${");
    const auto [name, rest] = cut(opened, "}");
    text.append(before).append(
        environment_variable(std::string(name)).value_or(fmt::format("${{{}}}", name)));
    line = rest;
  }
  return text.append(line);
}

/// Each line with its continuations, and its number.
std::vector<std::pair<std::string, std::size_t>> logical_lines(std::string_view text) {
  std::vector<std::pair<std::string, std::size_t>> found;
  bool continued = false;
  std::size_t number = 0;
  for (const auto& raw : lines(text)) {
    std::string_view line = without_comment(raw);
    ++number;
    if (!continued) {
      found.emplace_back("", number);
    }
    continued = line.ends_with('\\');
    line.remove_suffix(continued ? 1 : 0);
    // As in pip, the break itself is no space: a long address may be continued in mid-word.
    found.back().first += (raw.empty() || !is_space(raw.front()) ? "" : " ") + with_variables(line);
  }
  return found;
}

/// A line may hold several options, each starting at a dash that follows a space outside quotes.
Strings options_on(std::string_view line) {
  Strings options(1);
  char quote = 0;
  char previous = 0;
  for (const char c : line) {
    if (quote == 0 && c == '-' && is_space(previous)) {
      options.emplace_back();
    } else if (quote != 0 ? c == quote
                          : (c == '"' || c == '\'') && (is_space(previous) || previous == '=')) {
      quote = quote != 0 ? '\0' : c;
    }
    options.back() += c;
    previous = c;
  }
  return options;
}

/// "-r FILE", "-rFILE", "--requirement FILE" or "--requirement=FILE".
std::pair<std::string, std::string> split_option(std::string_view line) {
  const std::size_t end = line.starts_with("--") ? std::min(line.find_first_of(" \t="), line.size())
                                                 : std::min<std::size_t>(2, line.size());
  std::string_view value = trim(line.substr(end));
  consume(value, "=");
  if (value.size() >= 2 && (value.front() == '"' || value.front() == '\'') &&
      value.back() == value.front()) {
    value = value.substr(1, value.size() - 2);
  }
  return {std::string(line.substr(0, end)), std::string(value)};
}

/// Other tools' listings are often saved as requirements. An error that names the tool says more
/// than one about syntax.
void refuse_other_listing(std::string_view line) {
  const Strings columns = words(line);
  const Strings fields = split(line, '=');
  const auto is_pair = [](const Strings& parts) {
    return parts.size() >= 2 &&
           is_project_name(parts[0].substr(parts[0].starts_with('_') ? 1 : 0)) &&
           !parts[1].empty() && is_digit(parts[1].front());
  };
  std::string_view maker;
  if (line == "@EXPLICIT" || (fields.size() == 3 && is_pair(fields))) {
    maker = "`conda list`, whose packages are conda's";
  } else if (line == "channels:" || line == "dependencies:" || line.starts_with("name: ")) {
    maker = "conda's environment.yml";
  } else if (is_pair(columns) ||
             (columns.size() >= 2 && columns[0] == "Package" && columns[1] == "Version")) {
    maker = "the table that `pip list` or `conda list` prints";
  } else {
    return;
  }
  throw Error(
      ErrorKind::usage,
      fmt::format("{} is not a requirement: it looks like a line of {}", quoted_input(line), maker),
      "write NAME==VERSION; in that environment, `pip list --format=freeze` prints such lines");
}

void refuse_source_tree(std::string_view spec) {
  const auto [name, named] = cut(spec, "@");
  const Strings parts = words(Url::has_scheme(spec) || named.empty() ? spec : named);
  const std::string place = parts.empty() ? "" : parts.front();
  if (Url::has_scheme(place) && contains(cut(place, "://").first, "+")) {
    throw Error(ErrorKind::usage,
                fmt::format("it names a {} checkout, and tfget does not build from version control",
                            cut(place, "+").first),
                "make a wheel of it with `pip wheel --no-deps`, and name that");
  }
  if (place.starts_with("file://") && !named.empty() && !contains(place, ".whl") &&
      !stamp_of(Url::parse(place).file_path())) {
    throw Error(ErrorKind::usage,
                fmt::format("{} names a folder that is not here and no version, as `pip freeze` "
                            "does for what conda installed",
                            trim(name)),
                "in that environment, `pip list --format=freeze` prints the versions");
  }
}

SpecLine read_spec(std::string_view line) {
  const std::string spaced = replace_all(line, "\t", " ");
  const auto [text, options] = cut(spaced, " --");
  SpecLine spec{std::string(trim(text))};
  refuse_other_listing(spec.text);
  refuse_source_tree(spec.text);
  const Strings parts = options.empty() ? Strings() : words("--" + std::string(options), " =");
  for (std::size_t i = 0; i < parts.size(); i += 2) {
    if (parts[i] != "--hash" || i + 1 == parts.size()) {
      fail(ErrorKind::usage, "only `--hash=sha256:DIGEST` may follow a requirement, not {}",
           quoted_input(parts[i]));
    }
    if (const auto [algorithm, hex] = cut(parts[i + 1], ":");
        algorithm == "sha384" || algorithm == "sha512") {
      spec.other_hashes.insert(Hash::named(algorithm, hex).value());
    } else {
      spec.hashes.insert(Digest::parse(parts[i + 1]));
    }
  }
  if (!spec.hashes.empty()) {
    spec.other_hashes.clear();
  }
  std::ranges::for_each(spec.other_hashes, &Hash::expect_well_formed);
  return spec;
}

/// A path as a file in `folder` names it, on any system.
Path path_from(const Path& folder, const std::string& text) {
  return stamp_of(folder / text) ? folder / text : folder / replace_all(text, "\\", "/");
}

void add_formats(const std::string& value, std::set<std::string>& into,
                 std::set<std::string>& opposite) {
  for (const auto& name : words(value, ", ")) {
    if (name == ":none:") {
      into.clear();
    } else if (name == ":all:") {
      opposite.clear();
      into = {name};
    } else {
      opposite.erase(parse_project_name(name));
      into.insert(normal_name(name));
    }
  }
}

void read_setting(const std::string& option, const std::string& value, const Path& folder,
                  const std::string& place, RequirementsFile& file) {
  if (option == "-i" || option == "--index-url") {
    file.index_url = value;
  } else if (option == "--extra-index-url") {
    file.extra_index_urls.push_back(value);
  } else if (option == "-f" || option == "--find-links") {
    const bool is_beside = !Url::has_scheme(value) && stamp_of(path_from(folder, value));
    file.find_links.push_back(is_beside ? path_from(folder, value).string() : value);
  } else if (option == "--no-index") {
    file.no_index = true;
  } else if (option == "--pre") {
    file.prereleases = true;
  } else if (option == "--require-hashes") {
    file.require_hashes = true;
  } else if (option == "--only-binary") {
    add_formats(value, file.only_binary, file.no_binary);
  } else if (option == "--no-binary") {
    add_formats(value, file.no_binary, file.only_binary);
  } else if (option == "--trusted-host") {
    file.warnings.push_back(
        place +
        ": --trusted-host is ignored here; give it on the command line or in pip's settings");
  } else if (option != "--prefer-binary" && option != "--use-feature") {
    throw Error(ErrorKind::usage,
                fmt::format("the option {} is not supported", quoted_input(option)),
                option == "-e" || option == "--editable"
                    ? "install editable projects with the environment's pip"
                    : "");
  }
}

}  // namespace

void RequirementsFile::read(const Path& path, bool only_limits, int depth) {
  if (depth > deepest_inclusion) {
    fail(ErrorKind::usage, "{} includes itself, or files nest deeper than the limit of {}",
         path.string(), deepest_inclusion);
  }
  if (lower(path.extension().string()) == ".toml") {
    throw Error(ErrorKind::usage, fmt::format("{} is not a requirements file", path.string()),
                "a pylock.toml goes directly after -r");
  }
  for (const auto& [text, number] : logical_lines(read_text(path))) {
    const std::string_view line = trim(text);
    const std::string place = fmt::format("{}:{}", path.string(), number);
    std::vector<std::pair<Path, bool>> included;
    try {
      if (line == "pkg-resources==0.0.0" || line == "pkg_resources==0.0.0") {
        warnings.push_back(fmt::format(
            "{}: {} is left out: old Debian and Ubuntu environments list it, but it is no project",
            place, line));
      } else if (!line.empty() && !line.starts_with('-')) {
        specs.push_back(read_spec(line));
        require_hashes =
            require_hashes || !specs.back().hashes.empty() || !specs.back().other_hashes.empty();
        specs.back().place = place;
        specs.back().only_limits = only_limits;
      }
      for (const auto& written : line.starts_with('-') ? options_on(line) : Strings()) {
        const auto [option, value] = split_option(written);
        if (option != "-r" && option != "--requirement" && option != "-c" &&
            option != "--constraint") {
          read_setting(option, value, path.parent_path(), place, *this);
        } else if (Url::has_scheme(value)) {
          fail(ErrorKind::usage, "{} takes a path; save that file beside this one", option);
        } else {
          included.emplace_back(path_from(path.parent_path(), value), contains(option, "c"));
        }
      }
    } catch (const Error& error) {
      throw error.within(place);
    }
    for (const auto& [other, limits] : included) {
      read(other, only_limits || limits, depth + 1);
    }
  }
}

}  // namespace tfget
