#include "registry/net/connection.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/serializer.hpp>

#include "registry/net/happy_eyeballs.hpp"
#include "registry/net/system_settings.hpp"
#include "schema/base/encoding.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"
#include "schema/base/trace.hpp"

namespace tfget::inline net {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

/// A Beast body that hands each piece to a sink and keeps nothing.
struct SinkBody {
  using value_type = const ByteSink*;

  class reader {
   public:
    template <class Header>
    reader(Header& /*header*/, value_type& sink) : m_sink(sink) {}
    void init(const boost::optional<std::uint64_t>& /*length*/, error_code& error) { error = {}; }
    std::size_t put(const asio::const_buffer& piece, error_code& error) {
      error = {};
      (*m_sink)({static_cast<const char*>(piece.data()), piece.size()});
      return piece.size();
    }
    void finish(error_code& error) { error = {}; }

   private:
    value_type& m_sink;
  };
};

/// In one piece, so that it takes one packet and one TLS record. Any body is streamed after it.
std::string request_head(std::string_view method, std::string_view target,
                         const HttpHeaders& headers) {
  constexpr std::size_t longest_value = 63 * limits::kib;  // Beast counts in 16 bits.
  http::request<http::empty_body> request;
  request.method_string(method);
  request.target(target);
  for (const auto& [name, value] : headers) {
    if (value.find_first_of("\r\n") != std::string::npos) {
      fail(ErrorKind::usage, "the {} header may not hold a line break", name);
    }
    if (value.size() > longest_value) {
      fail(ErrorKind::usage, "the {} header is over the limit of {}", name,
           human_size(longest_value));
    }
    request.set(name, value);
  }
  std::string head;
  error_code never;  // Only a body can fail.
  http::request_serializer<http::empty_body>(request).next(
      never, [&](error_code& /*error*/, const auto& buffers) {
        head = boost::beast::buffers_to_string(buffers);
      });
  return head;
}

}  // namespace

std::string HttpResponse::header(const std::string& name) const {
  return lookup(headers, name).value_or("");
}

struct TlsContext::State {
  asio::ssl::context context{asio::ssl::context::tls_client};
};

TlsContext::TlsContext(const Strings& authorities, const std::string& client_certificate)
    : m_state(std::make_unique<State>()) {
  auto& context = m_state->context;
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  trust_system_authorities(context.native_handle());
  std::string current;
  try {
    for (const auto& path : authorities) {
      current = path;
      is_folder(path) ? context.add_verify_path(path) : context.load_verify_file(path);
    }
    if (current = client_certificate; !current.empty()) {
      context.use_certificate_chain_file(current);
      context.use_private_key_file(current, asio::ssl::context::pem);
    }
  } catch (const boost::system::system_error& error) {
    fail(ErrorKind::usage, "cannot read certificates from {}: {}", current,
         is_file(current) ? error.code().message() : "there is no such file");
  }
}

TlsContext::~TlsContext() = default;

class HttpConnection::State {
 public:
  explicit State(HttpRoute route) : m_route(std::move(route)) {
    connect(m_route.proxy.value_or(m_route.server));
    if (m_route.server.scheme != "https") {
      return;
    }
    if (m_route.proxy) {
      open_tunnel();
    }
    shake_hands();
  }

  HttpResponse request(const Url& url, HttpHeaders headers, const HttpSending& sending) {
    const bool relayed = m_route.proxy && !m_tls;
    headers["host"] = url.authority();
    if (relayed) {
      add_proxy_credentials(headers);
    }
    if (sending.body != nullptr) {
      headers["content-length"] = std::to_string(sending.length);
    }
    write(request_head(sending.method, relayed ? url.str() : url.path + url.query, headers));
    m_sent_all = sending.body == nullptr || write_body(sending);
    HttpResponse response{read_head(sending.method == "HEAD"), {}, url};
    trace(fmt::format("{} {}: {}", sending.method, url.shown(), response.status));
    for (const auto& field : m_parser->get()) {
      response.headers[lower(std::string(field.name_string()))] = std::string(field.value());
    }
    return response;
  }

  void read_body(const ByteSink& sink) {
    m_parser->get().body() = &sink;
    m_parser->eager(true);
    parse_until([&] { return m_parser->is_done(); });
  }

  bool reusable() const {
    return m_sent_all && m_parser && m_parser->is_done() && m_parser->keep_alive() &&
           m_buffer.size() == 0;
  }

 private:
  /// Runs one asynchronous step to its end, watching the clock and the interrupt flag. Its handler
  /// refers to this frame, but can run only inside it: after a throw the context is never run
  /// again.
  template <class Start>
  error_code await(Start start) {
    std::optional<error_code> result;
    start([&result](error_code error) { result = error; });
    m_io.restart();
    const auto deadline =
        std::chrono::steady_clock::now() + std::chrono::seconds(m_route.timeout_seconds);
    while (m_io.run_for(std::chrono::milliseconds(100)), !result) {
      throw_if_interrupted();
      if (std::chrono::steady_clock::now() >= deadline) {
        throw TransientError(fmt::format("no answer came in {} seconds", m_route.timeout_seconds));
      }
    }
    return *result;
  }

  void connect(const Url& peer) {
    tcp::resolver::results_type addresses;
    error_code error = await([&](auto done) {
      m_resolver.async_resolve(
          peer.host, std::to_string(peer.port),
          [&addresses, done](error_code result, tcp::resolver::results_type found) {
            addresses = std::move(found);
            done(result);
          });
    });
    if (!error) {
      error = await([&](auto done) { async_connect_fastest(m_socket, addresses, done); });
    }
    if (error) {
      throw TransientError(fmt::format("cannot connect to {}{}: {}",
                                       m_route.proxy ? "the proxy " : "", peer.authority(true),
                                       error.message()));
    }
    m_socket.set_option(tcp::no_delay(true));
  }

  void add_proxy_credentials(HttpHeaders& headers) const {
    if (!m_route.proxy->credentials.empty()) {
      headers["proxy-authorization"] = "Basic " + to_base64(m_route.proxy->credentials);
    }
  }

  void open_tunnel() {
    HttpHeaders headers{{"host", m_route.server.authority(true)}};
    add_proxy_credentials(headers);
    write(request_head("CONNECT", m_route.server.authority(true), headers));
    const int status = read_head(false);
    if (status / 100 != 2) {
      fail(ErrorKind::unreachable, "the proxy {} refused the connection with HTTP {}",
           m_route.proxy->authority(true), status);
    }
    m_buffer.clear();
  }

  void shake_hands() {
    const std::string& host = m_route.server.host;
    SSL* ssl = m_tls.emplace(m_socket, m_route.tls->m_state->context).native_handle();
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host.c_str()) != 1) {
      SSL_set1_host(ssl, host.c_str());
      SSL_set_tlsext_host_name(ssl, host.c_str());
    }
    m_tls->set_verify_mode(m_route.check_certificate ? asio::ssl::verify_peer
                                                     : asio::ssl::verify_none);
    const error_code error =
        await([&](auto done) { m_tls->async_handshake(asio::ssl::stream_base::client, done); });
    if (const long verdict = SSL_get_verify_result(ssl);
        error && m_route.check_certificate && verdict != X509_V_OK) {
      throw Error(
          ErrorKind::unreachable,
          fmt::format("the TLS certificate of {} is not trusted: {}", host,
                      X509_verify_cert_error_string(verdict)),
          "if your organisation has its own CA, name its certificate file in SSL_CERT_FILE or "
          "in pip's `cert` setting");
    }
    if (error) {
      throw TransientError("the TLS handshake failed: " + error.message());
    }
  }

  void write(std::string_view bytes) {
    for (std::size_t sent = 0; sent < bytes.size();) {
      const error_code error = transfer(sent, [&](auto& stream, auto done) {
        stream.async_write_some(asio::buffer(bytes) + sent, done);
      });
      if (error) {
        throw TransientError("the connection was lost: " + error.message());
      }
    }
  }

  /// False if the server stopped taking it. It may have answered first, to say why.
  bool write_body(const HttpSending& sending) {
    std::uint64_t sent = 0;
    try {
      sending.body->stream(sending.offset, sending.length, [&](std::string_view piece) {
        write(piece);
        sent += piece.size();
        if (sending.on_progress) {
          sending.on_progress(sent);
        }
      });
    } catch (const TransientError&) {
      if (error_code ignored; m_socket.available(ignored) == 0) {
        throw;
      }
    }
    return sent == sending.length;
  }

  /// Reads a response's header and returns its status. `is_all` says that no body can follow.
  int read_head(bool is_all) {
    constexpr int most_interim_responses = 8;
    for (int response = 0; response <= most_interim_responses; ++response) {
      m_parser.emplace();
      m_parser->skip(is_all);
      m_parser->header_limit(limits::http_header);
      m_parser->body_limit(UINT64_MAX);  // Callers bound what they accept.
      parse_until([&] { return m_parser->is_header_done(); });
      if (m_parser->get().result_int() >= 200) {
        break;
      }
    }
    return static_cast<int>(m_parser->get().result_int());
  }

  /// One read or write on whichever stream is in use; adds the bytes moved to `count`.
  template <class Operation>
  error_code transfer(std::size_t& count, Operation operation) {
    return await([&](auto done) {
      const std::function<void(error_code, std::size_t)> handler =
          [&count, done](error_code error, std::size_t size) {
            count += size;
            done(error);
          };
      m_tls ? operation(*m_tls, handler) : operation(m_socket, handler);
    });
  }

  void parse_until(const std::function<bool()>& done) {
    for (bool starved = m_buffer.size() == 0; !done();) {
      throw_if_interrupted();
      error_code error;
      if (starved && !receive()) {
        if (m_parser->got_some()) {
          m_parser->put_eof(error);
        }
        if (error || !done()) {
          throw TransientError(
              m_parser->is_header_done()
                  ? "the download was truncated: the connection closed before its end"
                  : "the connection closed without an answer");
        }
        return;
      }
      m_buffer.consume(m_parser->put(m_buffer.data(), error));
      starved = error == http::error::need_more || m_buffer.size() == 0;
      if ((error && error != http::error::need_more) ||
          (starved && m_buffer.size() > limits::http_header)) {
        fail(ErrorKind::unreachable, "the answer is not valid HTTP: {}", error.message());
      }
    }
  }

  /// False at the end of the stream.
  bool receive() {
    std::size_t size = 0;
    const error_code error = transfer(size, [&](auto& stream, auto done) {
      stream.async_read_some(m_buffer.prepare(256 * limits::kib), done);
    });
    m_buffer.commit(size);
    if (error && error != asio::error::eof && error != asio::ssl::error::stream_truncated) {
      throw TransientError("the connection was lost: " + error.message());
    }
    return !error;
  }

  HttpRoute m_route;
  bool m_sent_all = true;
  asio::io_context m_io;
  tcp::resolver m_resolver{m_io};
  tcp::socket m_socket{m_io};
  std::optional<asio::ssl::stream<tcp::socket&>> m_tls;
  boost::beast::flat_buffer m_buffer;
  std::optional<http::response_parser<SinkBody>> m_parser;
};

HttpConnection::HttpConnection(const HttpRoute& route) : m_state(std::make_unique<State>(route)) {}
HttpConnection::~HttpConnection() = default;

HttpResponse HttpConnection::request(const Url& url, HttpHeaders headers,
                                     const HttpSending& sending) {
  return m_state->request(url, std::move(headers), sending);
}
void HttpConnection::read_body(const ByteSink& sink) {
  m_state->read_body(sink);
}
bool HttpConnection::reusable() const {
  return m_state->reusable();
}

}  // namespace tfget::inline net
