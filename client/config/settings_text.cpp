#include "client/config/settings_text.hpp"

#include <algorithm>
#include <map>
#include <sstream>

#include "client/config/toml.hpp"
#include "schema/base/encoding.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline config {
namespace {

/// Lines from `first` up to `end`, counted from zero.
struct LineSpan {
  std::size_t first = 0;
  std::size_t end = 0;
};

LineSpan span_of(const toml::node& value) {
  return {value.source().begin.line - 1, value.source().end.line};
}

std::string value_text(const toml::node& value) {
  std::ostringstream text;
  text << toml::toml_formatter(value, toml::format_flags::allow_literal_strings |
                                          toml::format_flags::allow_unicode_strings |
                                          toml::format_flags::indentation);
  return text.str();
}

/// Edits leave every line at its number, so that one may stand for none or for several.
class LineEditor {
 public:
  explicit LineEditor(std::string_view text) : m_newline(contains(text, "\r\n") ? "\r\n" : "\n") {
    const std::vector<std::string_view> comments = toml_comments(text);
    auto comment = comments.begin();
    while (!text.empty()) {
      const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
      text.remove_prefix(line.size());
      const bool has_comment = comment != comments.end() && comment->data() < text.data();
      m_comments.emplace_back(has_comment ? *comment++ : "");
      m_lines.push_back(std::string(line) + (line.ends_with('\n') ? "" : m_newline));
    }
  }

  std::string text() const { return join(m_lines, ""); }

  void keep_only_comments(LineSpan span) {
    for (std::size_t at = span.first; at < span.end; ++at) {
      m_lines[at] = m_comments[at].empty() ? "" : m_comments[at] + m_newline;
    }
  }

  /// A comment beside an item of a list stays beside it.
  void set(LineSpan span, std::string_view key, const toml::node& value) {
    std::string lines = statement(key, value);
    if (span.end - span.first == 1 && !m_comments[span.first].empty()) {
      lines.insert(lines.size() - m_newline.size(),
                   "  " + std::exchange(m_comments[span.first], {}));
    } else if (const toml::array* list = value.as_array(); list && span.end - span.first > 1) {
      lines = std::string(key) + " = [" + m_newline;
      for (const toml::node& item : *list) {
        lines += "  " + value_text(item) + "," + take_comment_on(span, item) + m_newline;
      }
      lines += "]" + m_newline;
    }
    keep_only_comments(span);
    m_lines[span.end - 1] += lines;
  }

  void add_after(std::size_t line, std::string_view key, const toml::node& value) {
    m_lines[line] += statement(key, value);
  }

  void add_section(const std::string& name, const toml::table& section) {
    std::string lines = m_newline + "[[" + name + "]]" + m_newline;
    for (const auto& [key, value] : section) {
      lines += statement(key.str(), value);
    }
    m_lines.push_back(std::move(lines));
  }

 private:
  std::string statement(std::string_view key, const toml::node& value) const {
    return std::string(key) + " = " + replace_all(value_text(value), "\n", m_newline) + m_newline;
  }

  std::string take_comment_on(LineSpan span, const toml::node& item) {
    const std::string text = item.value_or("");
    const std::string_view digits = std::string_view(text).substr(text.find(':') + 1);
    for (std::size_t at = span.first; at < span.end; ++at) {
      if (!m_comments[at].empty() && contains(cut(m_lines[at], "#").first, digits)) {
        return "  " + std::exchange(m_comments[at], {});
      }
    }
    return {};
  }

  std::string m_newline;
  Strings m_lines;
  Strings m_comments;
};

/// From its header to the end of its last value.
LineSpan section_span(const toml::node& node) {
  LineSpan span = span_of(node);
  if (const toml::table* table = node.as_table()) {
    for (const auto& [key, value] : *table) {
      span.end = std::max(span.end, section_span(value).end);
    }
  }
  return span;
}

void change_section(LineEditor& editor, const toml::table& written, const toml::table& before,
                    const toml::table& after) {
  std::size_t last_line = span_of(written).first;
  for (const auto& [key, value] : before) {
    const LineSpan span = span_of(written.at(key));
    last_line = std::max(last_line, span.end - 1);
    if (!after.contains(key)) {
      editor.keep_only_comments(span);
    }
  }
  std::vector<std::string_view> added;
  for (const auto& [key, value] : after) {
    if (!written.contains(key)) {
      added.push_back(key.str());
    } else if (before[key] != after[key]) {
      editor.set(span_of(written.at(key)), key.str(), value);
    }
  }
  for (const std::string_view key : added) {
    editor.add_after(last_line, key, after.at(key));
  }
}

}  // namespace

std::string with_sections_changed(std::string_view text, const SectionChange& change) {
  if (change.before == change.after) {
    return std::string(text);
  }
  const toml::table document = toml::parse(with_valid_utf8(text));
  const toml::array* written = document[change.name].as_array();
  LineEditor editor(text);
  auto next = change.after.begin();
  if (written != nullptr && (written->empty() || written->front().as_table()->is_inline())) {
    // No section can be added to a list that is written as a value.
    editor.keep_only_comments(span_of(*written));
    written = nullptr;
  }
  for (std::size_t at = 0; written != nullptr && at < written->size(); ++at) {
    const toml::table& section = *(*written)[at].as_table();
    if (next != change.after.end() && (*next)[change.id] == change.before[at][change.id]) {
      change_section(editor, section, change.before[at], *next++);
    } else {
      editor.keep_only_comments(section_span(section));
    }
  }
  for (; next != change.after.end(); ++next) {
    editor.add_section(change.name, *next);
  }
  return editor.text();
}

}  // namespace tfget::inline config
