#include "schema/base/path.hpp"

#include <algorithm>

#include "schema/base/os.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline base {
namespace {

bool has_drive(std::string_view text) {
  return on_windows && text.size() >= 2 && is_alpha(text[0]) && text[1] == ':';
}

bool has_share(std::string_view text) {
  return on_windows && text.starts_with("//");
}

/// The length of "/", "C:/", "C:" or "//server/share/".
std::size_t root_size(std::string_view text) {
  if (has_share(text)) {
    const std::size_t server_end = std::min(text.find('/', 2), text.size());
    return std::min(text.find('/', server_end + 1), text.size() - 1) + 1;
  }
  const std::size_t drive = has_drive(text) ? 2 : 0;
  return drive + (text.substr(drive).starts_with('/') ? 1 : 0);
}

std::size_t name_start(std::string_view text) {
  return std::max(text.rfind('/') + 1, root_size(text));
}

std::size_t extension_start(std::string_view text) {
  const std::size_t name = name_start(text);
  const std::size_t dot = text.rfind('.');
  return dot == std::string_view::npos || dot <= name || text.substr(name) == ".." ? text.size()
                                                                                   : dot;
}

unsigned sort_key(char c) {
  if (c == '/') {
    return 0;
  }
  return 1U + static_cast<unsigned char>(on_windows && c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

std::string from_windows_spelling(std::string text) {
  std::ranges::replace(text, '\\', '/');
  if (std::string_view rest = text; consume(rest, "//?/")) {
    text = consume(rest, "UNC/") ? "//" + std::string(rest) : std::string(rest);
  }
  if (has_drive(text)) {
    text.replace(0, 1, upper(text.substr(0, 1)));
  }
  return text;
}

}  // namespace

Path::Path(std::string text)
    : m_text(on_windows ? from_windows_spelling(std::move(text)) : std::move(text)) {
  for (auto at = m_text.find("//", on_windows ? 1 : 0); at != std::string::npos;
       at = m_text.find("//", at)) {
    m_text.erase(at + 1, m_text.find_first_not_of('/', at) - at - 1);
  }
}

std::string Path::native() const {
  return on_windows ? replace_all(m_text, "/", "\\") : m_text;
}

bool Path::is_absolute() const {
  return on_windows ? has_share(m_text) || root_size(m_text) == 3 : m_text.starts_with('/');
}

Path Path::parent_path() const {
  const std::size_t name = name_start(m_text);
  return m_text.substr(0, name > root_size(m_text) ? name - 1 : name);
}

Path Path::filename() const {
  return m_text.substr(name_start(m_text));
}

Path Path::stem() const {
  return m_text.substr(name_start(m_text), extension_start(m_text) - name_start(m_text));
}

Path Path::extension() const {
  return m_text.substr(extension_start(m_text));
}

Path Path::lexically_normal() const {
  if (!m_text.starts_with('.') && !contains(m_text, "/.") && !contains(m_text, ":.")) {
    return *this;
  }
  const std::string root = m_text.substr(0, root_size(m_text));
  Strings kept;
  bool names_folder = false;
  for (std::string& segment : split(m_text.substr(root.size()), '/')) {
    names_folder = segment.empty() || segment == "." || segment == "..";
    if (segment == ".." && !kept.empty() && kept.back() != "..") {
      kept.pop_back();
    } else if (!names_folder || (segment == ".." && !root.ends_with('/'))) {
      kept.push_back(std::move(segment));
    }
  }
  if (kept.empty()) {
    return root.empty() ? "." : root;
  }
  return root + join(kept, "/") + (names_folder && kept.back() != ".." ? "/" : "");
}

Path Path::lexically_relative(const Path& base) const {
  const auto root_of = [](const std::string& text) {
    return Path(text.substr(0, root_size(text))) / "";
  };
  if (root_of(m_text) != root_of(base.m_text)) {
    return {};
  }
  const Strings own = words(m_text.substr(root_size(m_text)), "/");
  const Strings other = words(base.m_text.substr(root_size(base.m_text)), "/");
  const auto [down, up] = std::ranges::mismatch(own, other, std::equal_to<Path>());
  const auto climbs =
      (other.end() - up) - std::count(up, other.end(), ".") - 2 * std::count(up, other.end(), "..");
  if (climbs < 0) {
    return {};
  }
  Strings steps(static_cast<std::size_t>(climbs), "..");
  steps.insert(steps.end(), down, own.end());
  return steps.empty() ? "." : join(steps, "/");
}

Path& Path::operator/=(const Path& inner) {
  if (root_size(inner.m_text) > 0 || empty()) {
    return *this = inner;
  }
  m_text += m_text.ends_with('/') ? inner.m_text : "/" + inner.m_text;
  return *this;
}

std::weak_ordering Path::compare(const Path& other) const {
  return std::lexicographical_compare_three_way(
      m_text.begin(), m_text.end(), other.m_text.begin(), other.m_text.end(),
      [](char left, char right) { return sort_key(left) <=> sort_key(right); });
}

bool is_within(const Path& path, const Path& folder) {
  const std::string& inner = path.string();
  const std::string& outer = folder.string();
  return std::ranges::mismatch(outer, inner, {}, sort_key, sort_key).in1 == outer.end() &&
         (outer.empty() || inner.size() == outer.size() || outer.ends_with('/') ||
          inner[outer.size()] == '/');
}

}  // namespace tfget::inline base
