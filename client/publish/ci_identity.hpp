#pragma once

#include "client/publish/write_target.hpp"

namespace tfget::inline publish {

/// The short-lived token that a CI job gets for its OpenID Connect identity. It is given up when
/// this goes.
class JobToken {
 public:
  /// Whether the job has an identity token, or may ask GitHub Actions for one.
  static bool is_offered();

  JobToken(const Config& config, const WriteTarget& target, Fetcher& fetcher);
  JobToken(const JobToken&) = delete;
  JobToken& operator=(const JobToken&) = delete;
  ~JobToken();

  const std::string& secret() const { return m_secret; }

 private:
  RegistryApi m_api;
  std::string m_secret;
};

}  // namespace tfget::inline publish
