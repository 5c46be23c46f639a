#include "registry/net/local_server.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>
#include <thread>

#include "schema/base/files.hpp"
#include "schema/base/text.hpp"
#include "schema/base/trace.hpp"

namespace tfget::inline net {

class LocalServer::State {
 public:
  explicit State(Handler handler) : m_handler(std::move(handler)) {
    m_url = fmt::format("http://127.0.0.1:{}{}", m_acceptor.local_endpoint().port(), m_folder);
    await_caller();
    m_thread = std::thread([this] { m_io.run(); });
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    m_io.stop();
    m_thread.join();
  }

  const std::string& url() const { return m_url; }

 private:
  using Tcp = boost::asio::ip::tcp;
  using Problem = boost::system::error_code;
  struct Caller {
    Tcp::socket socket;
    std::string head;
  };

  void await_caller() {
    m_acceptor.async_accept([this](Problem problem, Tcp::socket socket) {
      if (!problem) {
        await_request(std::make_shared<Caller>(Caller{std::move(socket), {}}));
      }
      await_caller();
    });
  }

  void await_request(const std::shared_ptr<Caller>& caller) {
    boost::asio::async_read_until(caller->socket,
                                  boost::asio::dynamic_buffer(caller->head, limits::http_header),
                                  "\r\n\r\n", [this, caller](Problem problem, std::size_t) {
                                    if (!problem) {
                                      answer(*caller);
                                    }
                                  });
  }

  void answer(Caller& caller) const {
    std::string_view target = caller.head;
    try {
      send(caller.socket,
           consume(target, "GET " + m_folder) ? m_handler(cut(target, " ").first) : Answer{404});
    } catch (const std::exception& error) {
      trace(fmt::format("a child's request went unanswered: {}", error.what()));
    }
  }

  static void send(Tcp::socket& socket, const Answer& answer) {
    const auto write = [&](std::string_view bytes) {
      boost::asio::write(socket, boost::asio::buffer(bytes));
    };
    const auto file = answer.file.empty() ? std::nullopt : std::optional(File::open(answer.file));
    write(fmt::format(
        "HTTP/1.1 {} -\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
        answer.status, file ? "application/octet-stream" : "text/html; charset=utf-8",
        file ? file->size() : answer.html.size()));
    file ? file->stream_all(write) : write(answer.html);
  }

  Handler m_handler;
  std::string m_folder = "/" + random_hex(16) + "/";
  std::string m_url;
  boost::asio::io_context m_io;
  Tcp::acceptor m_acceptor{m_io, {boost::asio::ip::address_v4::loopback(), 0}, false};
  std::thread m_thread;
};

LocalServer::LocalServer(Handler handler) : m_state(std::make_unique<State>(std::move(handler))) {}
LocalServer::~LocalServer() = default;

std::string LocalServer::url() const {
  return m_state->url();
}

}  // namespace tfget::inline net
