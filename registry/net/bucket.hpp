#pragma once

#include <optional>
#include <string>

#include "registry/net/aws_signature.hpp"
#include "registry/net/fetcher.hpp"
#include "schema/base/json.hpp"

namespace tfget::inline net {

/// A place in an S3-compatible store. A registry's folder names the one that holds its files.
struct BucketAddress {
  static constexpr const char* filename = "bucket.json";

  std::string name;
  std::string prefix;    ///< Empty, or with a final slash.
  std::string endpoint;  ///< Empty for Amazon's own.
  std::string region;
  /// New with each move, and also in the catalogue, so that an outdated folder is noticed.
  std::string id;
  /// Whether the store takes If-Match on a write.
  bool conditional = true;

  /// "s3://BUCKET/PREFIX". An empty endpoint or region is taken from the AWS variables.
  static BucketAddress parse(std::string_view location, std::string endpoint, std::string region);
  /// Nothing if the folder holds its files itself.
  static std::optional<BucketAddress> of(const Path& folder);
  Json to_json() const;

  std::string str() const;
  /// Each has a final slash.
  Url bucket_url() const;
  Url url() const { return bucket_url().resolve("./" + prefix); }

  /// Nothing without credentials.
  std::optional<AwsSigner> signer() const;
  /// Has `fetcher` sign what it asks of the bucket, if there are credentials.
  void open_to(Fetcher& fetcher) const;
};

/// An endpoint's address in one form. Credentials, or a query, are a usage Error.
std::string parse_endpoint(std::string_view text);

/// For requests to a bucket. They give up early, since a server's own clients try again.
NetworkSettings bucket_network();

}  // namespace tfget::inline net
