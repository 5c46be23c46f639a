// What indexes, registries and other programs answer. Addresses are parsed, and never asked.

#include "client/conda/answers.hpp"
#include "client/sources/download_table.hpp"
#include "registry/net/secret_path.hpp"
#include "registry/read/index_page.hpp"
#include "registry/read/shared_files.hpp"
#include "registry/read/upstream_listing.hpp"
#include "registry/store/s3_reply.hpp"
#include "schema/base/secret.hpp"
#include "schema/model/variant.hpp"
#include "schema/trust/deleted.hpp"
#include "schema/trust/policy.hpp"
#include "schema/trust/pruned.hpp"
#include "tests/fuzz/parsers.hpp"

namespace tfget {
namespace {

const Url& remote_page() {
  static const Url page = Url::parse("https://index.invalid/simple/demo/");
  return page;
}

void require_remote(const std::vector<IndexFile>& files) {
  for (const IndexFile& file : files) {
    require(!file.url.is_file());
    version_in(file.filename, "demo");
  }
}

/// An address, and on a second line a link from it.
void fuzz_url(std::string_view input) {
  without_secrets(input);
  const auto [address, link] = cut(input, "\n");
  Url url = Url::parse(address);
  require_stable(url);
  url.filename();
  has_secret(url);
  releases_address(url);
  if (!url.is_file()) {
    // No input holds its own digest.
    const std::string password = Digest::of(input).hex();
    url.credentials = "user:" + password;
    for (const std::string& shown :
         {url.str(), url.shown(), url.recorded(), without_secrets(url.str_with_credentials())}) {
      require(!contains(shown, password));
    }
  }
  const Url linked = url.resolve(link);
  if (const auto restored = with_secrets_of(linked, {url})) {
    require(restored->host == url.host);
  }
}

void fuzz_html_page(std::string_view input) {
  require_remote(parse_html_page(input, remote_page()).files);
}

void fuzz_json_page(std::string_view input) {
  require_remote(parse_json_page(input, remote_page()).files);
}

void fuzz_releases(std::string_view input) {
  const Json listing = Json::parse(input, "input");
  require_remote(release_files(listing.view(), remote_page()));
}

/// A requirement, and from the second line a variants.json.
void fuzz_variants(std::string_view input) {
  const auto [requirement, document] = cut(input, "\n");
  for (const auto& entry : Variant::parse_all(document, "input")) {
    entry.second.applied_to(requirement);
  }
}

void fuzz_download_table(std::string_view input) {
  const Json document = Json::parse(input, "input");
  for (const MakersDownload& row : with_rows_of(document.view(), {})) {
    row.is_for({Host{.os = "linux", .arch = "x86_64"}});
    row.candidate();
  }
}

void fuzz_deleted(std::string_view input) {
  const Deletions deletions = parse_deletions(input);
  for (const auto& entry : deletions) {
    entry.second.text();
  }
  require(unless_error([&] { return parse_deletions(format_deletions(deletions)).size(); }) ==
          deletions.size());
}

void fuzz_pruned(std::string_view input) {
  const PrunedFiles files = parse_pruned(input);
  require(unless_error([&] { return parse_pruned(format_pruned(files)); }) == files);
}

void fuzz_policy(std::string_view input) {
  constexpr Time uploaded = 1'700'000'000;
  const RegistryPolicy policy = RegistryPolicy::parse(input);
  require_stable(policy);
  policy.shares("demo");
  policy.denies("demo");
  policy.holds_back("demo", Version::parse("1.0"), uploaded, uploaded + one_day);
}

void fuzz_conda_answer(std::string_view input) {
  const std::vector<Url> known = secret_channels_in(input);
  const auto answer = conda_document(input);
  complaint_in(answer, lines(input));
  if (answer) {
    CondaSettings::from_json(answer->view()).may_add_forge();
    for (const JsonView& record : found_records(answer->view(), "demo")) {
      package_from_record(record, known);
    }
  }
}

}  // namespace

FuzzedParsers index_parsers() {
  const std::vector of_index{ErrorKind::usage, ErrorKind::integrity, ErrorKind::unreachable};
  const std::vector of_registry{ErrorKind::usage, ErrorKind::integrity};
  return {{"url", fuzz_url},
          {"html-page", fuzz_html_page, of_index},
          {"json-page", fuzz_json_page, of_index},
          {"releases", fuzz_releases},
          {"variants", fuzz_variants},
          {"download-table", fuzz_download_table},
          {"upstream-listing", [](std::string_view input) { UpstreamListing::parse(input).str(); },
           of_registry},
          {"deleted", fuzz_deleted, {ErrorKind::integrity}},
          {"pruned", fuzz_pruned, {ErrorKind::integrity}},
          {"policy", fuzz_policy, of_registry},
          {"conda-answer", fuzz_conda_answer, {ErrorKind::usage, ErrorKind::unreachable}},
          {"s3-reply", [](std::string_view input) { S3Reply::parse(std::string(input)); }, {}}};
}

}  // namespace tfget
