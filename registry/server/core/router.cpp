#include "registry/server/core/router.hpp"

#include "registry/admin/identity.hpp"
#include "registry/read/api_codes.hpp"
#include "registry/server/core/access.hpp"
#include "registry/server/core/permit.hpp"
#include "registry/server/core/tree.hpp"
#include "registry/server/http/response_head.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/secret.hpp"

namespace tfget::inline server {
namespace {

bool reads(const HttpRequest& request) {
  return request.method == "GET" || request.method == "HEAD";
}

int status_of(const Error& error) {
  if (const auto* http = dynamic_cast<const HttpError*>(&error)) {
    return http->status();
  }
  if (error.code() == build_exists_code || error.code() == hides_upstream_code) {
    return 409;
  }
  if (error.kind() == ErrorKind::usage && (error.code() == over_quota_code || error.is_refusal())) {
    return error.is_refusal() ? 403 : 413;
  }
  switch (error.kind()) {
    case ErrorKind::usage:
      return 400;
    case ErrorKind::no_fit:
      return 404;
    case ErrorKind::unreachable:
    case ErrorKind::interrupted:
      return 503;
    default:
      return 500;
  }
}

/// The values that fill a pattern's gaps; nothing if the path is of another form.
std::optional<Strings> fill(const Strings& pattern, const Strings& segments) {
  if (pattern.size() != segments.size()) {
    return std::nullopt;
  }
  Strings values;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i].starts_with('{') && !segments[i].empty()) {
      values.push_back(segments[i]);
    } else if (pattern[i] != segments[i]) {
      return std::nullopt;
    }
  }
  return values;
}

/// What a caller is told. The server's troubles and the places of its files are for its log alone.
Error fit_to_show(const Error& error, const Service& service) {
  if (status_of(error) == 500) {
    return {error.kind(), "the server failed; its log has the cause"};
  }
  if (error.kind() == ErrorKind::unreachable && dynamic_cast<const HttpError*>(&error) == nullptr) {
    return {error.kind(), "the registry's storage cannot be used just now",
            "try again; the server's log has the cause"};
  }
  const auto bucket = unless_error([&] {
                        return BucketAddress::of(service.options().folder);
                      }).value_or(std::nullopt);
  const auto clean = [&](std::string text) {
    if (service.is_writable()) {
      text = replace_all(text, service.state_folder().string(), "DIR.state");
    }
    if (bucket) {
      text = replace_all(replace_all(text, bucket->url().str(), "DIR/"), bucket->str(), "DIR");
    }
    return replace_all(text, service.options().folder.string(), "DIR");
  };
  return Error(error.kind(), clean(error.what()), clean(error.hint()),
               mapped(error.details(), clean))
      .with_code(error.code());
}

ServerResponse plain_error(const Error& error, int status) {
  const std::string hint = error.hint().empty() ? "" : "; " + error.hint();
  std::string text = printable(error.what() + hint) + "\n";
  for (const auto& detail : error.details()) {
    text += "  " + printable(detail) + "\n";
  }
  ServerResponse reply = ServerResponse::text("text/plain; charset=utf-8", text, status);
  // pip and twine show the phrase, and not the body.
  reply.reason = without_secrets(error.what() + hint);
  return reply;
}

ServerResponse json_error(const Error& error, int status) {
  // What was sent, and not the server, is at fault in a 422.
  const ErrorKind kind = status == 422 ? ErrorKind::integrity : error.kind();
  return ServerResponse::json(
      Json::object({{"error", Json::object({{"kind", to_string(kind)},
                                            {"status", status},
                                            {"code", Json::or_null(error.code())},
                                            {"message", error.what()},
                                            {"details", error.details()},
                                            {"hint", Json::or_null(error.hint())}})}}),
      status);
}

}  // namespace

Router::Router(Service& service, Routes routes, ErrorPage error_page, ServerLog& log,
               Metrics& metrics)
    : m_service(&service),
      m_routes(std::move(routes)),
      m_error_page(std::move(error_page)),
      m_log(&log),
      m_metrics(&metrics) {
  for (const Route& route : m_routes) {
    m_patterns.push_back(split(route.pattern.substr(1), '/'));
  }
  if (const std::string& url = service.options().public_url; !url.empty()) {
    m_prefix = Url::parse(url).as_folder().path;
    m_prefix.pop_back();
  }
}

Strings Router::segments_of(const HttpRequest& request) const {
  std::string_view path = request.path;
  // A proxy may or may not have taken the prefix off.
  if (path.starts_with(m_prefix) && path.substr(m_prefix.size()).starts_with('/')) {
    path.remove_prefix(m_prefix.size());
  }
  consume(path, "/");
  return mapped(split(path, '/'), percent_decode);
}

Router::Match Router::match(std::string_view method, const Strings& segments) const {
  Match found;
  for (std::size_t i = 0; i < m_routes.size(); ++i) {
    auto values = fill(m_patterns[i], segments);
    if (values && m_routes[i].method == (method == "HEAD" ? "GET" : method)) {
      return {&m_routes[i], std::move(*values)};
    }
    if (values) {
      found.other_methods.push_back(m_routes[i].method == "GET" ? "GET, HEAD" : m_routes[i].method);
    }
  }
  return found;
}

void Router::add_cache_headers(ServerResponse& reply) const {
  const auto* text = std::get_if<ServerResponse::Text>(&reply.body);
  if (reply.status == 200 && text != nullptr && reply.header("ETag").empty()) {
    reply.set("ETag", fmt::format("\"{}\"", Digest::of(**text).hex().substr(0, 32)));
  }
  std::string_view control = reply.header("Cache-Control");
  if (m_service->is_private()) {
    consume(control, "public, ");
    reply.set("Cache-Control", fmt::format("private, {}", control.empty() ? "no-cache" : control));
  } else if (control.empty()) {
    reply.set("Cache-Control", "no-cache");
  }
}

std::optional<Answer> Router::answer_at_once(const HttpRequest& request) try {
  if (!reads(request) || m_service->is_private()) {
    return std::nullopt;
  }
  const Strings segments = segments_of(request);
  std::optional<Answer> answer;
  const std::string_view part = tree_part(segments);
  if (m_service->tree()->bucket() != nullptr) {
    answer = m_objects.find(request, 0);  // All else would wait for the bucket.
  } else if (part.empty()) {
    answer = m_cache.find(request, m_service->page_generation());
  } else if (auto reply = folder_file(m_service->options().folder, segments)) {
    add_cache_headers(*reply);
    answer = {std::move(*reply), std::string(part)};
  }
  if (answer) {
    apply_conditions(request, answer->reply);
  }
  return answer;
} catch (const Error&) {
  return std::nullopt;  // `answer` meets it again, and puts it into words.
}

Answer Router::answer(const HttpRequest& request, const BodyReader& read_body) {
  const Strings segments = segments_of(request);
  const Match found = match(request.method, segments);
  ErrorFormat error_format =
      contains(request.header("accept"), "text/html") ? ErrorFormat::page : ErrorFormat::text;
  error_format = found.route != nullptr ? found.route->error_format
                                        : (segments[0] == "api" ? ErrorFormat::json : error_format);
  Answer answer{.route = "other"};
  const auto on_error = [&](const Error& error) {
    if (status_of(error) >= 500) {
      m_log->event("error", "failure",
                   Json::object({{"path", request.path}, {"message", error.what()}}));
    }
    answer.reply = error_reply(error, error_format, segments);
    if (answer.reply.status == 401 && error_format == ErrorFormat::page && can_sign_in(request)) {
      const std::string page = join(mapped(segments, percent_encode), "/") +
                               (request.query.empty() ? "" : "?" + request.query);
      answer.reply = ServerResponse::redirect(
                         way_to_root(segments) + "login?next=" + percent_encode(page), 302)
                         .set("Cache-Control", "no-store");
    }
    if (answer.reply.status == 405) {
      answer.reply.set("Allow",
                       found.other_methods.empty() ? "GET, HEAD" : join(found.other_methods, ", "));
    }
  };
  try {
    found.route != nullptr ? answer_route(request, segments, found, read_body, answer)
                           : answer_unmatched(request, segments, found, answer);
  } catch (const Error& error) {
    on_error(error);
  } catch (const std::exception& error) {
    on_error(Error(ErrorKind::failure, error.what()));
  }
  if (reads(request)) {
    apply_conditions(request, answer.reply);
  }
  return answer;
}

void Router::answer_route(const HttpRequest& request, const Strings& segments, const Match& found,
                          const BodyReader& read_body, Answer& answer) {
  const Route& route = *found.route;
  answer.route = route.pattern;
  const auto grant = pass_gate(*m_service, route.access, request);
  answer.actor = grant ? grant->name : "";
  const auto moment =
      reads(request) && route.access <= AccessLevel::reader ? generation() : std::nullopt;
  const std::uint64_t mark = moment.value_or(0);
  if (auto kept = moment ? m_cache.find(request, mark) : std::nullopt) {
    answer.reply = std::move(kept->reply);
    return;
  }
  std::optional<Permit> permit;
  // Health checks and publishers never queue behind pages, and a slow body holds no place.
  const bool builds =
      route.access == AccessLevel::reader && route.error_format != ErrorFormat::text;
  if (builds && reads(request)) {
    permit.emplace(m_building);
  }
  ServerRequest call(*m_service, request, segments, found.parameters, grant,
                     [&](std::uint64_t limit, std::string_view what, const ByteSink& sink) {
                       read_body(limit, what, sink);
                       if (builds) {
                         permit.emplace(m_building);
                       }
                     });
  answer.reply = route.answer(call);
  if (reads(request)) {
    add_cache_headers(answer.reply);
  }
  if (moment) {
    m_cache.keep(request, mark, answer);
  }
}

std::optional<std::uint64_t> Router::generation() const {
  return unless_error([&] { return m_service->page_generation(); });
}

void Router::answer_unmatched(const HttpRequest& request, const Strings& segments,
                              const Match& found, Answer& answer) {
  const std::string_view part = tree_part(segments);
  answer.route = part.empty() ? answer.route : part;
  answer.actor = pass_gate(*m_service, AccessLevel::reader, request).value_or(Grant()).name;
  if (!found.other_methods.empty() || (!part.empty() && !reads(request))) {
    throw HttpError(
        405, fmt::format("this URL does not accept the method {}", quoted_input(request.method)),
        contains(request.header("content-type"), "multipart/")
            ? "uploads go to /legacy/ under the registry's address"
            : "");
  }
  Strings as_folder = segments;
  as_folder.emplace_back();
  if (reads(request) && (request.path == m_prefix || match("GET", as_folder).route != nullptr)) {
    answer.reply =
        ServerResponse::redirect(fmt::format("./{}/{}{}", percent_encode(segments.back()),
                                             request.query.empty() ? "" : "?", request.query));
    return;
  }
  if (auto kept = m_objects.find(request, 0)) {
    answer.reply = std::move(kept->reply);
    return;
  }
  auto file = part.empty() ? std::nullopt : m_service->file(request, segments);
  if (!file) {
    throw HttpError(404, "there is nothing at this address");
  }
  answer.reply = std::move(*file);
  add_cache_headers(answer.reply);
  m_objects.keep(request, 0, answer);
}

ServerResponse Router::error_reply(const Error& error, ErrorFormat error_format,
                                   const Strings& segments) const {
  const int status = status_of(error);
  const Error shown = fit_to_show(error, *m_service);
  ServerResponse reply = error_format == ErrorFormat::page
                             ? m_error_page(status, shown, way_to_root(segments))
                             : (error_format == ErrorFormat::json ? json_error(shown, status)
                                                                  : plain_error(shown, status));
  if (const auto* text = std::get_if<ServerResponse::Text>(&reply.body)) {
    reply.body = std::make_shared<const std::string>(without_secrets(**text));
  }
  reply.set("Cache-Control", "no-store");
  if (status == 401) {
    reply.set("WWW-Authenticate", R"(Basic realm="tfget", charset="UTF-8")");
  }
  if (status == 429 || status == 503) {
    reply.set("Retry-After", "1");
  }
  return reply;
}

Answer Router::refuse(const HttpError& error) {
  ServerResponse reply = error_reply(error, ErrorFormat::json, {});
  reply.reason = error.what();
  return {std::move(reply), "other"};
}

void Router::finished(const HttpRequest& request, const Answer& answer, std::uint64_t sent,
                      bool whole, double seconds) {
  m_metrics->count(answer.route, answer.reply.status, sent, seconds);
  m_log->request(request, answer, sent, whole, seconds);
}

bool Router::can_sign_in(const HttpRequest& request) const {
  return reads(request) && request.header("authorization").empty() &&
         contains(request.header("accept"), "text/html") &&
         unless_error([&] {
           return IdentityRules::of(*m_service->registry()).login.has_value();
         }).value_or(false);
}

}  // namespace tfget::inline server
