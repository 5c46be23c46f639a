#include "client/cli/admin/place.hpp"

#include "registry/store/postgres_text.hpp"

namespace tfget::inline cli {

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
    fail(ErrorKind::usage, "--catalog takes `sqlite` or a URL that starts with postgresql://");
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

}  // namespace tfget::inline cli
