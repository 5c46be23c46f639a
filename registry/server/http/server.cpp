#include "registry/server/http/server.hpp"

#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>
#include <thread>

#include "registry/server/http/connection.hpp"
#include "registry/server/http/socket_channel.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline server {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using Clock = Channel::Clock;

constexpr std::chrono::milliseconds tick{100};
/// Past the limit, this many more are held just long enough to be told so.
constexpr std::size_t most_refused = 128;

tcp::endpoint parse_address(std::string_view text, asio::io_context& io) {
  const auto colon = text.rfind(':');
  const bool port_alone = colon == std::string_view::npos;
  const auto port = parse_uint(port_alone ? text : text.substr(colon + 1));
  if (!port || *port > UINT16_MAX) {
    fail(ErrorKind::usage, "{} is not an address to listen on, such as 127.0.0.1:8470 or [::]:8470",
         quoted_input(text));
  }
  const std::string host = join(words(port_alone ? "" : text.substr(0, colon), "[]"), "");
  error_code error;
  const auto found =
      tcp::resolver(io).resolve(host.empty() || host == "localhost" ? "127.0.0.1" : host,
                                std::to_string(*port), tcp::resolver::passive, error);
  if (error) {
    fail(ErrorKind::usage, "cannot listen on {}: {}", quoted_input(text), error.message());
  }
  return *found.begin();
}

/// One thread, and the connections that it serves.
class Loop {
 public:
  enum class Mode { serving, draining, closing };

  explicit Loop(const std::atomic<Mode>& mode) : m_mode(&mode) { watch(); }

  asio::io_context& io() { return m_io; }

  void adopt(const std::shared_ptr<TimedChannel>& channel,
             const std::shared_ptr<ServerConnection>& connection,
             const std::optional<HttpError>& refusal) {
    asio::post(m_io, [this, channel, connection, refusal] {
      m_peers.push_back({channel, connection});
      connection->start(refusal);
    });
  }

 private:
  struct Peer {
    std::weak_ptr<TimedChannel> channel;
    std::weak_ptr<ServerConnection> connection;
  };

  void watch() {
    const auto now = Clock::now();
    const Mode mode = *m_mode;
    std::erase_if(m_peers, [&](const Peer& peer) {
      const auto channel = peer.channel.lock();
      const auto connection = peer.connection.lock();
      if (!connection) {
        return true;
      }
      const bool ends =
          mode == Mode::closing || (mode == Mode::draining && connection->is_resting());
      ends ? channel->close() : channel->check_deadline(now);
      return false;
    });
    m_timer.expires_after(tick);
    m_timer.async_wait([this](error_code) { watch(); });
  }

  const std::atomic<Mode>* m_mode;
  asio::io_context m_io{1};
  asio::steady_timer m_timer{m_io};
  std::vector<Peer> m_peers;
};

}  // namespace

class HttpServer::State {
 public:
  State(ListenOptions options, Reporter& log) : m_options(std::move(options)), m_log(&log) {
    load_certificate();
    // Each connection may have a file open beside its socket.
    const std::uint64_t files = allow_many_open_files();
    if (const std::uint64_t room =
            std::max<std::uint64_t>(files / 2, 2 * most_refused) - most_refused;
        room < m_options.connections) {
      log.warn(fmt::format("the limit of {} open files allows only {} connections", files, room));
      m_options.connections = room;
    }
    m_endpoint = parse_address(m_options.address, m_io);
    try {
      m_acceptor = tcp::acceptor(m_io, m_endpoint);
    } catch (const boost::system::system_error& error) {
      throw Error(ErrorKind::failure,
                  fmt::format("cannot listen on {}: {}", m_options.address, error.code().message()),
                  "choose another address with --listen");
    }
    m_endpoint = m_acceptor.local_endpoint();
    m_context.idle = std::chrono::seconds(m_options.idle_seconds);
  }

  std::string url() const {
    const std::string address = m_endpoint.address().to_string();
    return fmt::format("{}://{}:{}", m_options.certificate.empty() ? "http" : "https",
                       m_endpoint.address().is_v6() ? "[" + address + "]" : address,
                       m_endpoint.port());
  }

  std::size_t open_connections() const { return m_open; }

  void run(HttpHandler& handler) {
    m_context.handler = &handler;
    std::vector<std::thread> threads;
    while (m_loops.size() < worker_count()) {
      threads.emplace_back([this, &loop = m_loops.emplace_back(m_mode)] { run_loop(loop.io()); });
    }
    accept();
    await_signal();
    run_loop(m_io);
    m_context.workers.finish();
    for (Loop& loop : m_loops) {
      loop.io().stop();
    }
    std::ranges::for_each(threads, &std::thread::join);
  }

 private:
  void load_certificate() {
    if (!m_options.certificate.empty()) {
      m_identity = load_identity(m_options.certificate, m_options.key);
    }
  }

  /// An exception, such as a lack of memory, costs only the connection that met it.
  void run_loop(asio::io_context& io) const {
    while (!io.stopped()) {
      try {
        io.run();
      } catch (const std::exception& error) {
        m_log->warn(fmt::format("a connection failed: {}", error.what()));
      }
    }
  }

  void accept() {
    m_loops.splice(m_loops.end(), m_loops, m_loops.begin());
    m_acceptor.async_accept(m_loops.front().io(), [this](error_code error, Socket socket) {
      if (!m_acceptor.is_open()) {
        return;
      }
      if (error) {
        m_log->warn("cannot accept a connection: " + error.message());
        std::this_thread::sleep_for(tick);
      }
      Loop& loop = m_loops.front();
      accept();
      if (!error && m_open < m_options.connections + most_refused) {
        admit(std::move(socket), loop);
      }
    });
  }

  void admit(Socket socket, Loop& loop) {
    const auto channel = make_channel(std::move(socket), m_identity);
    std::optional<HttpError> refusal;
    if (++m_open > m_options.connections) {
      refusal.emplace(
          429, fmt::format("the server is at its limit of {} connections", m_options.connections));
    }
    const std::shared_ptr<ServerConnection> connection(new ServerConnection(channel, m_context),
                                                       [this](const ServerConnection* ended) {
                                                         delete ended;
                                                         --m_open;
                                                       });
    loop.adopt(channel, connection, refusal);
  }

  void await_signal() {
    m_signals.async_wait([this](error_code, int signal) {
      await_signal();
      if (signal != SIGHUP) {
        return drain();
      }
      try {
        load_certificate();
        m_log->note(m_identity ? "reloaded the certificate" : "there is no certificate to reload");
      } catch (const Error& error) {
        m_log->warn(fmt::format("kept the old certificate: {}", error.what()));
      }
    });
  }

  void drain() {
    if (m_context.draining.exchange(true)) {
      m_drained_by = Clock::now();
      return;
    }
    m_log->note(fmt::format("draining {}", count_of(m_open, "connection")));
    m_acceptor.close();
    m_drained_by = Clock::now() + std::chrono::seconds(m_options.drain_seconds);
    // For a moment first, so that a request which is already on its way is still answered.
    await_drained(tick);
  }

  void await_drained(std::chrono::milliseconds pause) {
    if (m_open == 0) {
      return m_io.stop();
    }
    m_timer.expires_after(pause);
    m_timer.async_wait([this](error_code) {
      m_mode = Clock::now() < m_drained_by ? Loop::Mode::draining : Loop::Mode::closing;
      if (m_mode == Loop::Mode::closing) {
        interrupt_process();
      }
      await_drained(tick / 5);
    });
  }

  ListenOptions m_options;
  Reporter* m_log;
  TlsIdentity m_identity;
  std::atomic<std::size_t> m_open = 0;
  std::atomic<Loop::Mode> m_mode = Loop::Mode::serving;
  Clock::time_point m_drained_by;
  ConversationContext m_context;
  std::list<Loop> m_loops;

  asio::io_context m_io;
  tcp::endpoint m_endpoint;
  tcp::acceptor m_acceptor{m_io};
  asio::signal_set m_signals{m_io, SIGTERM, SIGINT, SIGHUP};
  asio::steady_timer m_timer{m_io};
};

HttpServer::HttpServer(const ListenOptions& options, Reporter& log)
    : m_state(std::make_unique<State>(options, log)) {}
HttpServer::~HttpServer() = default;

std::string HttpServer::url() const {
  return m_state->url();
}

std::size_t HttpServer::open_connections() const {
  return m_state->open_connections();
}

void HttpServer::run(HttpHandler& handler) {
  m_state->run(handler);
}

}  // namespace tfget::inline server
