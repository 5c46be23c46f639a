#include "schema/base/secret.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "schema/base/digest.hpp"
#include "schema/base/error.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline base {
namespace {

constexpr std::string_view secret_prefix = "tfget_";
constexpr std::size_t secret_digits = 40;
/// Fewer digits than this give nothing away, and may be part of a name.
constexpr std::size_t telling_digits = 12;
constexpr std::string_view asterisks = "*****";

constexpr auto secret_variables = std::to_array<std::string_view>(
    {"TFGET_TOKEN", "TFGET_ID_TOKEN", "TFGET_OIDC_SECRET", "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
     "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "PGPASSWORD"});

std::string without_tokens(std::string_view text, std::size_t least_digits) {
  std::string clean;
  for (auto at = text.find(secret_prefix); at != std::string_view::npos;
       at = text.find(secret_prefix)) {
    clean += text.substr(0, at);
    text.remove_prefix(at + secret_prefix.size());
    const auto digits =
        take_while(text, [](char c) { return is_digit(c) || (c >= 'a' && c <= 'f'); });
    digits.size() >= least_digits ? clean.append("TOKEN")
                                  : clean.append(secret_prefix).append(digits);
  }
  return clean.append(text);
}

/// A message may have cut the address short within its password, before the `@`.
std::string host_alone(std::string_view authority) {
  if (const auto at = authority.rfind('@'); at != std::string_view::npos) {
    return std::string(authority.substr(at + 1));
  }
  const auto [user, password] = cut(authority, ":");
  return contains(password, "...") && !user.starts_with('[')
             ? fmt::format("{}:{}{}", user, asterisks, password.substr(password.rfind("...")))
             : std::string(authority);
}

bool is_signing(std::string_view query) {
  return std::ranges::any_of(split(lower(query), '&'), [](const std::string& field) {
    return contains_any(cut(field, "=").first,
                        {"sig", "token", "key", "pass", "secret", "auth", "cred"});
  });
}

/// Takes what follows a "://" from `text`, which may be a message or JSON.
std::string take_address(std::string_view& text) {
  std::string clean = host_alone(take_until(text, "/?#\" \t\r\n"));
  std::string path(take_until(text, "?#\"'`<>\\, \t\r\n"));
  if (const std::string_view token = token_in_path(path); !token.empty()) {
    path.replace(static_cast<std::size_t>(token.data() - path.data()), token.size(),
                 fmt::format("/t/{}", asterisks));
  }
  const std::string_view query = text.starts_with('?') ? take_until(text, "#\"'`<>\\ \t\r\n") : "";
  return clean + path + (is_signing(query) ? fmt::format("?{}", asterisks) : std::string(query));
}

std::string without_logins(std::string_view text) {
  std::string clean;
  for (auto at = text.find("://"); at != std::string_view::npos; at = text.find("://")) {
    const bool is_file = text.substr(0, at).ends_with("file");
    clean += text.substr(0, at + 3);
    text.remove_prefix(at + 3);
    clean += is_file ? "" : take_address(text);
  }
  return clean.append(text);
}

std::string as_name(std::string_view text) {
  std::string name = lower(text);
  std::ranges::replace_if(name, std::not_fn(is_alnum), '-');
  return name;
}

/// Archives that sort projects by their first letter have such paths as /t/tqdm/tqdm-4.0.tar.gz.
bool is_project_folder(std::string_view segment, std::string_view rest) {
  const std::string last = as_name(rest.substr(rest.rfind('/') + 1));
  return as_name(segment).starts_with('t') && last.starts_with(as_name(segment) + "-");
}

}  // namespace

std::string new_secret() {
  return std::string(secret_prefix) + random_hex(secret_digits / 2);
}

bool holds_token(std::string_view text) {
  return without_tokens(text, secret_digits) != text;
}

std::string_view token_in_path(std::string_view path) {
  constexpr std::string_view mark = "/t/";
  for (auto at = path.find(mark); at != std::string_view::npos; at = path.find(mark, at + 1)) {
    std::string_view rest = path.substr(at + mark.size());
    const std::string_view segment = take_until(rest, "/");
    const bool is_filename = rest.empty() && contains(segment, ".") && !segment.ends_with("...");
    if (!segment.empty() && !is_filename && !is_project_folder(segment, rest)) {
      return path.substr(at, mark.size() + segment.size());
    }
  }
  return {};
}

std::string without_secrets(std::string_view text) {
  return without_tokens(without_logins(text), telling_digits);
}

Strings arguments_without_secrets(const Strings& arguments) {
  Strings shown;
  for (const std::string& argument : arguments) {
    if (!shown.empty() && shown.back() == "--token") {
      shown.emplace_back("TOKEN");
    } else {
      shown.push_back(argument.starts_with("--token=") ? "--token=TOKEN"
                                                       : without_secrets(argument));
    }
  }
  return shown;
}

std::optional<std::string> variable_without_secrets(std::string_view name, std::string_view value) {
  std::string clean = without_logins(value);
  const bool is_uv_login =
      name.starts_with("UV_INDEX_") && (name.ends_with("_USERNAME") || name.ends_with("_PASSWORD"));
  if (includes(secret_variables, name) || is_uv_login || holds_token(clean)) {
    return std::nullopt;
  }
  return clean;
}

}  // namespace tfget::inline base
