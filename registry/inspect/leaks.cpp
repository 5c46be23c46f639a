#include "registry/inspect/leaks.hpp"

#include <algorithm>
#include <array>

#include "registry/inspect/pattern.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline inspect {
namespace {

constexpr std::array<std::string_view, 3> marks = {"home/", "Users", "\\users\\"};
constexpr std::size_t look_back = 8;
constexpr std::size_t longest_path = 120;
constexpr std::size_t longest_user = 40;
constexpr std::size_t most_users = 8;
constexpr std::size_t largest_script = limits::mib;

bool is_slash(char c) {
  return c == '/' || c == '\\';
}

bool is_name_char(char c) {
  return is_alnum(c) || c == '_' || c == '-' || c == '.' || c == '~';
}

bool is_example(std::string_view user) {
  static const Strings names = {"user",    "user1", "username", "user_name", "name",   "me",
                                "you",     "your*", "my*name",  "myuser",    "foo",    "example",
                                "someone", "xxx*",  "public",   "default",   "shared", "all users"};
  return matches_any(names, lower(user));
}

/// Where the path begins if the folder at `at` lies at a root, as it does not in a URL.
std::optional<std::size_t> root_before(std::string_view text, std::size_t at) {
  std::size_t start = at;
  while (start > 0 && at - start < 2 && is_slash(text[start - 1])) {
    --start;
  }
  if (start == at) {
    return std::nullopt;
  }
  if (start >= 2 && text[start - 1] == ':' && is_alpha(text[start - 2]) &&
      (at - start == 1 || text[start] == '\\')) {
    return start - 2;
  }
  if (start == 0 || !is_name_char(text[start - 1])) {
    return start;
  }
  // A compiler's flag, as in -I/home/a, or a Windows drive as WSL and MSYS show it.
  const bool lone_letter = start >= 2 && (text[start - 2] == '-' || text[start - 2] == '/');
  return lone_letter ? std::optional(start) : std::nullopt;
}

/// The name of the folder inside the one that begins at `at`.
std::string_view user_after(std::string_view text, std::size_t at) {
  std::string_view rest = text.substr(at, longest_path);
  take_while(rest, is_alpha);
  const bool windows = take_while(rest, is_slash).starts_with('\\');
  if (rest.empty() || !is_slash(*(rest.data() - 1))) {
    return {};
  }
  std::string_view spaced = rest;
  const auto whole = take_while(spaced, [](char c) { return is_name_char(c) || c == ' '; });
  const auto user = windows && spaced.starts_with('\\') ? whole : take_while(rest, is_name_char);
  return !user.empty() && user.size() <= longest_user && is_alnum(user.front())
             ? user
             : std::string_view();
}

/// Calls `visit` with the place of each folder of homes whose mark begins in [begin, end).
template <class Visit>
void for_each_mark(std::string_view text, std::size_t begin, std::size_t end, const Visit& visit) {
  for (const auto mark : marks) {
    const auto range = text.substr(0, end + mark.size() - 1);
    for (auto at = range.find(mark, begin); at < end; at = range.find(mark, at + 1)) {
      const std::size_t folder = is_slash(mark.front()) ? at + 1 : at;
      if (folder + 5 >= text.size() || mark != "Users" || is_slash(text[folder + 5])) {
        visit(folder);
      }
    }
  }
}

bool is_prose(std::string_view file) {
  static const Strings manuals = {"*.md", "*.rst", "*.html", "*.pyi", "readme*", "licen*"};
  static const Strings headers = {"*.h", "*.hpp", "*.inc", "*.cuh"};
  const std::string name = lower(base_name(file));
  return matches_any(manuals, name) || (matches_any(headers, name) && !contains(name, "config")) ||
         (name.ends_with(".py") && is_sample_path(file));
}

/// Leaves out comments, but for a `#!` line, and strings in triple quotes that begin a line.
std::string python_code(std::string_view text) {
  std::string code;
  for (bool first = true; !text.empty(); first = false) {
    take_while(text, is_space);
    const std::string_view quotes = text.substr(text.starts_with('r') ? 1 : 0, 3);
    if (quotes == R"(""")" || quotes == "'''") {
      text = cut(cut(text, quotes).second, quotes).second;
      continue;
    }
    const auto [line, rest] = cut(text, "\n");
    text = rest;
    if (line.starts_with('#') && !(first && line.starts_with("#!"))) {
      continue;
    }
    code.append(line).append("\n");
    // A long string that began inside the line is a value, and its end begins no docstring.
    const std::string_view after = cut(line, R"(""")").second;
    if (contains(line, R"(""")") && !contains(after, R"(""")")) {
      const auto [inside, later] = cut(text, R"(""")");
      code.append(inside).append("\n");
      text = later;
    }
  }
  return code;
}

}  // namespace

LeakScanner::LeakScanner(std::string file)
    : m_file(std::move(file)), m_prose(is_prose(m_file)), m_python(m_file.ends_with(".py")) {
  // An archive made with full paths leaks them too.
  const std::string path = "/" + m_file;
  scan(path, 0, path.size());
}

void LeakScanner::update(std::string_view bytes) {
  if (m_prose) {
    return;
  }
  m_held.append(bytes);
  m_python = m_python && m_held.size() <= largest_script;
  if (m_python) {
    return;
  }
  if (m_held.size() > m_done + look_back + 2 * longest_path) {
    const std::size_t end = m_held.size() - longest_path;
    scan(m_held, m_done, end);
    m_held.erase(0, end - look_back);
    m_done = look_back;
  }
}

std::vector<Leak> LeakScanner::finish() {
  if (m_python) {
    m_held = python_code(m_held);
  }
  scan(m_held, m_done, m_held.size());
  return mapped(m_found, [](auto& found) { return std::move(found.second); });
}

void LeakScanner::scan(std::string_view text, std::size_t begin, std::size_t end) {
  for_each_mark(text, begin, end, [&](std::size_t at) {
    const auto start = root_before(text, at);
    const std::string user(user_after(text, at));
    if (!start || user.empty() || is_example(user) ||
        (m_found.size() >= most_users && !m_found.contains(user))) {
      return;
    }
    Leak& leak = m_found[user];
    if (leak.count++ == 0) {
      const std::size_t after = text.find(user, at + 5) + user.size();
      std::string_view rest = text.substr(after, longest_path - (after - at) - 1);
      const auto more = take_while(rest, [](char c) { return is_name_char(c) || is_slash(c); });
      leak = {user, std::string(text.substr(*start, after - *start + more.size())), m_file, 1};
    }
  });
}

std::vector<Leak> merge_leaks(const std::vector<Leak>& leaks) {
  std::map<std::string, Leak> examples;
  std::map<std::string, std::uint64_t> counts;
  for (const auto& leak : leaks) {
    Leak& example = examples.try_emplace(leak.user, leak).first->second;
    if (std::tie(example.count, leak.file) < std::tie(leak.count, example.file)) {
      example = leak;
    }
    counts[leak.user] += leak.count;
  }
  std::vector<Leak> merged;
  for (auto& [user, example] : examples) {
    example.count = counts[user];
    merged.push_back(std::move(example));
  }
  std::ranges::sort(merged, [](const Leak& a, const Leak& b) {
    return std::tie(b.count, a.user) < std::tie(a.count, b.user);
  });
  merged.resize(std::min(merged.size(), most_users));
  return merged;
}

std::string without_user_names(std::string_view text) {
  std::map<std::size_t, std::size_t, std::greater<>> names;
  for_each_mark(text, 0, text.size(), [&](std::size_t at) {
    if (const auto user = user_after(text, at);
        !user.empty() && (at == 0 || is_slash(text[at - 1]))) {
      names.emplace(user.data() - text.data(), user.size());
    }
  });
  std::string plain(text);
  for (const auto& [at, size] : names) {
    plain.replace(at, size, "USER");
  }
  return plain;
}

}  // namespace tfget::inline inspect
