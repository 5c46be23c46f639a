#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <memory>

#include "registry/server/http/channel.hpp"

namespace boost::asio::ssl {
class context;
}

namespace tfget::inline server {

using Socket =
    boost::asio::basic_stream_socket<boost::asio::ip::tcp, boost::asio::io_context::executor_type>;
using TlsIdentity = std::shared_ptr<boost::asio::ssl::context>;

/// Reads PEM files: a certificate with its chain, and its key.
TlsIdentity load_identity(const std::string& certificate, const std::string& key);

/// Deadlines are watched by the loop for all its channels at once, since a timer for each
/// operation would cost as much as the operation.
class TimedChannel : public Channel {
 public:
  /// Ends the running operation if its deadline is before `now`.
  virtual void check_deadline(Clock::time_point now) = 0;
};

/// `identity` is null for plain HTTP.
std::shared_ptr<TimedChannel> make_channel(Socket socket, TlsIdentity identity);

}  // namespace tfget::inline server
