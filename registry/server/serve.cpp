#include "registry/server/serve.hpp"

#include "registry/admin/members.hpp"
#include "registry/server/api/routes.hpp"
#include "registry/server/core/router.hpp"
#include "registry/server/renewer.hpp"
#include "registry/server/simple/routes.hpp"
#include "registry/server/web/routes.hpp"
#include "registry/store/bucket_tree.hpp"
#include "schema/base/files.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline server {
namespace {

/// Stores what outlives this run, and takes from the catalogue what earlier runs stored.
void settle(ServeOptions& options, const std::string& listening_at, Reporter& log) {
  ServiceOptions& service = options.service;
  if (service.redirect && !BucketAddress::of(service.folder)) {
    throw Error(ErrorKind::usage,
                fmt::format("{} has no bucket to redirect clients to", service.folder.string()),
                "leave out --redirect, or first run `tfget registry migrate` with --blobs");
  }
  if (Registry::is_copy(service.folder, service.state)) {
    if (options.is_private.value_or(false) || !service.upstreams.empty()) {
      throw Error(
          ErrorKind::usage,
          fmt::format("{} is a copy or a mirror, with no state directory for tokens or a cache",
                      service.folder.string()),
          "leave out --private and --upstream; if its state is kept elsewhere, name that with "
          "--state");
    }
    if (!options.is_private && is_marked_private(service.folder)) {
      throw Error(
          ErrorKind::usage,
          fmt::format(
              "{} is a private registry, or a mirror of one, and has no state directory with "
              "tokens",
              service.folder.string()),
          "add --public to let anyone read this copy; if it is the registry itself, name its state "
          "directory with --state");
    }
    service.heeds_mark = !options.is_private;
    return;
  }
  Registry registry = Registry::open(service.folder, service.state);
  Catalog& catalog = registry.catalog();
  const Time now = current_time();
  service.is_private = options.is_private.value_or(is_private(registry));
  set_private(registry, service.is_private, now);
  if (const BucketAddress* bucket = registry.tree().bucket();
      service.is_private && bucket != nullptr && BucketTree(*bucket).is_open_to_all()) {
    log.warn(fmt::format("the registry is private, but anyone can read it from {}", bucket->str()));
  }
  catalog.set_setting("url", service.public_url.empty() ? listening_at : service.public_url);
  registry.mark_served(service.lifetime, now + service.lifetime);
  registry.change_policy(
      [&](RegistryPolicy& policy) { policy.upstream = !service.upstreams.empty(); }, now);
}

ServerResponse health(const ServerRequest& request) {
  try {
    request.service().snapshot();
    if (request.service().is_writable()) {
      request.registry()->catalog().number("version");
    }
  } catch (const Error& error) {
    request.service().log().warn(error.what());
    throw HttpError(503, "the registry cannot be read; the server's log has the cause");
  }
  return ServerResponse::json(Json::object({{"status", "ok"}})).set("Cache-Control", "no-store");
}

ServerResponse show_metrics(const ServerRequest& request, const Metrics& metrics,
                            const HttpServer& server) {
  Service& service = request.service();
  const auto tree = service.tree();
  const bool uses_state = tree->bucket() != nullptr && service.is_writable();
  const Path& folder = uses_state ? service.state_folder() : service.options().folder;
  // A damaged file counts as long expired, which is what an alert looks for.
  const auto expiry_of = [&](const char* file) -> Time {
    try {
      const Json metadata = Json::parse(tree->read_needed(file, limits::tuf_root), file);
      return parse_time(metadata.view()["signed"]["expires"].str()).value_or(0);
    } catch (const Error&) {
      return 0;
    }
  };
  return ServerResponse::text(
             "text/plain; version=0.0.4; charset=utf-8",
             metrics.str() +
                 gauge("open_connections", "Connections that are open now.",
                       static_cast<std::int64_t>(server.open_connections())) +
                 gauge("metadata_expiry_timestamp_seconds", "When the signed metadata expires.",
                       expiry_of(PublicTree::timestamp)) +
                 gauge("root_expiry_timestamp_seconds", "When the root expires.",
                       expiry_of("root.json")) +
                 gauge("disk_free_bytes",
                       "Room left for blobs, or with a bucket for inspecting them.",
                       static_cast<std::int64_t>(free_space(folder).value_or(0))))
      .set("Cache-Control", "no-store");
}

}  // namespace

void serve(ServeOptions options, const std::function<void(const std::string& url)>& on_ready) {
  ServerLog log(stderr, options.log_requests);
  HttpServer server(options.listen, log);
  settle(options, server.url(), log);
  Service service(options.service, log);
  std::optional<Renewer> renewer;
  if (service.is_writable()) {
    renewer.emplace(service);
  }
  service.snapshot();

  UploadHandler uploads(service);
  Metrics metrics;
  Routes routes{{"GET", "/healthz", AccessLevel::open, ErrorFormat::json, health},
                {"GET", "/metrics", AccessLevel::reader, ErrorFormat::text,
                 [&](ServerRequest& request) { return show_metrics(request, metrics, server); }}};
  add_query_routes(routes);
  add_publish_routes(routes, uploads);
  add_legacy_routes(routes, uploads);
  add_access_routes(routes);
  add_fleet_routes(routes);
  add_identity_routes(routes);
  add_index_routes(routes, service);
  add_web_routes(routes);
  Router router(service, std::move(routes), error_page, log, metrics);

  log.event("info", "listening",
            Json::object({{"url", server.url()},
                          {"registry", options.service.folder.string()},
                          {"private", options.service.is_private},
                          {"writable", service.is_writable()},
                          {"version", options.service.version}}));
  on_ready(server.url());
  server.run(router);
  interrupt_process();  // No one waits for an inspection or a download that is still running.
  log.event("info", "stopped", Json::object());
}

}  // namespace tfget::inline server
