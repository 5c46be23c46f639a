#include "client/config/conda_file.hpp"

#include "embedded/conda_names_json.hpp"
#include "schema/base/json.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"
#include "schema/model/numeric_version.hpp"
#include "schema/model/specifier.hpp"

namespace tfget::inline config {
namespace {

JsonView conda_names() {
  static const Json names = Json::parse(embedded::conda_names_json, "conda_names.json");
  return names.view();
}

struct MatchSpec {
  std::string name;
  std::string version;
  std::string build;
};

/// [CHANNEL::]NAME[ |=]VERSION[ |=]BUILD, where a lone `=` takes in all releases that start so.
MatchSpec parse_match_spec(std::string_view text) {
  text = contains(text, "::") ? cut(text, "::").second : text;
  MatchSpec spec{lower(take_until(text, " =<>!~["))};
  std::string rest;
  for (const std::string& word : words(cut(text, "[").first)) {
    const bool joins = rest.empty() || contains("<>=!~,|", rest.substr(rest.size() - 1)) ||
                       contains("<>!,|", word.substr(0, 1));
    rest += (joins ? "" : "=") + word;
  }
  const std::size_t mark = rest.rfind('=');
  if (mark != std::string::npos && mark > 0 && !contains("<>=!~,", rest.substr(mark - 1, 1))) {
    spec.build = rest.substr(mark + 1);
    rest.resize(mark);
  }
  spec.version = std::move(rest);
  for (std::string_view keys = cut(cut(text, "[").second, "]").first; contains(keys, "=");) {
    const std::string key = join(words(take_until(keys, "="), ", "), "");
    keys = trim(keys.substr(1));
    const bool is_quoted = consume(keys, "\"") || consume(keys, "'");
    const std::string value = join(words(take_until(keys, is_quoted ? "\"'" : ", ")), "");
    keys.remove_prefix(std::min<std::size_t>(keys.size(), 1));
    spec.version = key == "version" ? value : spec.version;
    spec.build = key == "build" ? value : spec.build;
  }
  return spec;
}

std::string as_specifiers(const MatchSpec& spec) {
  Strings clauses;
  for (const std::string& written : words(spec.version, ",")) {
    std::string_view version = written;
    const std::string sign(take_while(version, [](char c) { return contains("<>=!~", {&c, 1}); }));
    const bool is_open = consume_end(version, "*");
    consume_end(version, ".");
    const bool is_equality = sign.empty() || sign == "=" || sign == "==";
    if (!version.empty()) {
      clauses.push_back(fmt::format(
          "{}{}{}", is_equality ? "==" : sign, version,
          (is_equality || sign == "!=") && (is_open || (sign == "=" && spec.build.empty())) ? ".*"
                                                                                            : ""));
    }
  }
  std::string text = join(clauses, ",");
  if (!Specifiers::try_parse(text)) {
    fail(ErrorKind::usage, "the version range {} of {} cannot be written as a pip requirement",
         quoted_input(spec.version), spec.name);
  }
  return text;
}

bool may_be_python(const MatchSpec& spec) {
  const JsonView names = conda_names();
  if (includes(names["not_python"].strings(), spec.name) || !is_project_name(spec.name)) {
    return false;
  }
  // An export gives each package's build, and that of a Python project says so.
  if (!spec.build.empty() && !contains(spec.build, "*")) {
    return contains(spec.build, "py");
  }
  return includes(names["python_all_the_same"].strings(), spec.name) ||
         std::ranges::none_of(
             names["not_python_prefixes"].strings(),
             [&](const std::string& start) { return spec.name.starts_with(start); });
}

/// The marker for a comment that is one of conda-lock's selectors of a system, such as `[not win]`.
std::string selector_marker(std::string_view comment) {
  static const std::map<std::string_view, std::string_view> markers{
      {"[win]", "sys_platform == 'win32'"},   {"[not win]", "sys_platform != 'win32'"},
      {"[osx]", "sys_platform == 'darwin'"},  {"[not osx]", "sys_platform != 'darwin'"},
      {"[linux]", "sys_platform == 'linux'"}, {"[not linux]", "sys_platform != 'linux'"},
      {"[unix]", "sys_platform != 'win32'"},  {"[not unix]", "sys_platform == 'win32'"}};
  const auto marker = markers.find(trim(comment));
  return marker == markers.end() ? "" : fmt::format(" ; {}", marker->second);
}

void add_conda_package(const LogicalLine& line, const std::string& marker, CondaFile& file) {
  MatchSpec spec = parse_match_spec(line.text);
  if (spec.name == "python") {
    // Any patch of the series will do, since few can be had.
    const auto version = NumericVersion::leading(replace_all(spec.version, "=", ""));
    const bool is_one_series =
        version && version->size() > 1 && !contains_any(spec.version, {",", "|"});
    file.python = is_one_series ? "==" + version->major_minor().str() + ".*" : as_specifiers(spec);
  } else if (spec.name == "pip" || spec.name == "python_abi" ||
             includes(conda_names()["for_the_gpu"].strings(), spec.name)) {
    return;
  } else if (may_be_python(spec)) {
    const std::string name = normal_name(spec.name);
    const std::string project = conda_names()["renamed"][name].str_or(name);
    // Its wheels have a fourth number that conda's lack.
    if (project.starts_with("opencv") && !spec.build.empty()) {
      spec = {spec.name, spec.version + "*"};
    }
    file.projects.push_back({project + as_specifiers(spec) + marker, line.number});
  } else {
    file.left_out.push_back(spec.name);
  }
}

std::string unquoted(std::string_view text) {
  const bool is_quoted =
      text.size() > 1 && contains("\"'", text.substr(0, 1)) && text.back() == text.front();
  return std::string(is_quoted ? text.substr(1, text.size() - 2) : text);
}

}  // namespace

CondaFile CondaFile::parse(std::string_view text) {
  CondaFile file;
  bool has_dependencies = false;
  bool is_in_dependencies = false;
  std::size_t pip_indent = SIZE_MAX;
  std::size_t number = 0;
  for (const std::string& whole : lines(text)) {
    ++number;
    const std::string_view line = trim(cut(whole, " #").first);
    if (line.empty() || line.starts_with('#') || line == "---") {
      continue;
    }
    const std::size_t indent = whole.find_first_not_of(" \t");
    if (indent == 0 && !line.starts_with('-')) {
      is_in_dependencies = trim(cut(line, ":").first) == "dependencies";
      has_dependencies = has_dependencies || is_in_dependencies;
      if (!is_in_dependencies || trim(cut(line, ":").second).empty()) {
        continue;
      }
    }
    if (!is_in_dependencies) {
      continue;
    }
    const LogicalLine item{unquoted(trim(line.substr(1))), number};
    if (!line.starts_with('-') || item.text.starts_with('{') || item.text.starts_with("pip: ")) {
      throw Error(ErrorKind::usage, fmt::format("line {} is not one item of a list", number),
                  "write each dependency on a line of its own, after a dash");
    }
    if (indent > pip_indent) {
      file.pip_lines.push_back(item);
    } else if (replace_all(item.text, " ", "") == "pip:") {
      pip_indent = indent;
    } else {
      pip_indent = SIZE_MAX;
      in_context(fmt::format("line {}", number),
                 [&] { add_conda_package(item, selector_marker(cut(whole, " #").second), file); });
    }
  }
  if (!has_dependencies) {
    fail(ErrorKind::usage,
         "it has no `dependencies` list, which a conda environment.yml must have");
  }
  return file;
}

}  // namespace tfget::inline config
