#include "registry/source/url.hpp"

#include <algorithm>

#include "schema/base/files.hpp"
#include "schema/base/secret.hpp"
#include "schema/base/text.hpp"

namespace tfget {
namespace {

/// Encodes what may not stand in a request line, and each character of `also`.
std::string encode_unsafe(std::string_view text, std::string_view also = {}) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte <= 0x20 || byte >= 0x7f || contains("\"<>\\^`{|}", {&c, 1}) ||
        contains(also, {&c, 1})) {
      encoded += fmt::format("%{:02X}", byte);
    } else {
      encoded += c;
    }
  }
  return encoded;
}

std::string without_dot_segments(std::string_view path) {
  Strings kept;
  const Strings segments = split(path.substr(1), '/');
  for (const auto& segment : segments) {
    const bool dots = segment == "." || segment == "..";
    if (segment == ".." && !kept.empty()) {
      kept.pop_back();
    }
    if (!dots || &segment == &segments.back()) {
      kept.push_back(dots ? "" : segment);
    }
  }
  return "/" + join(kept, "/");
}

std::uint16_t default_port(std::string_view scheme) {
  return scheme == "https" ? 443 : (scheme == "http" ? 80 : 0);
}

void read_authority(std::string_view text, Url& url) {
  if (const auto at = text.rfind('@'); at != std::string_view::npos) {
    url.credentials =
        percent_decode(text.substr(0, at)) + (contains(text.substr(0, at), ":") ? "" : ":");
    text.remove_prefix(at + 1);
  }
  const bool bracketed = consume(text, "[");
  auto [host, port] = cut(text, bracketed ? "]" : ":");
  if (bracketed) {
    consume(port, ":");
  }
  url.host = lower(host);
  const auto number = port.empty() ? default_port(url.scheme) : parse_uint(port).value_or(0);
  const auto is_host_character = [](char c) { return is_alnum(c) || contains(".-_:", {&c, 1}); };
  // The text is not echoed: a mistyped address may have a password in any of its parts.
  if (url.is_file() && !url.host.empty() && url.host != "localhost") {
    fail(ErrorKind::usage, "a file: address must have three slashes, as in file:///srv/registry");
  }
  if (!url.is_file() && (url.host.empty() || !std::ranges::all_of(url.host, is_host_character) ||
                         number == 0 || number > 65535)) {
    fail(ErrorKind::usage, "an {} address has no valid host and port", url.scheme);
  }
  url.port = static_cast<std::uint16_t>(number);
}

/// Sets the path, query and fragment from a reference that has no scheme or host.
void follow(std::string_view reference, Url& url) {
  const auto [target, fragment] = cut(reference, "#");
  const auto path = cut(target, "?").first;
  url.fragment = fragment;
  if (!target.empty()) {
    url.query = encode_unsafe(target.substr(path.size()));
  }
  if (!path.empty()) {
    url.path = without_dot_segments(
        (path.starts_with('/') ? "" : url.path.substr(0, url.path.rfind('/') + 1)) +
        encode_unsafe(path));
  }
}

}  // namespace

std::string percent_encode(std::string_view text) {
  return encode_unsafe(text, "!#$%&'()*+,/:;=?@[]");
}

Url Url::with_token(std::string_view token) const {
  Url url = *this;
  if (!token.empty() && !is_file()) {
    url.credentials = fmt::format("__token__:{}", token);
  }
  return url;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = text[i] == '%' && i + 2 < text.size() ? parse_uint(text.substr(i + 1, 2), 16)
                                                            : std::nullopt;
    decoded += byte ? static_cast<char>(*byte) : text[i];
    i += byte ? 2 : 0;
  }
  return decoded;
}

bool Url::has_scheme(std::string_view text) {
  return !take_while(text, [](char c) { return is_alnum(c) || c == '+'; }).empty() &&
         text.starts_with("://");
}

Url Url::parse(std::string_view text) {
  text = trim(text);
  if (!has_scheme(text)) {
    fail(ErrorKind::usage, "an address must start with https://, http:// or file://");
  }
  auto [scheme, rest] = cut(text, "://");
  Url url;
  url.scheme = lower(scheme);
  if (url.scheme != "http" && url.scheme != "https" && !url.is_file()) {
    fail(ErrorKind::usage, "{}:// addresses cannot be read; use https, http or a path", url.scheme);
  }
  read_authority(take_while(rest, [](char c) { return c != '/' && c != '?' && c != '#'; }), url);
  follow(rest, url);
  return url;
}

Url Url::from_path(const Path& path) {
  const std::string whole = normal_path(path);
  return {.scheme = "file",
          .path = (whole.starts_with('/') ? "" : "/") + encode_unsafe(whole, "%?#")};
}

Path Url::file_path() const {
  // A drive letter has a slash before it.
  const std::string whole = percent_decode(path);
  const Path after_slash = whole.substr(whole.starts_with('/') ? 1 : 0);
  return after_slash.is_absolute() ? after_slash : Path(whole);
}

Url Url::from_location(std::string_view text) {
  return has_scheme(trim(text)) ? parse(text) : from_path(text);
}

Url Url::resolve(std::string_view reference) const {
  reference = trim(reference);
  // A colon in the first segment ends a scheme, as in mailto:, which `parse` refuses.
  if (contains(reference.substr(0, reference.find_first_of("/?#")), ":")) {
    return parse(reference);
  }
  if (reference.starts_with("//")) {
    return parse(scheme + ":" + std::string(reference));
  }
  Url url = *this;
  url.credentials.clear();
  follow(reference, url);
  return url;
}

Url Url::as_folder() const {
  Url url = *this;
  if (!url.path.ends_with('/')) {
    url.path += '/';
  }
  return url;
}

std::string Url::str_with_credentials() const {
  if (credentials.empty()) {
    return str();
  }
  return fmt::format("{}://{}@{}{}{}", scheme, encode_unsafe(credentials, "%/?#@[]"), authority(),
                     path, query);
}

std::string Url::recorded() const {
  if (is_file()) {
    return origin() + path;
  }
  std::string open = path;
  if (const std::string_view token = token_in_path(path); !token.empty()) {
    open.erase(static_cast<std::size_t>(token.data() - path.data()), token.size());
  }
  return without_secrets(origin() + open);
}

std::string Url::shown() const {
  return is_file() ? file_path().string() : without_secrets(origin() + path);
}

std::string Url::authority(bool with_default_port) const {
  const std::string name = contains(host, ":") ? "[" + host + "]" : host;
  return port == default_port(scheme) && !with_default_port ? name
                                                            : fmt::format("{}:{}", name, port);
}

}  // namespace tfget
