#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <utility>

namespace tfget::inline base {

/// A file's name as UTF-8 text, with single forward slashes on every system, as manifests and
/// journals have it. It never touches the disk.
///
/// It stands in for std::filesystem::path, whose members it follows. On Windows that joins with
/// backslashes, and MinGW's knows neither junctions nor long paths. There this one takes either
/// slash, starts with "C:/" or "//server/share/" if it is absolute, and ignores case in ASCII.
class Path {
 public:
  Path() = default;
  Path(std::string text);
  Path(std::string_view text) : Path(std::string(text)) {}
  Path(const char* text) : Path(std::string(text)) {}

  const std::string& string() const& { return m_text; }
  std::string string() && { return std::move(m_text); }
  operator std::string() const { return m_text; }
  const char* c_str() const { return m_text.c_str(); }
  /// With the system's own separator, for other programs.
  std::string native() const;

  bool empty() const { return m_text.empty(); }
  bool is_absolute() const;
  bool has_parent_path() const { return !parent_path().empty(); }

  Path parent_path() const;
  Path filename() const;
  Path stem() const;
  Path extension() const;

  Path lexically_normal() const;
  /// Empty if there is no way from `base` to here.
  Path lexically_relative(const Path& base) const;

  /// A path that has a root replaces this one.
  Path& operator/=(const Path& inner);
  Path& operator+=(std::string_view ending) { return *this = Path(m_text + std::string(ending)); }
  friend Path operator/(Path folder, const Path& inner) { return std::move(folder /= inner); }

  /// Segment by segment, so that a folder comes just before what it holds.
  std::weak_ordering compare(const Path& other) const;
  friend std::weak_ordering operator<=>(const Path& left, const Path& right) {
    return left.compare(right);
  }
  friend bool operator==(const Path& left, const Path& right) {
    return left.m_text.size() == right.m_text.size() && std::is_eq(left.compare(right));
  }

 private:
  std::string m_text;
};

/// Whether `path` is `folder` or lies under it, segment by segment. Both must be normal.
bool is_within(const Path& path, const Path& folder);

}  // namespace tfget::inline base
