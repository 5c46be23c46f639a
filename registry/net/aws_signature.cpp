#include "registry/net/aws_signature.hpp"

#include <algorithm>
#include <map>

#include "schema/base/digest.hpp"
#include "schema/base/encoding.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline net {
namespace {

constexpr std::string_view aws_algorithm = "AWS4-HMAC-SHA256";

/// "20190225T100000Z".
std::string compact_time(Time time) {
  return replace_all(replace_all(format_time(time), "-", ""), ":", "");
}

std::string sorted_query(std::string_view query) {
  consume(query, "?");
  std::map<std::string, std::string> fields;
  for (const auto& field : words(query, "&")) {
    fields.emplace(cut(field, "="));
  }
  Strings parts;
  for (const auto& [name, value] : fields) {
    parts.push_back(fmt::format("{}={}", name, value));
  }
  return join(parts, "&");
}

std::string header_names(const HttpHeaders& headers) {
  return join(keys_in(headers), ";");
}

}  // namespace

std::optional<AwsCredentials> AwsCredentials::from_environment() {
  const auto variable = [](const char* name) { return std::string(trim(environment_value(name))); };
  AwsCredentials credentials{variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"),
                             variable("AWS_SESSION_TOKEN")};
  if (credentials.key_id.empty() != credentials.secret.empty()) {
    fail(ErrorKind::usage, "only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set");
  }
  return credentials.key_id.empty() ? std::nullopt : std::optional(std::move(credentials));
}

std::string AwsSigner::scope(Time now) const {
  return fmt::format("{}/{}/s3/aws4_request", compact_time(now).substr(0, 8), m_region);
}

std::string AwsSigner::signature(std::string_view method, const Url& url,
                                 const HttpHeaders& covered, std::string_view body,
                                 Time now) const {
  std::string request = fmt::format("{}\n{}\n{}\n", method, url.path, sorted_query(url.query));
  for (const auto& [name, value] : covered) {
    request += fmt::format("{}:{}\n", name, value);
  }
  request += fmt::format("\n{}\n{}", header_names(covered), body);
  std::string key = "AWS4" + m_credentials.secret;
  for (const auto& part : split(scope(now), '/')) {
    key = hmac_sha256(key, part);
  }
  return to_hex(hmac_sha256(key, fmt::format("{}\n{}\n{}\n{}", aws_algorithm, compact_time(now),
                                             scope(now), Digest::of(request).hex())));
}

void AwsSigner::sign(std::string_view method, const Url& url, HttpHeaders& headers,
                     Time now) const {
  headers.emplace(body_digest, Digest::of("").hex());
  headers["x-amz-date"] = compact_time(now);
  if (!m_credentials.session_token.empty()) {
    headers["x-amz-security-token"] = m_credentials.session_token;
  }
  HttpHeaders covered{{"host", url.authority()}};
  std::ranges::copy_if(headers, std::inserter(covered, covered.end()), [](const auto& header) {
    return header.first.starts_with("x-amz-") || header.first == "content-type";
  });
  headers["authorization"] =
      fmt::format("{} Credential={}/{}, SignedHeaders={}, Signature={}", aws_algorithm,
                  m_credentials.key_id, scope(now), header_names(covered),
                  signature(method, url, covered, headers[body_digest], now));
}

Url AwsSigner::presign(Url url, Time seconds, Time now) const {
  url.query = fmt::format(
      "?X-Amz-Algorithm={}&X-Amz-Credential={}&X-Amz-Date={}&X-Amz-Expires={}"
      "&X-Amz-SignedHeaders=host",
      aws_algorithm, percent_encode(m_credentials.key_id + "/" + scope(now)), compact_time(now),
      seconds);
  if (!m_credentials.session_token.empty()) {
    url.query += "&X-Amz-Security-Token=" + percent_encode(m_credentials.session_token);
  }
  url.query += "&X-Amz-Signature=" +
               signature("GET", url, {{"host", url.authority()}}, "UNSIGNED-PAYLOAD", now);
  return url;
}

}  // namespace tfget::inline net
