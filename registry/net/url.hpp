#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "schema/base/path.hpp"

namespace tfget::inline net {

std::string percent_decode(std::string_view text);
/// Escapes all but letters, digits and `-._~`, for one segment of a path or value of a query.
std::string percent_encode(std::string_view text);

/// An http, https or file address. Its path and query are kept percent-encoded.
struct Url {
  std::string scheme;
  std::string credentials;  ///< "user:password", decoded. Never printed.
  std::string host;         ///< Lower case; an IPv6 address has no brackets.
  std::uint16_t port = 0;
  std::string path = "/";
  std::string query;  ///< With its `?`.
  std::string fragment;

  static Url parse(std::string_view text);
  static Url from_path(const Path& path);
  /// A URL if `text` has a scheme, otherwise a path.
  static Url from_location(std::string_view text);
  static bool has_scheme(std::string_view text);

  /// Follows a link, as RFC 3986 does. Credentials are not carried over.
  Url resolve(std::string_view reference) const;
  /// The same address with a final slash, so that links resolve under it.
  Url as_folder() const;

  /// The same address with a registry's token as its credentials, unless the token is empty.
  Url with_token(std::string_view token) const;

  bool is_file() const { return scheme == "file"; }
  Path file_path() const;
  /// The last segment of the path, decoded.
  std::string filename() const { return percent_decode(path.substr(path.rfind('/') + 1)); }
  /// "host" or "host:port", as a Host header has it.
  std::string authority(bool with_default_port = false) const;
  std::string origin() const { return scheme + "://" + authority(); }
  /// Without credentials or fragment, but with any token in its path or query.
  std::string str() const { return origin() + path + query; }
  /// Only for handing to another program.
  std::string str_with_credentials() const;
  /// For receipts and locks: without a /t/TOKEN, or the query, which may hold a signature.
  std::string recorded() const;
  /// For messages: a plain path for a file, no query, and asterisks for a token.
  std::string shown() const;
};

}  // namespace tfget::inline net
