#include "registry/net/netrc.hpp"

#include "schema/base/text.hpp"

namespace tfget::inline net {
namespace {

/// A word, or text in double quotes, where a backslash keeps the next character.
std::string take_netrc_token(std::string_view& text) {
  if (!consume(text, "\"")) {
    return std::string(take_while(text, [](char c) { return !is_space(c); }));
  }
  std::string token;
  while (!text.empty() && !consume(text, "\"")) {
    text.remove_prefix(text.size() > 1 && text.front() == '\\' ? 1 : 0);
    token += text.front();
    text.remove_prefix(1);
  }
  return token;
}

/// Without comments, or macros, which last until an empty line.
Strings netrc_tokens(std::string_view text) {
  Strings tokens;
  bool in_macro = false;
  for (const auto& line : lines(text)) {
    std::string_view rest = trim(line);
    in_macro = in_macro ? !rest.empty() : rest.starts_with("macdef ");
    if (in_macro || rest.starts_with('#')) {
      continue;
    }
    for (; !rest.empty(); rest = trim(rest)) {
      tokens.push_back(take_netrc_token(rest));
    }
  }
  return tokens;
}

}  // namespace

std::map<std::string, std::string> parse_netrc(std::string_view text) {
  const Strings tokens = netrc_tokens(text);
  std::map<std::string, std::map<std::string, std::string>> machines;
  std::string machine;
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    const std::string& key = tokens[i];
    if (key == "default") {
      machine.clear();
    } else if (key == "machine") {
      machine = lower(tokens[++i]);
    } else if (!machine.empty()) {
      machines[machine][key == "user" ? "login" : key] = tokens[++i];
    }
  }
  std::map<std::string, std::string> logins;
  for (auto& [host, fields] : machines) {
    logins[host] = fields["login"] + ":" + fields["password"];
  }
  return logins;
}

}  // namespace tfget::inline net
