#include "registry/net/happy_eyeballs.hpp"

#include <algorithm>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

namespace tfget::inline net {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::chrono::milliseconds attempt_delay{250};

/// Within a family, the system's order is kept.
std::vector<tcp::endpoint> families_in_turn(const tcp::resolver::results_type& addresses) {
  std::vector<tcp::endpoint> order(addresses.begin(), addresses.end());
  for (auto last = order.begin(); last != order.end(); ++last) {
    const auto other = std::find_if(last + 1, order.end(), [&](const tcp::endpoint& address) {
      return address.protocol() != last->protocol();
    });
    if (other != order.end()) {
      std::rotate(last + 1, other, other + 1);
    }
  }
  return order;
}

/// Its handlers own it, since those of the losers run after the race is decided.
class AddressRace : public std::enable_shared_from_this<AddressRace> {
 public:
  AddressRace(tcp::socket& winner, std::vector<tcp::endpoint> addresses,
              std::function<void(error_code)> done)
      : m_winner(&winner),
        m_addresses(std::move(addresses)),
        m_done(std::move(done)),
        m_timer(winner.get_executor()) {}

  /// Starts the next attempt, or gives up if all have failed.
  void advance() {
    if (m_failures == m_addresses.size()) {
      finish(m_error);
    } else if (m_attempts.size() < m_addresses.size()) {
      attempt(m_addresses[m_attempts.size()]);
    }
  }

 private:
  void attempt(const tcp::endpoint& address) {
    tcp::socket& socket = m_attempts.emplace_back(m_timer.get_executor());
    socket.async_connect(address, [self = shared_from_this(), &socket](error_code error) {
      if (self->m_done) {
        self->settle(socket, error);
      }
    });
    m_timer.expires_after(attempt_delay);
    m_timer.async_wait([self = shared_from_this()](error_code cancelled) {
      if (self->m_done && !cancelled) {
        self->advance();
      }
    });
  }

  void settle(tcp::socket& socket, error_code error) {
    if (!error) {
      *m_winner = std::move(socket);
      finish(error);
      return;
    }
    // A refusal comes from the host, and so says more than that a family has no route.
    if (m_error != asio::error::connection_refused) {
      m_error = error;
    }
    ++m_failures;
    advance();
  }

  void finish(error_code error) {
    m_timer.cancel();
    m_attempts.clear();
    std::exchange(m_done, nullptr)(error);
  }

  tcp::socket* m_winner;
  std::vector<tcp::endpoint> m_addresses;
  std::function<void(error_code)> m_done;  ///< Empty once the race is decided.
  asio::steady_timer m_timer;
  std::deque<tcp::socket> m_attempts;
  std::size_t m_failures = 0;
  error_code m_error = asio::error::host_not_found;
};

}  // namespace

void async_connect_fastest(tcp::socket& socket, const tcp::resolver::results_type& addresses,
                           std::function<void(error_code)> done) {
  std::make_shared<AddressRace>(socket, families_in_turn(addresses), std::move(done))->advance();
}

}  // namespace tfget::inline net
