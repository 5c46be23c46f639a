#include "registry/read/upstream_listing.hpp"

#include <algorithm>

#include "registry/read/registry_reader.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/ranges.hpp"
#include "schema/trust/statement.hpp"

namespace tfget::inline read {
namespace {

constexpr std::string_view payload_type = "application/vnd.tfget.upstream-listing";

}  // namespace

UpstreamListing UpstreamListing::parse(std::string_view text) {
  const auto [head, page] = cut(text, "\n");
  const Json document = Json::parse(head, "an upstream listing", ErrorKind::integrity);
  const JsonView json = document.view();
  json.expect_format(1);
  UpstreamListing listing{json["name"].str(), parse_time(json["expires"].str()).value_or(0),
                          std::string(page)};
  for (const auto& [sha256, build] : json["readings"].members()) {
    // A later inspector may say what this release cannot read, and then the wheel is downloaded.
    if (auto read = unless_error([&stated = build] { return Build::from_json(stated); })) {
      listing.readings[Digest::parse(sha256)] = std::make_shared<const Build>(std::move(*read));
    }
  }
  listing.withheld = json["withheld"].str_or();
  return listing;
}

std::string UpstreamListing::str() const {
  Json head = Json::object({{"format", 1}, {"name", name}, {"expires", format_time(expires)}});
  Json builds = Json::object();
  for (const auto& [sha256, build] : readings) {
    builds.set(sha256.hex(), build->to_json());
  }
  if (!readings.empty()) {
    head.set("readings", std::move(builds));
  }
  if (!withheld.empty()) {
    head.set("withheld", withheld);
  }
  return head.dump() + "\n" + page;
}

Json UpstreamListing::sign(const PrivateKey& key) const {
  return seal_envelope(payload_type, str(), key);
}

UpstreamListing UpstreamListing::verify(std::string_view envelope, const PublicKey& signer,
                                        const std::string& project, Time now) {
  const Json document = Json::parse(envelope, "its envelope", ErrorKind::integrity);
  UpstreamListing listing = parse(open_envelope(document.view(), payload_type, signer));
  if (listing.name != project) {
    fail(ErrorKind::integrity, "it was signed for {}", quoted_input(listing.name));
  }
  if (listing.expires <= now) {
    fail(ErrorKind::integrity, "it expired at {}, and this machine's clock says {}",
         format_time(listing.expires), format_time(now));
  }
  return listing;
}

std::vector<IndexFile> upstream_files(const RegistryReader& registry, Fetcher& fetcher,
                                      const std::string& name, Time now) {
  const Url url = registry.address().url.resolve(fmt::format("upstream/{}/listing", name));
  const auto signer = registry.publishers().find(std::string(registry_publisher));
  const auto document =
      signer != registry.publishers().end() && registry.revocation_of(signer->second).empty()
          ? fetcher.fetch(url, limits::index_page, {}, Fetcher::Forbidden::may_be_missing)
          : std::nullopt;
  if (!document) {
    return {};
  }
  const std::string context =
      fmt::format("registry {}: the upstream listing of {}", registry.address().name, name);
  std::vector<IndexFile> files = in_context(context, [&] {
    const auto listing = UpstreamListing::verify(document->bytes, signer->second, name, now);
    std::vector<IndexFile> listed = parse_json_page(listing.page, url).files;
    if (!listing.withheld.empty()) {
      extend(listed, parse_json_page(listing.withheld, url).files);
    }
    for (IndexFile& file : listed) {
      file.reading =
          file.sha256 ? lookup(listing.readings, *file.sha256).value_or(nullptr) : nullptr;
    }
    return listed;
  });
  if (!fetcher.settings().may_read_index(url)) {
    std::erase_if(files, [](const IndexFile& file) { return !file.sha256; });
  }
  return files;
}

}  // namespace tfget::inline read
