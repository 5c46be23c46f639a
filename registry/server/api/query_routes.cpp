#include <algorithm>
#include <map>

#include "embedded/build_schema_json.hpp"
#include "embedded/common_schema_json.hpp"
#include "embedded/host_schema_json.hpp"
#include "embedded/openapi_json.hpp"
#include "registry/choose/report.hpp"
#include "registry/server/api/routes.hpp"
#include "registry/server/core/limits.hpp"
#include "registry/server/web/fit.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/hand_written.hpp"

namespace tfget::inline server {
namespace {

constexpr std::size_t most_hosts = 16;

/// The OpenAPI file, with the definitions that it takes from other files among its own components.
Json bundled_description() {
  const std::map<std::string, std::string_view> shared{
      {"build.schema.json", embedded::build_schema_json},
      {"common.schema.json", embedded::common_schema_json},
      {"host.schema.json", embedded::host_schema_json}};
  const auto with_local_references = [&](std::string_view file) {
    std::string text = replace_all(file, "#/$defs/", "#/components/schemas/");
    for (const auto& other : shared) {
      text = replace_all(text, other.first + "#", "#");
    }
    return Json::parse(text, "the description of the API");
  };
  Json description = with_local_references(embedded::openapi_json);
  Json components = description.view()["components"].copy();
  Json schemas = components.view()["schemas"].copy();
  for (const auto& file : shared) {
    const Json document = with_local_references(file.second);
    for (const auto& [name, schema] : document.view()["$defs"].members()) {
      schemas.set(name, schema.copy());
    }
  }
  description.set("components", components.set("schemas", std::move(schemas)));
  return description;
}

ServerResponse describe_api(const ServerRequest& request) {
  Json description = bundled_description();
  description.set("servers", Json::array().push(Json::object({{"url", request.public_url()}})));
  ServerResponse reply = ServerResponse::json(description);
  reply.reusable_seconds = 3600;
  return reply;
}

ServerResponse describe_registry(const ServerRequest& request) {
  Service& service = request.service();
  const auto snapshot = service.snapshot();
  return ServerResponse::json(Json::object({{"version", service.options().version},
                                            {"projects", snapshot->projects().size()},
                                            {"private", service.is_private()},
                                            {"writable", service.is_writable()},
                                            {"upstream", !service.options().upstreams.empty()},
                                            {"largest_upload", service.options().largest_upload}}));
}

ServerResponse search(const ServerRequest& request) {
  static const Strings known{"name",  "isa",    "cc", "cuda",   "cudnn",
                             "glibc", "python", "os", "offset", "limit"};
  for (const auto& [name, value] : request.query()) {
    // A misspelt filter would silently admit everything.
    if (!includes(known, name)) {
      fail(ErrorKind::usage, "{} is not among the parameters: {}", quoted_input(name),
           join(known, ", "));
    }
  }
  const SearchResults found = request.service().snapshot()->search(
      {.name = request.query("name"),
       .filter = {request.query("isa"), request.query("cc"), request.query("cuda"),
                  request.query("cudnn"), request.query("glibc"), request.query("python"),
                  request.query("os")},
       .offset = request.query_number("offset", 0, 0, INT32_MAX),
       .limit = request.query_number("limit", 100, 1, limits::page_of_results)});
  return ServerResponse::json(
      Json::object({{"total", found.total}})
          .set("builds", Json::array(found.builds, [](const CandidatePtr& build) {
                 return candidate_json(*build);
               })));
}

std::vector<Host> hosts_in(const JsonView& body) {
  std::vector<JsonView> documents = body["hosts"].items();
  if (!body["host"].is_null()) {
    documents.push_back(body["host"]);
  }
  if (documents.empty() || documents.size() > most_hosts) {
    body.reject(fmt::format("must have a `host`, or up to {} `hosts`", most_hosts));
  }
  std::vector<Host> hosts = mapped(documents, read_written_host);
  std::ranges::for_each(hosts, check_judgeable);
  return hosts;
}

ServerResponse resolve(const ServerRequest& request) {
  const Json sent = request.read_json(limits::request_body, "the request");
  const JsonView body = sent.view();
  const auto wanted = body["spec"].as<Requirement>();
  if (!wanted.url.empty()) {
    body["spec"].reject("names a URL, and a registry chooses only among its own builds");
  }
  const auto snapshot = request.service().snapshot();
  const Device device = parse_device(body["device"].str_or("auto"));
  std::vector<Host> hosts = hosts_in(body);
  // Of a machine's Pythons, take the one that a new environment would get.
  if (Host& first = hosts.front(); hosts.size() == 1 && !first.interpreters.empty()) {
    if (const auto python = fit_of(*snapshot, wanted, device, first).python;
        python && python != first.python) {
      first.python = python;
      first.python_abi.clear();
    }
  }
  const Selection selection = snapshot->choose(wanted, hosts, device);
  std::vector<Judged> rejected = rejected_in(selection);
  const std::size_t total = rejected.size();
  rejected.resize(std::min<std::size_t>(total, limits::page_of_results));
  return ServerResponse::json(
      Json::object(
          {{"chosen", selection.ranked.empty() ? Json() : judged_json(selection.ranked.front())},
           {"device", to_string(selection.device)},
           {"rejected_total", total}})
          .set("rejected", Json::array(rejected, judged_json)));
}

}  // namespace

void add_query_routes(Routes& routes) {
  routes.insert(
      routes.end(),
      {{"GET", "/api/v1/openapi.json", AccessLevel::open, ErrorFormat::json, describe_api},
       {"GET", "/api/v1/registry", AccessLevel::reader, ErrorFormat::json, describe_registry},
       {"GET", "/api/v1/search", AccessLevel::reader, ErrorFormat::json, search},
       {"POST", "/api/v1/resolve", AccessLevel::reader, ErrorFormat::json, resolve}});
}

}  // namespace tfget::inline server
