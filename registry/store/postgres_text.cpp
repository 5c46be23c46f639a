#include "registry/store/postgres_text.hpp"

#include <fmt/core.h>

#include "schema/base/encoding.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline store {
namespace {

constexpr char escape_mark = '\1';

/// "user:password". It ends at the last `@`, since people leave marks in a password unescaped.
std::string_view login_in(std::string_view url) {
  std::string_view rest = cut(url, "://").second;
  for (const char* field : {"?user=", "&user=", "?password=", "&password="}) {
    rest = cut(rest, field).first;
  }
  return contains(rest, "@") ? rest.substr(0, rest.rfind('@')) : std::string_view();
}

}  // namespace

std::string to_postgres_text(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const std::string_view before = bytes;
    const bool is_plain = take_code_point(bytes).value_or(0) > 1;
    const std::string_view taken = before.substr(0, before.size() - bytes.size());
    is_plain ? text.append(taken) : text.append(1, escape_mark).append(to_hex(taken));
  }
  return text;
}

std::string from_postgres_text(std::string_view text) {
  std::string bytes;
  for (auto mark = text.find(escape_mark); mark != std::string_view::npos;
       mark = text.find(escape_mark)) {
    bytes.append(text.substr(0, mark)).append(from_hex(text.substr(mark + 1, 2)).value_or(""));
    text.remove_prefix(std::min(mark + 3, text.size()));
  }
  return bytes.append(text);
}

std::string with_numbered_parameters(std::string_view sql) {
  std::string numbered;
  int count = 0;
  for (const char c : sql) {
    c == '?' ? numbered.append(fmt::format("${}", ++count)) : numbered.append(1, c);
  }
  return numbered;
}

bool is_postgres_url(std::string_view text) {
  return text.starts_with("postgresql://") || text.starts_with("postgres://");
}

std::string shown_postgres_url(std::string_view url) {
  const auto [scheme, rest] = cut(url, "://");
  const std::string_view login = login_in(url);
  return fmt::format("{}://{}{}", scheme, cut(login, ":").first,
                     cut(cut(rest.substr(login.size()), "?").first, "&").first);
}

std::string libpq_message(std::string_view message, std::string_view url) {
  std::string line = join(words(message), " ");
  // It quotes what it cannot read, which may be the whole address or a piece of the password.
  const std::string_view field = cut(cut(url, "password=").second, "&").first;
  for (const std::string_view password : {cut(login_in(url), ":").second, field}) {
    for (const auto& piece : words(password, "@/?:&=, ")) {
      for (const char* before : {"\"", ":", "@", "/", "?", "=", "&"}) {
        for (const char* after : {"\"", ":", "@", "/", "?", "=", "&"}) {
          line = replace_all(line, fmt::format("{}{}{}", before, piece, after),
                             fmt::format("{}***{}", before, after));
        }
      }
    }
  }
  return line;
}

}  // namespace tfget::inline store
