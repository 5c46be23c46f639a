#include "registry/server/web/html.hpp"

#include "schema/base/text.hpp"

namespace tfget::inline server {

Html::Html(std::string_view text) {
  while (!text.empty()) {
    m_markup += replace_all(escape_html(printable(take_until(text, "\n\r\t"))), "'", "&#39;");
    m_markup += take_while(text, [](char c) { return c == '\n' || c == '\r' || c == '\t'; });
  }
}

}  // namespace tfget::inline server
