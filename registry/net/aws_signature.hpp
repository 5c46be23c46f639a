#pragma once

#include <string>

#include "registry/net/connection.hpp"
#include "schema/base/time.hpp"

namespace tfget::inline net {

struct AwsCredentials {
  std::string key_id;
  std::string secret;
  std::string session_token;

  /// From AWS_ACCESS_KEY_ID and its like. Nothing if neither key is set.
  static std::optional<AwsCredentials> from_environment();
};

/// Signs requests to an S3 store with AWS Signature Version 4. An address must already be escaped
/// as `percent_encode` does it.
class AwsSigner {
 public:
  /// The header that holds a body's SHA-256. Without it, a request is signed as having no body.
  static constexpr const char* body_digest = "x-amz-content-sha256";

  AwsSigner(AwsCredentials credentials, std::string region)
      : m_credentials(std::move(credentials)), m_region(std::move(region)) {}

  void sign(std::string_view method, const Url& url, HttpHeaders& headers, Time now) const;
  /// An address that anyone may GET for `seconds`.
  Url presign(Url url, Time seconds, Time now) const;

 private:
  std::string scope(Time now) const;
  std::string signature(std::string_view method, const Url& url, const HttpHeaders& covered,
                        std::string_view body, Time now) const;

  AwsCredentials m_credentials;
  std::string m_region;
};

}  // namespace tfget::inline net
