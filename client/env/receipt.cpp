#include "client/env/receipt.hpp"

#include <algorithm>
#include <array>

#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline env {
namespace {

constexpr std::string_view gpu_untested_text = "GPU untested";

std::optional<Time> read_time(const JsonView& json) {
  const auto time = parse_time(json.str_or());
  if (!time && !json.is_null()) {
    json.reject("is not a time");
  }
  return time;
}

}  // namespace

Receipt Receipt::read(const Path& path) {
  const Json json = read_json(path, limits::metadata_file);
  return from_json(json.view());
}

Receipt Receipt::from_json(const JsonView& json) {
  json.expect_format(1);
  const JsonView source = json["source"];
  const auto origin = enum_named<Origin>(origin_names, source["kind"].str());
  if (!origin) {
    source["kind"].reject("is not a kind of source");
  }
  Receipt receipt{
      .build = Build::from_json(json["build"]),
      .filename = json["filename"].str(),
      .sha256 = json["sha256"].as<Digest>(),
      .trust = json["trust"].str(),
      .origin = *origin,
      .location = source["location"].str(),
      .from_lock = source["from_lock"].boolean(),
      .direct_url = source["direct_url"].is_null() ? "" : source["direct_url"].copy().dump(),
      .manifest_sha256 = json["manifest_sha256"].as<Digest>(),
      .requested = json["requested"].boolean(),
      .device = parse_device(json["device"].str()),
      .installed = read_time(json["installed"]).value_or(0),
      .yanks_checked = read_time(json["yanks_checked"]),
      .yanked = json["yanked"].optional_str(),
      .yank_accepted = json["yank_accepted"].boolean(),
      .smoke = json["smoke"]["status"].str(),
      .smoke_summary = json["smoke"]["summary"].str_or(),
      .gpu_untested = json["smoke"]["gpu"].str_or() == gpu_untested_text};
  // The signature for a project in a conda package is in that package's receipt.
  if (const JsonView signature = json["signature"];
      !signature.is_null() || receipt.origin == Origin::registry ||
      (receipt.trust == "signed" && !is_conda_project(receipt))) {
    receipt.signature = {signature["publisher"].str(), PublicKey::from_json(signature["key"]),
                         signature["envelope"].copy(), signature["root"].as<Digest>()};
  }
  if (const JsonView grace = json["grace"]; !grace.is_null()) {
    receipt.grace = {read_time(grace["expired"]).value_or(0),
                     static_cast<int>(grace["days"].size())};
  }
  receipt.revoked = json["revoked"].str_or();
  receipt.boot = json["boot"].str_or();
  for (const auto& file : json["generated"].items()) {
    receipt.generated.push_back({file["path"].str(), file["executable"].boolean(),
                                 file["size"].size(), file["sha256"].as<Digest>()});
    check_archive_path(receipt.generated.back().path);
  }
  const JsonView runtime = json["runtime"];
  receipt.borrowed = runtime["borrowed"].table(&JsonView::str);
  receipt.preload = {runtime["libraries"].strings(), runtime["toolkit"].str_or(),
                     runtime["parts"].strings(), runtime["packages"].strings(),
                     runtime["apart"].boolean()};
  receipt.extras = to_set(json["extras"].strings());
  receipt.ignored = to_set(mapped(json["ignored"].strings(), parse_cause));
  return receipt;
}

Json Receipt::Grace::to_json() const {
  return Json::object({{"expired", format_time(expired)}, {"days", days}});
}

Json Receipt::to_json() const {
  const auto file_json = [](const ManifestFile& file) {
    return Json::object({{"path", file.path},
                         {"executable", file.executable},
                         {"size", file.size},
                         {"sha256", file.sha256.hex()}});
  };
  Json source =
      Json::object({{"kind", to_string(origin)}, {"location", location}, {"from_lock", from_lock}});
  if (!direct_url.empty()) {
    source.set("direct_url", Json::parse(direct_url, "direct_url.json"));
  }
  return Json::object({
      {"format", 1},
      {"build", build.to_json()},
      {"filename", filename},
      {"sha256", sha256.hex()},
      {"trust", trust},
      {"source", source},
      {"signature", signature ? Json::object({{"publisher", signature->publisher},
                                              {"key", signature->key.to_json()},
                                              {"envelope", signature->envelope},
                                              {"root", signature->root.hex()}})
                              : Json()},
      {"grace", grace ? grace->to_json() : Json()},
      {"revoked", Json::or_null(revoked)},
      {"manifest_sha256", manifest_sha256.hex()},
      {"generated", Json::array(generated, file_json)},
      {"runtime", Json::object({{"libraries", preload.libraries},
                                {"toolkit", Json::or_null(preload.toolkit)},
                                {"parts", preload.parts},
                                {"packages", preload.packages},
                                {"apart", preload.is_apart},
                                {"borrowed", borrowed}})},
      {"requested", requested},
      {"extras", extras},
      {"device", to_string(device)},
      {"ignored", Json::array(ignored, [](Cause cause) { return to_string(cause); })},
      {"installed", format_time(installed)},
      {"boot", Json::or_null(boot)},
      {"yanks_checked", yanks_checked ? Json(format_time(*yanks_checked)) : Json()},
      {"yanked", yanked},
      {"yank_accepted", yank_accepted},
      {"smoke", Json::object({{"status", smoke},
                              {"summary", Json::or_null(smoke_summary)},
                              {"gpu", gpu_untested ? Json(gpu_untested_text) : Json()}})},
  });
}

}  // namespace tfget::inline env
