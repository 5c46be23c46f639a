#include "client/cli/colour.hpp"

#include <fmt/format.h>

#include <map>

#include "schema/base/system.hpp"

namespace tfget::inline cli {
namespace {

bool takes_colour(Stream stream) {
  return environment_value("NO_COLOR").empty() && terminal_width(stream);
}

}  // namespace

std::string line_for(Stream stream, std::string_view line) {
  constexpr std::string_view red = "1;31", green = "1;32", yellow = "1;33", cyan = "36", bold = "1";
  static const std::map<std::string_view, std::string_view> styles = {
      {"error:", red},        {"fails", red},        {"fails:", red},        {"warning:", yellow},
      {"degraded", yellow},   {"degraded:", yellow}, {"hint:", cyan},        {"installed", green},
      {"works", green},       {"works:", green},     {"published", green},   {"Usage:", bold},
      {"Positionals:", bold}, {"Options:", bold},    {"Subcommands:", bold}, {"Examples:", bold}};
  const std::string text = printable(line);
  const std::string_view word = cut(text, " ").first;
  const auto style = styles.find(word);
  return style == styles.end() || !takes_colour(stream)
             ? text + "\n"
             : fmt::format("\x1b[{}m{}\x1b[0m{}\n", style->second, word, text.substr(word.size()));
}

}  // namespace tfget::inline cli
