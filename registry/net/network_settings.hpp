#pragma once

#include <functional>
#include <map>
#include <string>

#include "registry/net/proxy.hpp"
#include "schema/base/error.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline net {

struct NetworkSettings {
  std::string user_agent = "tfget";
  Strings authorities;
  std::string client_certificate;
  /// "host" or "host:port", which may be reached over plain HTTP and whose certificate is not
  /// checked.
  Strings trusted_hosts;
  ProxyRules proxies;
  /// "user:password" by host name, as .netrc gives them.
  std::map<std::string, std::string> logins;
  /// Whether the program `keyring` is asked for the login of an index that wants one.
  bool asks_keyring = false;
  int timeout_seconds = 30;
  int retries = 3;
  /// Whether each retry also allows 20 seconds of waiting for a server that asks for that.
  bool waits_when_asked = true;
  /// Called with an address that answers 401. It may throw, to give the true cause.
  std::function<void(const Url&)> on_unauthorized;

  /// Whether nobody can read along on the way to `url`, or the user has accepted that they can.
  bool may_send_secret(const Url& url) const;
  /// The same for changing what it answers.
  bool may_read_index(const Url& url) const;
};

/// Whether `hosts`, written as pip's trusted-host is, names the server of `url`.
bool is_named_host(const Strings& hosts, const Url& url);
/// Whether nobody on the way to `url` can read or change what it sends, given no proxy.
bool is_safe_route(const Url& url);
/// The refusal to do `what`, such as "send a token to", over plain HTTP.
Error untrusted_host(std::string_view what, const Url& url);

}  // namespace tfget::inline net
