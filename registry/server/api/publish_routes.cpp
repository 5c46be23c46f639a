#include "registry/choose/report.hpp"
#include "registry/server/api/routes.hpp"
#include "registry/server/core/limits.hpp"

namespace tfget::inline server {
namespace {

BlobId upload_named(const ServerRequest& request) {
  if (!request.query().contains("size")) {
    fail(ErrorKind::usage, "`size` must give the size of the whole file");
  }
  return {Digest::parse(request.parameter(0)), request.query_number("size", 0, 1, INT64_MAX)};
}

ServerResponse offset_reply(std::uint64_t offset) {
  return ServerResponse::json(Json::object({{"offset", offset}})).set("Cache-Control", "no-store");
}

/// Who the caller is, and with `key`, whether that key may publish.
ServerResponse show_caller(const ServerRequest& request) {
  const Grant& grant = *request.grant();
  const Json publisher = request.query().contains("key") && !grant.is_by_identity()
                             ? Json(enrolled_key(*request.registry(), {request.query("key")}).first)
                             : Json();
  return ServerResponse::json(grant.to_json().set("publisher", publisher))
      .set("Cache-Control", "no-store");
}

ServerResponse show_upload(const ServerRequest& request, const Uploads& uploads) {
  const BlobId file = upload_named(request);
  const std::uint64_t offset = uploads.received(*request.grant(), file);
  uploads.check_room(file.size, offset);
  return offset_reply(offset);
}

ServerResponse continue_upload(const ServerRequest& request, Uploads& uploads) {
  const BlobId file = upload_named(request);
  return offset_reply(
      uploads.append(request, file, request.query_number("offset", 0, 0, file.size)));
}

ServerResponse publish(const ServerRequest& request, UploadHandler& handler) {
  const Json body = request.read_json(limits::statement_body, "the request");
  if (!body.view()["envelope"].is_object()) {
    body.view()["envelope"].reject("must be a DSSE envelope");
  }
  const auto published = handler.take_signed(request, body.view());
  if (!published) {
    return ServerResponse::json(Json::object({{"status", "inspecting"}}), 202);
  }
  return ServerResponse::json(
      *published,
      published->view()["status"].str() == to_string(Registry::Outcome::added) ? 201 : 200);
}

CatalogBuild writable_build(const ServerRequest& request, Registry& registry) {
  CatalogBuild build = build_named(request, registry);
  request.require_project(build.project);
  return build;
}

ServerResponse yank(const ServerRequest& request) {
  const Json body = request.read_json(limits::request_body, "the request");
  const std::string& reason = body.view()["reason"].str();
  if (trim(reason).empty()) {
    body.view()["reason"].reject("is empty, and must tell users why the build is yanked");
  }
  const Service::Lease registry = request.registry();
  return ServerResponse::json(yank_json(
      registry->yank(writable_build(request, *registry).sha256.hex(), reason, current_time()),
      reason));
}

ServerResponse unyank(const ServerRequest& request) {
  const std::string bytes = request.read_body(limits::request_body, "the request");
  const Json body = bytes.empty() ? Json::object() : Json::parse(bytes, "the request");
  const Service::Lease registry = request.registry();
  return ServerResponse::json(
      yank_json(registry->yank(writable_build(request, *registry).sha256.hex(), std::nullopt,
                               current_time(), body.view()["reason"].str_or()),
                std::nullopt));
}

}  // namespace

void add_publish_routes(Routes& routes, UploadHandler& handler) {
  const auto add = [&](const char* method, const char* pattern,
                       std::function<ServerResponse(ServerRequest&)> answer) {
    routes.push_back({method, pattern, AccessLevel::publish, ErrorFormat::json, std::move(answer)});
  };
  add("GET", "/api/v1/whoami", show_caller);
  add("GET", "/api/v1/uploads/{sha256}",
      [&handler](ServerRequest& request) { return show_upload(request, handler.uploads()); });
  add("PATCH", "/api/v1/uploads/{sha256}",
      [&handler](ServerRequest& request) { return continue_upload(request, handler.uploads()); });
  add("POST", "/api/v1/builds",
      [&handler](ServerRequest& request) { return publish(request, handler); });
  add("POST", "/api/v1/builds/{sha256}/yank", yank);
  add("POST", "/api/v1/builds/{sha256}/unyank", unyank);
}

CatalogBuild build_named(const ServerRequest& request, Registry& registry) {
  const std::string hex = parse_digest_prefix(request.parameter(0));
  if (registry.catalog().find_builds(hex).empty()) {
    throw HttpError(404, "no build in the registry has a digest that starts with " + hex,
                    "`tfget search` shows the digests");
  }
  return registry.find_build(hex);
}

}  // namespace tfget::inline server
