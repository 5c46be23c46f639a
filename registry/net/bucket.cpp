#include "registry/net/bucket.hpp"

#include <algorithm>

#include "schema/base/files.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline net {
namespace {

constexpr std::size_t longest_bucket_location = 512;

bool needs_no_escape(std::string_view word) {
  return !word.empty() && is_alnum(word[0]) && percent_encode(word) == word;
}

std::string given_or_set(std::string given, std::initializer_list<const char*> variables) {
  for (const char* name : variables) {
    given = given.empty() ? std::string(trim(environment_value(name))) : given;
  }
  return given;
}

BucketAddress checked_address(std::string_view location, const std::string& endpoint,
                              const std::string& region) {
  const auto [scheme, rest] = cut(trim(location), "://");
  const Strings segments = words(rest, "/");
  if (lower(scheme) != "s3" || segments.empty() || rest.size() > longest_bucket_location ||
      !std::ranges::all_of(segments, needs_no_escape)) {
    throw Error(ErrorKind::usage,
                fmt::format("{} is not s3://BUCKET or s3://BUCKET/PREFIX, in letters, digits and "
                            "._- marks",
                            quoted_input(contains(rest, "@") ? scheme : location)),
                "the store's URL goes in --endpoint, and credentials in the AWS variables");
  }
  if (!needs_no_escape(region)) {
    fail(ErrorKind::usage, "{} is not a region, such as eu-west-1", quoted_input(region));
  }
  BucketAddress address{.name = segments[0],
                        .endpoint = endpoint.empty() ? "" : parse_endpoint(endpoint),
                        .region = region};
  for (std::size_t i = 1; i < segments.size(); ++i) {
    address.prefix += segments[i] + "/";
  }
  return address;
}

}  // namespace

std::string parse_endpoint(std::string_view text) {
  const Url url = Url::from_location(trim(text)).as_folder();
  if (url.is_file() || !url.query.empty() || !url.credentials.empty()) {
    fail(ErrorKind::usage,
         "an endpoint must be a URL with no login or query, such as https://s3.example:8333");
  }
  return url.str();
}

BucketAddress BucketAddress::parse(std::string_view location, std::string endpoint,
                                   std::string region) {
  region = given_or_set(std::move(region), {"AWS_REGION", "AWS_DEFAULT_REGION"});
  return checked_address(
      location, given_or_set(std::move(endpoint), {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}),
      region.empty() ? "us-east-1" : region);
}

std::optional<BucketAddress> BucketAddress::of(const Path& folder) {
  if (!is_file(folder / filename)) {
    return std::nullopt;
  }
  const Json document = read_json(folder / filename);
  const JsonView json = document.view();
  json.expect_format(1);
  BucketAddress address =
      checked_address(json["location"].str(), json["endpoint"].str_or(), json["region"].str());
  address.id = json["id"].str();
  address.conditional = json["conditional"].boolean();
  return address;
}

Json BucketAddress::to_json() const {
  return Json::object({{"format", 1},
                       {"location", str()},
                       {"endpoint", Json::or_null(endpoint)},
                       {"region", region},
                       {"id", id},
                       {"conditional", conditional}});
}

std::string BucketAddress::str() const {
  std::string text = fmt::format("s3://{}/{}", name, prefix);
  text.pop_back();
  return text;
}

Url BucketAddress::bucket_url() const {
  if (!endpoint.empty()) {
    return Url::parse(endpoint + name + "/");
  }
  const std::string host =
      fmt::format("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
  // Amazon's certificate covers one label before its own name.
  return Url::parse(contains(name, ".") ? fmt::format("https://{}/{}/", host, name)
                                        : fmt::format("https://{}.{}/", name, host));
}

std::optional<AwsSigner> BucketAddress::signer() const {
  const auto credentials = AwsCredentials::from_environment();
  return credentials ? std::optional(AwsSigner(*credentials, region)) : std::nullopt;
}

void BucketAddress::open_to(Fetcher& fetcher) const {
  if (const auto aws = signer()) {
    fetcher.sign_for(bucket_url(),
                     [aws](std::string_view method, const Url& url, HttpHeaders& headers) {
                       aws->sign(method, url, headers, current_time());
                     });
  }
}

NetworkSettings bucket_network() {
  NetworkSettings network{
      .proxies = ProxyRules::from_environment(), .retries = 2, .waits_when_asked = false};
  if (const std::string bundle = environment_value("AWS_CA_BUNDLE"); !bundle.empty()) {
    network.authorities = {bundle};
  }
  return network;
}

}  // namespace tfget::inline net
