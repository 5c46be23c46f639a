#pragma once

#include <fmt/core.h>

#include <concepts>
#include <string>
#include <string_view>
#include <type_traits>

namespace tfget::inline server {

class Html;

/// Whatever an argument of `html` is, it reaches the template as markup.
template <class Argument>
using AsMarkup = std::conditional_t<true, std::string, Argument>;

/// Fills the `{}` of a template, which must be a literal. Attribute values go in double quotes.
template <class... Arguments>
Html html(fmt::format_string<AsMarkup<Arguments>...> markup, const Arguments&... arguments);

/// A piece of a page. Every string that becomes one is escaped, so markup can come only from the
/// literal given to `html`.
class Html {
 public:
  Html() = default;
  /// Control characters other than line breaks and tabs become visible escapes.
  Html(std::string_view text);
  Html(const std::string& text) : Html(std::string_view(text)) {}
  Html(const char* text) : Html(std::string_view(text)) {}
  template <std::integral Number>
  Html(Number number) : m_markup(std::to_string(number)) {}

  /// `convert(value)` for each value, with `separator` between.
  template <class Range, class Convert>
  static Html each(const Range& values, Convert convert, const Html& separator = {}) {
    Html all;
    for (const auto& value : values) {
      if (!all.empty()) {
        all += separator;
      }
      all += convert(value);
    }
    return all;
  }

  Html& operator+=(const Html& more) {
    m_markup += more.m_markup;
    return *this;
  }
  bool empty() const { return m_markup.empty(); }
  const std::string& markup() const { return m_markup; }

 private:
  template <class... Arguments>
  friend Html html(fmt::format_string<AsMarkup<Arguments>...> markup,
                   const Arguments&... arguments);

  std::string m_markup;
};

template <class... Arguments>
Html html(fmt::format_string<AsMarkup<Arguments>...> markup, const Arguments&... arguments) {
  Html filled;
  filled.m_markup = fmt::format(markup, Html(arguments).m_markup...);
  return filled;
}

}  // namespace tfget::inline server
