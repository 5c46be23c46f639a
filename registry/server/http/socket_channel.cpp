#include "registry/server/http/socket_channel.hpp"

#include <array>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl.hpp>
#include <utility>

#include "registry/server/http/send_file.hpp"
#include "schema/base/files.hpp"

namespace tfget::inline server {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

/// Whoever starts an operation keeps the channel alive through its callback.
class SocketChannel : public TimedChannel {
 public:
  explicit SocketChannel(Socket socket)
      : m_socket(std::move(socket)), m_loop(m_socket.get_executor()) {
    m_socket.set_option(asio::ip::tcp::no_delay(true), m_ignored);
    m_socket.non_blocking(true, m_ignored);
  }

  void receive(std::span<char> into, Clock::time_point deadline, Done done) override {
    m_socket.async_read_some(asio::buffer(into.data(), into.size()),
                             begin(deadline, std::move(done)));
  }

  void send(std::string_view first, std::string_view second, Clock::time_point deadline,
            Done done) override {
    m_socket.async_write_some(std::array{asio::buffer(first), asio::buffer(second)},
                              begin(deadline, std::move(done)));
  }

  void send_file(const FileBody& body, Clock::time_point deadline, Done done) override {
    const auto sent = send_file_part(m_socket.native_handle(), body);
    if (sent != 0) {
      return post([sent, done = std::move(done)] {
        done(sent ? Result::done : Result::lost, sent.value_or(0));
      });
    }
    const auto again = [this, body, deadline, done = std::move(done)](Result result, std::size_t) {
      result == Result::done ? send_file(body, deadline, done) : done(result, 0);
    };
    m_socket.async_wait(Socket::wait_write, begin(deadline, again));
  }

  void finish_sending() override { m_socket.shutdown(Socket::shutdown_send, m_ignored); }
  void close() override { m_socket.close(m_ignored); }
  void post(std::function<void()> work) override { asio::post(m_loop, std::move(work)); }
  bool is_secure() const override { return false; }

  std::string peer() const override {
    error_code error;
    return m_socket.remote_endpoint(error).address().to_string();
  }

  void check_deadline(Clock::time_point now) override {
    if (m_busy && now > m_deadline) {
      m_socket.cancel(m_ignored);
    }
  }

 protected:
  struct Completion {
    SocketChannel* channel;
    Done done;

    void operator()(error_code error, std::size_t size = 0) const {
      channel->m_busy = false;
      const bool late = error == asio::error::operation_aborted && channel->m_socket.is_open();
      done(!error ? Result::done : (late ? Result::timed_out : Result::lost), size);
    }
  };

  Completion begin(Clock::time_point deadline, Done done) {
    m_deadline = deadline;
    m_busy = true;
    return {this, std::move(done)};
  }
  Socket& socket() { return m_socket; }

 private:
  Socket m_socket;
  Socket::executor_type m_loop;
  error_code m_ignored;
  bool m_busy = false;
  Clock::time_point m_deadline;
};

class TlsChannel final : public SocketChannel {
 public:
  TlsChannel(Socket plain, TlsIdentity identity)
      : SocketChannel(std::move(plain)),
        m_identity(std::move(identity)),
        m_stream(socket(), *m_identity) {}

  void receive(std::span<char> into, Clock::time_point deadline, Done done) override {
    if (std::exchange(m_greeted, true)) {
      return m_stream.async_read_some(asio::buffer(into.data(), into.size()),
                                      begin(deadline, std::move(done)));
    }
    const auto then = [this, into, deadline, done = std::move(done)](Result result, std::size_t) {
      result == Result::done ? receive(into, deadline, done) : done(Result::lost, 0);
    };
    m_stream.async_handshake(asio::ssl::stream_base::server, begin(deadline, then));
  }

  void send(std::string_view first, std::string_view second, Clock::time_point deadline,
            Done done) override {
    // A short header and what follows it go in one record.
    if (!first.empty() && !second.empty() && first.size() < record_size) {
      first = m_record.assign(first).append(second.substr(0, record_size - first.size()));
    }
    m_stream.async_write_some(asio::buffer(first.empty() ? second : first),
                              begin(deadline, std::move(done)));
  }

  void send_file(const FileBody& body, Clock::time_point deadline, Done done) override {
    try {
      m_record.resize(std::min<std::uint64_t>(body.length, record_size));
      body.file->read_into(body.offset, m_record);
    } catch (const Error&) {
      return post([done = std::move(done)] { done(Result::lost, 0); });
    }
    send(m_record, {}, deadline, std::move(done));
  }

  bool is_secure() const override { return true; }

 private:
  static constexpr std::size_t record_size = 16 * limits::kib;

  TlsIdentity m_identity;
  asio::ssl::stream<Socket&> m_stream;
  std::string m_record;
  bool m_greeted = false;
};

}  // namespace

TlsIdentity load_identity(const std::string& certificate, const std::string& key) {
  auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  // Otherwise OpenSSL would ask the terminal for a password, and wait.
  SSL_CTX_set_default_passwd_cb(context->native_handle(), [](char*, int, int, void*) { return 0; });
  error_code error;
  if (context->use_certificate_chain(asio::buffer(read_text(certificate)), error); error) {
    fail(ErrorKind::usage, "{} holds no PEM certificate: {}", certificate, error.message());
  }
  context->use_private_key(asio::buffer(read_text(key)), asio::ssl::context::pem, error);
  if (error || SSL_CTX_check_private_key(context->native_handle()) != 1) {
    fail(ErrorKind::usage, "{} is not the unencrypted PEM key of the certificate {}", key,
         certificate);
  }
  return context;
}

std::shared_ptr<TimedChannel> make_channel(Socket socket, TlsIdentity identity) {
  if (identity) {
    return std::make_shared<TlsChannel>(std::move(socket), std::move(identity));
  }
  return std::make_shared<SocketChannel>(std::move(socket));
}

}  // namespace tfget::inline server
