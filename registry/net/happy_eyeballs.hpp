#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <functional>

namespace tfget::inline net {

/// Connects `socket` to the first of a host's addresses to answer, as RFC 8305 has it. The families
/// take turns, starting with the one that the system put first. Each attempt has a quarter of a
/// second to itself, or less if it fails, and then goes on beside the next.
///
/// `done` is called once. Only one thread at a time may run the socket's context.
void async_connect_fastest(boost::asio::ip::tcp::socket& socket,
                           const boost::asio::ip::tcp::resolver::results_type& addresses,
                           std::function<void(boost::system::error_code)> done);

}  // namespace tfget::inline net
