#include "client/config/requirements_syntax.hpp"

#include <algorithm>
#include <array>

#include "schema/base/error.hpp"
#include "schema/base/system.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline config {
namespace {

struct OptionSyntax {
  std::string_view name;
  bool takes_value = true;
  char letter = 0;
};

constexpr auto file_options = std::to_array<OptionSyntax>({{"all-releases"},
                                                           {"config-settings", true, 'C'},
                                                           {"constraint", true, 'c'},
                                                           {"editable", true, 'e'},
                                                           {"extra-index-url"},
                                                           {"find-links", true, 'f'},
                                                           {"global-option"},
                                                           {"hash"},
                                                           {"index-url", true, 'i'},
                                                           {"install-option"},
                                                           {"no-binary"},
                                                           {"no-index", false},
                                                           {"no-require-hashes", false},
                                                           {"only-binary"},
                                                           {"only-final"},
                                                           {"pre", false},
                                                           {"prefer-binary", false},
                                                           {"pypi-url"},
                                                           {"require-hashes", false},
                                                           {"requirement", true, 'r'},
                                                           {"trusted-host"},
                                                           {"use-feature"}});

/// As in pip, a long option may be cut short for as long as only one starts so.
const OptionSyntax& option_called(std::string_view written) {
  std::string_view name = written;
  const bool is_long = consume(name, "--");
  std::vector<const OptionSyntax*> matches;
  for (const OptionSyntax& option : file_options) {
    if (is_long ? option.name == name : option.letter == written.back()) {
      return option;
    }
    if (is_long && option.name.starts_with(name)) {
      matches.push_back(&option);
    }
  }
  if (matches.size() != 1) {
    fail(ErrorKind::usage, "the option {} is {}", quoted_input(written),
         matches.empty() ? "not supported" : "ambiguous: several options start that way");
  }
  return *matches.front();
}

/// As a shell would split it, but a backslash in a path from Windows is kept.
Strings shell_words(std::string_view text) {
  Strings found;
  while (!(text = trim(text)).empty()) {
    std::string& word = found.emplace_back();
    char quote = 0;
    for (; !text.empty() && (quote != 0 || !is_space(text.front())); text.remove_prefix(1)) {
      const char c = text.front();
      if (quote == 0 && text.starts_with("\\ ")) {
        text.remove_prefix(1);
        word += ' ';
      } else if (quote != 0 ? c == quote
                            : (c == '"' || c == '\'') && contains(text.substr(1), {&c, 1})) {
        quote = quote != 0 ? '\0' : c;
      } else {
        word += c;
      }
    }
  }
  return found;
}

std::string_view without_comment(std::string_view line) {
  for (auto at = line.find('#'); at != std::string_view::npos; at = line.find('#', at + 1)) {
    if (at == 0 || is_space(line[at - 1])) {
      return trim(line.substr(0, at));
    }
  }
  return trim(line);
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
    throw Error(ErrorKind::usage,
                fmt::format("{} looks like a line of conda's environment.yml", quoted_input(line)),
                "such a file is read if its name ends with .yml or .yaml");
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

}  // namespace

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

std::vector<LogicalLine> logical_lines(std::string_view text) {
  std::vector<LogicalLine> found;
  bool continued = false;
  std::size_t number = 0;
  for (const auto& raw : lines(text)) {
    std::string_view line = without_comment(raw);
    ++number;
    if (!continued) {
      found.push_back({"", number});
    }
    continued = line.ends_with('\\');
    line.remove_suffix(continued ? 1 : 0);
    // As in pip, the break itself is no space: a long address may be continued in mid-word.
    found.back().text.append(raw.empty() || !is_space(raw.front()) ? "" : " ").append(line);
  }
  return found;
}

RequirementsLine RequirementsLine::parse(std::string_view line) {
  const std::string spaced = " " + replace_all(line, "\t", " ");
  const std::string_view spec = cut(spaced, " -").first;
  RequirementsLine parsed{std::string(trim(spec))};
  refuse_other_listing(parsed.spec);
  const Strings parts = shell_words(std::string_view(spaced).substr(spec.size()));
  for (auto part = parts.begin(); part != parts.end(); ++part) {
    if (!part->starts_with('-') || part->size() < 2) {
      parsed.stray.push_back(*part);
      continue;
    }
    const std::size_t end = part->starts_with("--") ? std::min(part->find('='), part->size()) : 2;
    const OptionSyntax& option = option_called(part->substr(0, end));
    std::string value = part->substr(end + (part->find('=') == end ? 1 : 0));
    if (option.takes_value && end == part->size()) {
      if (++part == parts.end()) {
        fail(ErrorKind::usage, "--{} needs a value", option.name);
      }
      value = *part;
    }
    parsed.options.push_back(
        {option.name == "pypi-url" ? "index-url" : std::string(option.name), std::move(value)});
  }
  return parsed;
}

}  // namespace tfget::inline config
