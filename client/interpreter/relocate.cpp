#include "client/interpreter/relocate.hpp"

#include <algorithm>

#include "client/env/scripts.hpp"

namespace tfget::inline interpreter {
namespace {

Placeholder placeholder_of(std::string folder, std::string_view mode) {
  return {std::move(folder),
          mode == "binary" ? Placeholder::Form::binary : Placeholder::Form::text};
}

/// The words of a line, any of which may be in quotes.
Strings fields_of(std::string_view line) {
  Strings fields;
  while (!(line = trim(line)).empty()) {
    const auto [field, rest] =
        cut(line.starts_with('"') ? line.substr(1) : line, line.starts_with('"') ? "\"" : " ");
    fields.emplace_back(field);
    line = rest;
  }
  return fields;
}

void relocate_binary(std::string& content, std::string_view from, const std::string& to) {
  if (to.size() > from.size() && contains(content, from)) {
    throw Error(ErrorKind::usage,
                fmt::format("the path {} has {} bytes, and this Python's programs have room for {}",
                            to, to.size(), from.size()),
                "use a directory with a shorter path");
  }
  for (auto start = content.find(from); start != std::string::npos;
       start = content.find(from, start)) {
    const std::size_t length = std::min(content.find('\0', start), content.size()) - start;
    std::string text = replace_all(std::string_view(content).substr(start, length), from, to);
    text.resize(length, '\0');
    content.replace(start, length, text);
    start += length;
  }
}

/// Python 2 reads its source as ASCII.
std::string with_escapes(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    escaped += byte < 0x80 ? std::string(1, c) : fmt::format("\\x{:02x}", byte);
  }
  return escaped;
}

std::string relocated_text(std::string_view content, std::string_view from, const std::string& to) {
  const auto [first_line, rest] = cut(content, "\n");
  if (std::string_view program = trim(first_line);
      consume(program, "#!") && consume(program, from) && program.starts_with("/bin/python") &&
      !contains(program, " ")) {
    return shebang_for(to + std::string(program)) + replace_all(rest, from, to);
  }
  return replace_all(content, from, to);
}

/// `from` is short, so it counts only as the whole start of a path. The compiler that made the
/// archive is seldom installed, so extensions are built with the system's own.
std::string relocated_build_record(std::string content, std::string_view from,
                                   const std::string& to) {
  for (const std::string_view before : {"'", "\"", " ", "=", "-I", "-L"}) {
    for (const std::string_view after : {"'", "\"", " ", "/"}) {
      // A zero byte holds the place, since `to` may itself start with `from`.
      content = replace_all(content, fmt::format("{}{}{}", before, from, after),
                            fmt::format("{}{}{}", before, '\0', after));
    }
  }
  for (const std::string quote : {"'", "\""}) {
    content =
        replace_all(content, fmt::format(": {}clang++", quote), fmt::format(": {}c++", quote));
    for (const std::string& after : Strings{" ", quote}) {
      content = replace_all(content, fmt::format(": {}clang{}", quote, after),
                            fmt::format(": {}cc{}", quote, after));
    }
  }
  return replace_all(content, std::string(1, '\0'), to);
}

}  // namespace

Placeholders placeholders_in_paths(const JsonView& paths) {
  Placeholders found;
  for (const JsonView& file : paths["paths"].items()) {
    if (std::string folder = file["prefix_placeholder"].str_or(); !folder.empty()) {
      found[file["_path"].str()] = placeholder_of(std::move(folder), file["file_mode"].str_or());
    }
  }
  return found;
}

Placeholders placeholders_in_list(std::string_view text) {
  Placeholders found;
  for (const std::string& line : lines(text)) {
    if (const Strings fields = fields_of(line); fields.size() == 3 && !fields[0].empty()) {
      found[fields[2]] = placeholder_of(fields[0], fields[1]);
    } else if (fields.size() == 1) {
      found[fields[0]] = {"/opt/anaconda1anaconda2anaconda3"};
    }
  }
  return found;
}

void check_interpreter_folder(std::string_view folder) {
  if (folder.find_first_of("\"'`\\$;&|<>") != std::string_view::npos ||
      printable(folder) != folder) {
    throw Error(
        ErrorKind::usage,
        fmt::format("a Python cannot be put in {}: its scripts cannot safely contain that path",
                    printable(folder)),
        "use a directory with no quote, backslash, control character or any of $ ; & | < > in "
        "its path");
  }
}

std::string relocated(std::string content, std::string_view path, const Placeholder& placeholder,
                      const std::string& folder) {
  if (placeholder.form == Placeholder::Form::binary) {
    relocate_binary(content, placeholder.folder, folder);
    return content;
  }
  const std::string spelled =
      path.starts_with("lib/python2") && path.ends_with(".py") ? with_escapes(folder) : folder;
  return placeholder.form == Placeholder::Form::text
             ? relocated_text(content, placeholder.folder, spelled)
             : relocated_build_record(std::move(content), placeholder.folder, spelled);
}

}  // namespace tfget::inline interpreter
