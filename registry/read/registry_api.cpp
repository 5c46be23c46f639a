#include "registry/read/registry_api.hpp"

#include <algorithm>

#include "registry/net/response.hpp"
#include "registry/read/api_codes.hpp"
#include "schema/base/limits.hpp"

namespace tfget::inline read {
namespace {

/// Small enough for a proxy's usual limit once that has been raised at all, and large enough that
/// the pause between two costs nothing.
constexpr std::uint64_t largest_piece = 64 * limits::mib;
constexpr std::uint64_t smallest_piece = 256 * limits::kib;

/// A refusal by something that stands before the server, which a smaller body may pass.
class ProxyLimit : public Error {
 public:
  ProxyLimit()
      : Error(ErrorKind::usage, "a proxy in front of the server refused the request as too large",
              "raise the proxy's limit on the size of a request body") {}
};

std::optional<Json> as_object(std::string_view bytes) {
  auto document = unless_error([&] { return Json::parse(bytes, "the server's answer"); });
  return document && document->view().is_object() ? std::move(document) : std::nullopt;
}

[[noreturn]] void reject(const HttpResponse& response, const std::optional<Json>& answer) {
  const int status = response.status;
  const bool explained = answer && answer->view()["error"].is_object();
  const std::string message = explained ? answer->view()["error"]["message"].str()
                                        : fmt::format("the server answered HTTP {}", status);
  const std::string code = explained ? answer->view()["error"]["code"].str_or() : "";
  if (status == 408 || (status == 409 && code.empty()) || status == 429 ||
      (status >= 500 && status != 501 && status != 507)) {
    throw TransientError(message, asked_wait(response));
  }
  if (!explained && status == 413) {
    throw ProxyLimit();
  }
  if (!explained) {
    throw Error(
        ErrorKind::unreachable, message,
        "this needs the URL of a `tfget registry serve` server, without /simple/ or /legacy/; "
        "a static copy of a registry can only be read");
  }
  const JsonView error = answer->view()["error"];
  ErrorKind kind = ErrorKind::failure;
  for (const ErrorKind known : {ErrorKind::usage, ErrorKind::no_fit, ErrorKind::integrity}) {
    kind = error["kind"].str_or() == to_string(known) ? known : kind;
  }
  const bool is_refused = status == 401 || status == 403;
  throw Error(is_refused ? ErrorKind::unreachable : kind, message, error["hint"].str_or(),
              error["details"].strings())
      .with_code(is_refused ? std::string(refusal_code) : code);
}

}  // namespace

RegistryApi::RegistryApi(const Url& registry, Fetcher& fetcher)
    : m_registry(registry.as_folder()), m_fetcher(&fetcher) {
  fetcher.remember_registry(m_registry);
}

Json RegistryApi::exchange(const std::string& path, const HttpSending& sending) const {
  HttpHeaders headers{{"accept", "application/json"}};
  if (sending.body != nullptr) {
    headers["content-type"] =
        sending.method == "PATCH" ? "application/octet-stream" : "application/json";
  }
  const auto [response, bytes] = m_fetcher->exchange(m_registry.resolve("api/v1/" + path), headers,
                                                     sending, limits::index_page);
  auto answer = as_object(bytes);
  if (response.status / 100 != 2 || !answer) {
    reject(response, answer);
  }
  return std::move(*answer);
}

Json RegistryApi::get(const std::string& path) const {
  Json answer;
  m_fetcher->retry("asking " + m_registry.shown() + " failed",
                   [&] { answer = exchange(path, {}); });
  return answer;
}

Json RegistryApi::post(const std::string& path, const Json& body) const {
  const std::string bytes = body.dump();
  const MemorySource source(bytes);
  Json answer;
  m_fetcher->retry("asking " + m_registry.shown() + " failed",
                   [&] { answer = exchange(path, {"POST", &source, 0, source.size()}); });
  return answer;
}

void RegistryApi::upload(const File& file, const Digest& sha256, const std::string& label,
                         Reporter& reporter) const {
  const std::string path = "uploads/" + sha256.hex();
  const auto offset_in = [](const Json& answer) { return answer.view()["offset"].size(); };
  std::uint64_t offset = 0;
  std::uint64_t piece = largest_piece;
  const auto send_rest = [&] {
    offset = offset_in(exchange(fmt::format("{}?size={}", path, file.size()), {}));
    while (offset < file.size()) {
      const std::uint64_t length = std::min(piece, file.size() - offset);
      const auto show = [&](std::uint64_t sent) {
        reporter.progress(label, offset + sent, file.size());
      };
      try {
        offset = offset_in(exchange(fmt::format("{}?offset={}&size={}", path, offset, file.size()),
                                    {"PATCH", &file, offset, length, show}));
      } catch (const ProxyLimit&) {
        if (length <= smallest_piece) {
          throw;
        }
        piece = std::max(length / 4, smallest_piece);
      }
    }
  };
  m_fetcher->retry("cannot upload to " + m_registry.shown(), send_rest, [&] { return offset; });
  reporter.finished(label);
}

}  // namespace tfget::inline read
