#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "registry/server/core/service.hpp"
#include "registry/server/http/message.hpp"

namespace tfget::inline server {

/// One request, as its route sees it. A route runs on a thread of its own, and may wait.
class ServerRequest {
 public:
  ServerRequest(Service& service, const HttpRequest& request, const Strings& segments,
                Strings parameters, std::optional<Grant> grant, BodyReader read_body);

  Service& service() const { return *m_service; }
  const HttpRequest& http() const { return *m_request; }
  /// What stood in the place of each `{...}` in the route's pattern, decoded.
  const std::string& parameter(std::size_t index) const { return m_parameters.at(index); }
  const Fields& query() const { return m_query; }
  /// Empty if it was not given.
  std::string query(std::string_view name) const;
  /// A 400 unless it is a whole number from `least` to `most`.
  std::uint64_t query_number(std::string_view name, std::uint64_t fallback, std::uint64_t least,
                             std::uint64_t most) const;

  /// What the caller's token allows; nothing if the route took none.
  const std::optional<Grant>& grant() const { return m_grant; }
  /// A 403 unless the token may write to `project`.
  void require_project(const std::string& project) const;
  /// The write side, with the caller as the actor in the audit log.
  Service::Lease registry() const;

  /// The way from this page to the registry's root, such as "./" or "../../". Links start with it,
  /// so that they hold behind any proxy.
  const std::string& root() const { return m_root; }
  /// The registry's address as the caller knows it, without a final slash, for commands to copy.
  std::string public_url() const;

  void stream_body(std::uint64_t limit, std::string_view what, const ByteSink& sink) const {
    m_read_body(limit, what, sink);
  }
  std::string read_body(std::uint64_t limit, std::string_view what) const;
  /// The body, which must be a JSON object.
  Json read_json(std::uint64_t limit, std::string_view what) const;

 private:
  Service* m_service;
  const HttpRequest* m_request;
  Strings m_parameters;
  Fields m_query;
  std::optional<Grant> m_grant;
  std::string m_root;
  BodyReader m_read_body;
};

/// What ServerRequest::root gives for a path of these segments.
std::string way_to_root(const Strings& segments);

/// Who may use a route.
enum class AccessLevel {
  open,    ///< Anyone, even on a private registry.
  reader,  ///< Anyone, or on a private registry any token.
  member,  ///< Any token.
  publish,
  admin,
};

/// How a route's errors are written.
enum class ErrorFormat { json, text, page };

struct Route {
  std::string method;  ///< A GET route answers HEAD too.
  /// "/simple/{project}/". It also labels the route's metrics.
  std::string pattern;
  AccessLevel access = AccessLevel::reader;
  ErrorFormat error_format = ErrorFormat::json;
  std::function<ServerResponse(ServerRequest&)> answer;
};

using Routes = std::vector<Route>;

}  // namespace tfget::inline server
