#include "registry/server/web/routes.hpp"

#include "embedded/copy_js.hpp"
#include "embedded/icon_svg.hpp"
#include "embedded/style_css.hpp"
#include "registry/server/web/feedback/api.hpp"
#include "registry/server/web/frame.hpp"
#include "registry/server/web/pages.hpp"

namespace tfget::inline server {
namespace {

/// Open to all, so that the page that asks for a token has its style.
Route asset(const std::string& name, const char* type, std::string_view bytes) {
  return {"GET", "/static/" + name, AccessLevel::open, ErrorFormat::text,
          [type, bytes](ServerRequest&) { return ServerResponse::text(type, std::string(bytes)); }};
}

std::string_view headline_of(int status) {
  switch (status) {
    case 401:
      return "This page is private";
    case 403:
      return "Not allowed";
    case 404:
      return "Not found";
    case 410:
      return "Deleted";
    default:
      return status < 500 ? "That request cannot be answered" : "The registry has a problem";
  }
}

}  // namespace

void add_web_routes(Routes& routes) {
  routes.insert(
      routes.end(),
      {{"GET", "/", AccessLevel::reader, ErrorFormat::page, home_page},
       {"GET", "/projects/{name}", AccessLevel::reader, ErrorFormat::page, project_page},
       {"GET", "/projects/{name}/{sha256}", AccessLevel::reader, ErrorFormat::page, build_page},
       {"GET", "/check", AccessLevel::reader, ErrorFormat::page, check_page},
       {"POST", "/check", AccessLevel::reader, ErrorFormat::page, check_page},
       {"GET", "/wanted", AccessLevel::reader, ErrorFormat::page, wanted_page},
       {"GET", "/fleet", AccessLevel::member, ErrorFormat::page, fleet_page},
       {"GET", "/admin", AccessLevel::admin, ErrorFormat::page, admin_page},
       {"GET", "/account", AccessLevel::open, ErrorFormat::page, account_page},
       {"GET", "/login", AccessLevel::open, ErrorFormat::page, start_login},
       {"GET", "/login/callback", AccessLevel::open, ErrorFormat::page, finish_login},
       {"POST", "/logout", AccessLevel::open, ErrorFormat::page, sign_out},
       {"POST", "/api/v1/reports", AccessLevel::member, ErrorFormat::json, post_report},
       {"GET", "/api/v1/requests", AccessLevel::reader, ErrorFormat::json, list_requests},
       {"POST", "/api/v1/requests", AccessLevel::member, ErrorFormat::json, post_request},
       asset("style.css", "text/css; charset=utf-8", embedded::style_css),
       asset("copy.js", "text/javascript; charset=utf-8", embedded::copy_js),
       asset("icon.svg", "image/svg+xml", embedded::icon_svg)});
}

ServerResponse error_page(int status, const Error& error, const std::string& root) {
  const Html content = html(
      R"(<div class="problem"><p class="status">{}</p><h1>{}</h1>{}{}<a class="button" href="{}">All projects</a></div>)",
      status, headline_of(status), error_notice(error),
      status == 401
          ? html("<p>When the browser asks, give any user name, and a token as the password.</p>")
          : Html(),
      root);
  return Page{std::string(headline_of(status)), SiteSection::none, content, status}.reply(root);
}

}  // namespace tfget::inline server
