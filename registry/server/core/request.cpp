#include "registry/server/core/request.hpp"

#include "registry/choose/report.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline server {
namespace {

/// What the proxy nearest to the caller said, if it is harmless in a command or a link.
std::string_view forwarded(const HttpRequest& request, std::string_view header,
                           std::string_view marks) {
  const std::string_view value = trim(cut(request.header(header), ",").first);
  return is_made_of(value, marks) ? value : std::string_view();
}

}  // namespace

ServerRequest::ServerRequest(Service& service, const HttpRequest& request, const Strings& segments,
                             Strings parameters, std::optional<Grant> grant, BodyReader read_body)
    : m_service(&service),
      m_request(&request),
      m_parameters(std::move(parameters)),
      m_query(parse_fields(request.query)),
      m_grant(std::move(grant)),
      m_root(way_to_root(segments)),
      m_read_body(std::move(read_body)) {}

std::string way_to_root(const Strings& segments) {
  return segments.size() <= 1 ? "./" : join(Strings(segments.size() - 1, "../"), "");
}

std::string ServerRequest::query(std::string_view name) const {
  return lookup(m_query, name).value_or("");
}

std::uint64_t ServerRequest::query_number(std::string_view name, std::uint64_t fallback,
                                          std::uint64_t least, std::uint64_t most) const {
  const auto number = m_query.contains(name) ? parse_uint(query(name)) : fallback;
  if (!number || *number < least || *number > most) {
    fail(ErrorKind::usage, "`{}` takes a whole number from {} to {}, not {}", name, least, most,
         quoted_input(query(name)));
  }
  return *number;
}

void ServerRequest::require_project(const std::string& project) const {
  if (!m_grant.value().covers(project)) {
    throw HttpError(
        403, fmt::format("the token {} may not write to {}: it is for {}", m_grant->name, project,
                         first_few_of({m_grant->projects.begin(), m_grant->projects.end()})));
  }
}

Service::Lease ServerRequest::registry() const {
  return m_service->registry(m_grant ? m_grant->name : "anonymous");
}

std::string ServerRequest::public_url() const {
  if (!m_service->options().public_url.empty()) {
    return m_service->options().public_url;
  }
  std::string_view host = forwarded(*m_request, "x-forwarded-host", ".-:[]");
  if (host.empty()) {
    host = forwarded(*m_request, "host", ".-:[]");
  }
  std::string_view prefix = forwarded(*m_request, "x-forwarded-prefix", "/.-_");
  while (prefix.ends_with('/')) {
    prefix.remove_suffix(1);
  }
  const bool secure =
      m_request->secure || forwarded(*m_request, "x-forwarded-proto", "") == "https";
  return fmt::format("{}://{}{}", secure ? "https" : "http", host.empty() ? "localhost" : host,
                     prefix.starts_with('/') ? prefix : "");
}

std::string ServerRequest::read_body(std::uint64_t limit, std::string_view what) const {
  std::string bytes;
  stream_body(limit, what, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

Json ServerRequest::read_json(std::uint64_t limit, std::string_view what) const {
  Json document = Json::parse(read_body(limit, what), what);
  if (!document.view().is_object()) {
    fail(ErrorKind::usage, "{} must be a JSON object", what);
  }
  return document;
}

}  // namespace tfget::inline server
