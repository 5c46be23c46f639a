#include "registry/net/url.hpp"

#include <boost/url.hpp>

#include "schema/base/files.hpp"
#include "schema/base/secret.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline net {
namespace {

namespace urls = boost::urls;
using Characters = urls::grammar::lut_chars;

constexpr Characters path_characters = urls::pchars + Characters("/[]");

/// Encodes what may not stand in a request line. Escapes are passed on as they were written.
std::string encode_unsafe(std::string_view text) {
  return replace_all(urls::encode(text, path_characters + Characters("?")), "%25", "%");
}

std::uint16_t default_port(std::string_view scheme) {
  return scheme == "https" ? 443 : (scheme == "http" ? 80 : 0);
}

void read_authority(std::string_view text, Url& url) {
  // People leave any character in a password unescaped, so it ends at the last `@`.
  if (const auto at = text.rfind('@'); at != std::string_view::npos) {
    url.credentials =
        percent_decode(text.substr(0, at)) + (contains(text.substr(0, at), ":") ? "" : ":");
    text.remove_prefix(at + 1);
  }
  // Boost 1.81 takes the start of 10.0.0.1.example.org for the whole host, unless that is escaped.
  const std::string escaped =
      text.starts_with('[') ? std::string(text) : replace_all(text, ".", "%2E");
  const auto authority = urls::parse_authority(escaped);
  url.host = authority ? lower(authority->host_address()) : "";
  const std::string_view port = authority ? std::string_view(authority->port()) : "";
  const auto number = port.empty() ? default_port(url.scheme) : parse_uint(port).value_or(0);
  // The text is not echoed: a mistyped address may have a password in any of its parts.
  if (url.is_file() && !text.empty() && url.host != "localhost") {
    fail(ErrorKind::usage, "a file: URL must have three slashes, as in file:///srv/registry");
  }
  if (!url.is_file() &&
      (url.host.empty() || !is_made_of(url.host, ".-_:") || number == 0 || number > 65535)) {
    fail(ErrorKind::usage, "an {} URL has no valid host and port", url.scheme);
  }
  url.port = static_cast<std::uint16_t>(number);
}

/// Boost.URL refuses a space or a stray `%`, and would respell `%2B`, which a signature covers. So
/// it is given all but the delimiters escaped once more, and decoding gives back what was written.
urls::url shielded(std::string_view start, std::string_view target) {
  return urls::url(std::string(start) +
                   urls::encode(target, urls::unreserved_chars + Characters("/?")));
}

/// Sets the path, query and fragment from a reference that has no scheme or host.
void follow(std::string_view reference, Url& url) {
  const auto [target, fragment] = cut(reference, "#");
  urls::url whole = shielded("http://host", url.path + url.query);
  whole.resolve(shielded(target.starts_with('/') ? "//host" : "", target)).value();
  // In Boost 1.81, `path()` goes by a length that is not corrected when a dot is dropped.
  const std::string path = percent_decode(whole.encoded_path());
  // Unlike RFC 3986, Boost.URL keeps each `..` that climbs above the root.
  std::string_view below = path;
  while (below.starts_with("/../") || below == "/..") {
    below.remove_prefix(3);
  }
  url.path = below.empty() ? "/" : encode_unsafe(below);
  url.query = whole.has_query() ? "?" + encode_unsafe(percent_decode(whole.encoded_query())) : "";
  url.fragment = fragment;
}

}  // namespace

std::string percent_encode(std::string_view text) {
  return urls::encode(text, urls::unreserved_chars);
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
  // A `%` that starts no escape stands for itself.
  while (decoded += take_until(text, "%"), !text.empty()) {
    const auto escape = urls::make_pct_string_view(text.substr(0, 3));
    decoded += escape ? escape->decode() : "%";
    text.remove_prefix(escape ? 3 : 1);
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
    fail(ErrorKind::usage, "a URL must start with https://, http:// or file://");
  }
  auto [scheme, rest] = cut(text, "://");
  Url url;
  url.scheme = lower(scheme);
  if (url.scheme != "http" && url.scheme != "https" && !url.is_file()) {
    fail(ErrorKind::usage, "{}:// URLs are not supported; use https, http or a path", url.scheme);
  }
  read_authority(take_until(rest, "/?#"), url);
  follow(rest, url);
  return url;
}

Url Url::from_path(const Path& path) {
  const std::string whole = normal_path(path);
  return {.scheme = "file",
          .path = (whole.starts_with('/') ? "" : "/") + urls::encode(whole, path_characters)};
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
  return fmt::format("{}://{}@{}{}{}", scheme,
                     urls::encode(credentials, urls::pchars - Characters("@")), authority(), path,
                     query);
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

}  // namespace tfget::inline net
