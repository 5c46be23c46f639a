#include "registry/server/http/request_parser.hpp"

#include <boost/beast/http/basic_parser.hpp>

#include "registry/server/core/limits.hpp"

namespace tfget::inline server {

namespace http = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

class RequestParser::State final : public http::basic_parser<true> {
 public:
  explicit State(HttpRequest& request) : m_request(&request) {
    header_limit(limits::request_header);
    body_limit(UINT64_MAX);  // Each route bounds what it takes.
  }

  std::size_t read(std::string_view bytes, const ByteSink* sink) {
    m_sink = sink;
    error_code error;
    const std::size_t taken = put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
    const bool starved = error == http::error::need_more;
    // A chunk's header and the trailer have no limit of their own in Beast.
    if (error == http::error::header_limit ||
        (starved && bytes.size() - taken > limits::request_header)) {
      throw HttpError(431, fmt::format("the request's header is longer than the limit of {} bytes",
                                       limits::request_header));
    }
    if (error && !starved) {
      throw HttpError(400, "the request is not valid HTTP: " + error.message());
    }
    return taken;
  }

  bool is_old() const { return m_old; }

 private:
  void on_request_impl(http::verb /*verb*/, Text method, Text target, int version,
                       error_code& /*error*/) override {
    if (target.size() > limits::request_target) {
      throw HttpError(414, fmt::format("the address is longer than the limit of {} bytes",
                                       limits::request_target));
    }
    const auto [path, query] = cut(target, "?");
    m_request->method = method;
    m_request->path = path;
    m_request->query = query;
    m_old = version < 11;
    if (const auto scheme = path.find("://");
        !path.starts_with('/') && scheme != std::string_view::npos) {
      m_request->path = "/" + std::string(cut(path.substr(scheme + 3), "/").second);
    }
  }

  void on_field_impl(http::field /*field*/, Text name, Text value, error_code& /*error*/) override {
    if (!is_header_done()) {
      std::string& values = m_request->headers[lower(name)];
      values.append(values.empty() ? "" : ", ").append(value);
    }
  }

  void on_header_impl(error_code& /*error*/) override {
    // A proxy and this server must never disagree about where a request ends.
    if (m_request->headers.contains("transfer-encoding") &&
        lower(m_request->header("transfer-encoding")) != "chunked") {
      throw HttpError(400, "the only transfer encoding that is taken is `chunked`");
    }
    m_request->length =
        chunked()
            ? std::nullopt
            : std::optional(parse_uint(trim(cut(m_request->header("content-length"), ",").first))
                                .value_or(0));
  }

  std::size_t on_body_impl(Text body, error_code& /*error*/) override {
    (*m_sink)(body);
    return body.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*rest*/, Text body, error_code& error) override {
    return on_body_impl(body, error);
  }

  void on_response_impl(int /*status*/, Text /*reason*/, int /*version*/,
                        error_code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/,
                         error_code& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/,
                            error_code& /*error*/) override {}
  void on_finish_impl(error_code& /*error*/) override {}
#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(http::field /*field*/, Text /*name*/, Text /*value*/,
                             error_code& /*error*/) override {}
#endif

  HttpRequest* m_request;
  const ByteSink* m_sink = nullptr;
  bool m_old = false;
};

RequestParser::RequestParser(HttpRequest& request) : m_state(std::make_unique<State>(request)) {}
RequestParser::~RequestParser() = default;

std::size_t RequestParser::read_head(std::string_view bytes) {
  return m_state->read(bytes, nullptr);
}

std::size_t RequestParser::read_body(std::string_view bytes, const ByteSink& sink) {
  m_state->eager(true);
  return m_state->read(bytes, &sink);
}

bool RequestParser::has_head() const {
  return m_state->is_header_done();
}
bool RequestParser::is_done() const {
  return m_state->is_done();
}
bool RequestParser::keeps_alive() const {
  return m_state->keep_alive();
}
bool RequestParser::is_old() const {
  return m_state->is_old();
}

}  // namespace tfget::inline server
