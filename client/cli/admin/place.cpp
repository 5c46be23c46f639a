#include "client/cli/admin/place.hpp"

#include <algorithm>
#include <map>

#include "registry/net/url.hpp"
#include "registry/store/postgres_text.hpp"
#include "schema/base/limits.hpp"

namespace tfget::inline cli {
namespace {

/// A number from 1 to `most`, once its unit is applied.
std::optional<std::uint64_t> with_unit(std::string_view text,
                                       const std::map<std::string, std::uint64_t>& units,
                                       std::uint64_t most) {
  const auto number = parse_uint(take_while(text, is_digit));
  const auto unit = units.find(lower(trim(text)));
  if (!number || *number == 0 || unit == units.end() || *number > most / unit->second) {
    return std::nullopt;
  }
  return *number * unit->second;
}

}  // namespace

std::optional<Time> duration(std::string_view option, const std::string& text) {
  const auto seconds = with_unit(
      text, {{"", 1}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", one_day}, {"w", 7 * one_day}},
      INT32_MAX);
  if (!text.empty() && !seconds) {
    fail(ErrorKind::usage, "{} takes a time such as 30s, 5m, 12h or 7d, not {}", option,
         quoted_input(text));
  }
  return seconds;
}

std::optional<std::uint64_t> byte_count(std::string_view option, const std::string& text) {
  const auto bytes = with_unit(text,
                               {{"", 1},
                                {"b", 1},
                                {"kb", 1000},
                                {"mb", 1'000'000},
                                {"gb", 1'000'000'000},
                                {"tb", 1'000'000'000'000},
                                {"t", 1024 * limits::gib},
                                {"tib", 1024 * limits::gib},
                                {"k", limits::kib},
                                {"m", limits::mib},
                                {"g", limits::gib},
                                {"kib", limits::kib},
                                {"mib", limits::mib},
                                {"gib", limits::gib}},
                               INT64_MAX);
  if (!text.empty() && !bytes) {
    fail(ErrorKind::usage, "{} takes a size such as 500MB or 8GiB, not {}", option,
         quoted_input(text));
  }
  return bytes;
}

std::string server_address(const std::string& text) {
  if (text.empty()) {
    return {};
  }
  const Url url = Url::from_location(text).as_folder();
  if (url.is_file() || !url.query.empty()) {
    fail(ErrorKind::usage, "{} is not a server's address, such as https://builds.example/tfget",
         quoted_input(text));
  }
  return url.origin() + url.path.substr(0, url.path.size() - 1);
}

void declare(Subcommand& command, RegistryPlace& place) {
  command.value("DIR", place.folder, "", "The registry's directory", required);
  command.value("--state", place.state, "DIR",
                "The directory of the registry's private keys and catalogue; by default DIR.state");
}

void declare(Subcommand& command, StorageOptions& storage) {
  command.value("--catalog", storage.catalog, "DATABASE",
                "The database for the catalogue of builds: postgresql://USER@HOST/NAME, or sqlite, "
                "which is the default for a new registry");
  command.value("--blobs", storage.blobs, "PLACE",
                "Where to store the files: s3://BUCKET[/PREFIX], or folder (in DIR), which is the "
                "default for a new registry");
  command.value("--endpoint", storage.endpoint, "URL",
                "The URL of the S3 service; by default AWS_ENDPOINT_URL, or else Amazon's");
  command.value("--region", storage.region, "NAME",
                "The S3 bucket's region; by default AWS_REGION, or else us-east-1");
}

Storage StorageOptions::parse() const {
  Storage storage;
  if (is_postgres_url(trim(catalog))) {
    storage.postgres = trim(catalog);
  } else if (!catalog.empty() && lower(catalog) != "sqlite") {
    // It may hold a password, so it is not shown.
    fail(ErrorKind::usage, "--catalog takes `sqlite` or an address that starts with postgresql://");
  }
  if (!blobs.empty() && lower(blobs) != "folder") {
    storage.bucket = BucketAddress::parse(blobs, endpoint, region);
  } else if (!endpoint.empty() || !region.empty()) {
    fail(ErrorKind::usage, "--endpoint and --region go with --blobs s3://BUCKET");
  }
  if (storage.bucket && !storage.bucket->signer()) {
    throw Error(ErrorKind::usage,
                fmt::format("there are no credentials for {}", storage.bucket->str()),
                "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  return storage;
}

UpstreamUse HidingOptions::parse() const {
  if (hide && beside) {
    fail(ErrorKind::usage, "give --hide-upstream or --beside-upstream, not both");
  }
  return hide ? UpstreamUse::hidden : (beside ? UpstreamUse::beside : UpstreamUse::unasked);
}

void declare(Subcommand& command, HidingOptions& hiding) {
  command.flag("--hide-upstream", hiding.hide,
               "If an upstream index has a project of the same name, serve only this registry's "
               "files of it");
  command.flag("--beside-upstream", hiding.beside,
               "If an upstream index has a project of the same name, keep serving its files too");
}

Json storage_json(Registry& registry) {
  return Json::object(
      {{"catalog", registry.catalog().database().shown()}, {"blobs", registry.tree().shown()}});
}

std::optional<int> whole_number(std::string_view option, const std::string& text) {
  const auto number = parse_uint(text);
  if (!text.empty() && !number) {
    fail(ErrorKind::usage, "{} takes a whole number, not {}", option, quoted_input(text));
  }
  return number ? std::optional(static_cast<int>(std::min<std::uint64_t>(*number, INT32_MAX)))
                : std::nullopt;
}

}  // namespace tfget::inline cli
