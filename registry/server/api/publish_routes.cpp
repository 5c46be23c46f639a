#include "registry/choose/report.hpp"
#include "registry/server/api/routes.hpp"
#include "registry/server/core/limits.hpp"

namespace tfget {
namespace {

BlobId upload_named(const Call& call) {
  if (!call.query().contains("size")) {
    fail(ErrorKind::usage, "`size` must give the size of the whole file");
  }
  return {Digest::parse(call.parameter(0)), call.query_number("size", 0, 1, INT64_MAX)};
}

Reply offset_reply(std::uint64_t offset) {
  return Reply::json(Json::object({{"offset", offset}})).set("Cache-Control", "no-store");
}

/// Who the caller is, and with `key`, whether that key may publish.
Reply show_caller(const Call& call) {
  const Grant& grant = *call.grant();
  const Json publisher = call.query().contains("key")
                             ? Json(enrolled_key(*call.registry(), {call.query("key")}).first)
                             : Json();
  return Reply::json(grant.to_json().set("publisher", publisher)).set("Cache-Control", "no-store");
}

Reply show_upload(const Call& call, const Uploads& uploads) {
  const BlobId file = upload_named(call);
  const std::uint64_t offset = uploads.received(*call.grant(), file);
  uploads.check_room(file.size, offset);
  return offset_reply(offset);
}

Reply continue_upload(const Call& call, Uploads& uploads) {
  const BlobId file = upload_named(call);
  return offset_reply(uploads.append(call, file, call.query_number("offset", 0, 0, file.size)));
}

Reply publish(const Call& call, Intake& intake) {
  const Json body = call.read_json(limits::statement_body, "the request");
  if (!body.view()["envelope"].is_object()) {
    body.view()["envelope"].reject("must be a DSSE envelope");
  }
  const auto published =
      intake.take_signed(call, body.view()["envelope"],
                         {body.view()["restate"].boolean(), body.view()["replace"].boolean()});
  if (!published) {
    return Reply::json(Json::object({{"status", "inspecting"}}), 202);
  }
  return Reply::json(
      *published,
      published->view()["status"].str() == to_string(Registry::Outcome::added) ? 201 : 200);
}

CatalogBuild writable_build(const Call& call, Registry& registry) {
  const std::string hex = parse_digest_prefix(call.parameter(0));
  if (registry.catalog().find_builds(hex).empty()) {
    throw HttpError(404, "no build in the registry has a digest that starts with " + hex,
                    "`tfget search` shows the digests");
  }
  CatalogBuild build = registry.find_build(hex);
  call.require_project(build.project);
  return build;
}

Reply yank(const Call& call) {
  const Json body = call.read_json(limits::request_body, "the request");
  const std::string& reason = body.view()["reason"].str();
  if (trim(reason).empty()) {
    body.view()["reason"].reject("is empty, and readers are to be told why");
  }
  const Service::Lease registry = call.registry();
  return Reply::json(yank_json(
      registry->yank(writable_build(call, *registry).sha256.hex(), reason, current_time()),
      reason));
}

Reply unyank(const Call& call) {
  const std::string bytes = call.read_body(limits::request_body, "the request");
  const Json body = bytes.empty() ? Json::object() : Json::parse(bytes, "the request");
  const Service::Lease registry = call.registry();
  return Reply::json(
      yank_json(registry->yank(writable_build(call, *registry).sha256.hex(), std::nullopt,
                               current_time(), body.view()["reason"].str_or()),
                std::nullopt));
}

}  // namespace

void add_publish_routes(Routes& routes, Intake& intake) {
  const auto add = [&](const char* method, const char* pattern,
                       std::function<Reply(Call&)> answer) {
    routes.push_back({method, pattern, Gate::publish, Voice::json, std::move(answer)});
  };
  add("GET", "/api/v1/whoami", show_caller);
  add("GET", "/api/v1/uploads/{sha256}",
      [&intake](Call& call) { return show_upload(call, intake.uploads()); });
  add("PATCH", "/api/v1/uploads/{sha256}",
      [&intake](Call& call) { return continue_upload(call, intake.uploads()); });
  add("POST", "/api/v1/builds", [&intake](Call& call) { return publish(call, intake); });
  add("POST", "/api/v1/builds/{sha256}/yank", yank);
  add("POST", "/api/v1/builds/{sha256}/unyank", unyank);
}

}  // namespace tfget
