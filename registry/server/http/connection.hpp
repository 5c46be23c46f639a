#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "registry/server/http/channel.hpp"
#include "registry/server/http/handler.hpp"
#include "registry/server/http/request_parser.hpp"
#include "registry/server/http/workers.hpp"

namespace tfget::inline server {

/// What all connections of a server share.
struct ConversationContext {
  HttpHandler* handler = nullptr;
  std::chrono::seconds idle{};
  Workers workers;
  std::atomic<bool> draining = false;
};

/// The requests and replies of one connection. It lives on its channel's loop, where it costs no
/// thread while it waits, and is lent to a worker for a route that must wait itself.
class ServerConnection : public std::enable_shared_from_this<ServerConnection> {
 public:
  ServerConnection(std::shared_ptr<Channel> channel, ConversationContext& context);

  /// With a `refusal`, that is the answer to the first request.
  void start(std::optional<HttpError> refusal);
  /// Whether it is between two requests.
  bool is_resting() const { return m_resting; }

 private:
  using Clock = Channel::Clock;
  using Result = Channel::Result;

  void await_request();
  void parse_head();
  void on_head_bytes(Result result, std::size_t size);
  void dispatch();
  void refuse(const HttpError& error);
  void prepare(Answer answer);
  void send_rest();
  void on_sent(Result result, std::size_t size);
  void finish(bool whole);
  void linger();

  // On a worker.
  void work();
  void read_body(std::uint64_t limit, std::string_view what, const ByteSink& sink);
  bool send_stream(const StreamBody& body);
  void send_all(std::string_view bytes);
  std::pair<Result, std::size_t> wait_for(const std::function<void(Channel::Done)>& operation);

  std::string_view unread() const { return {m_input.data() + m_start, m_end - m_start}; }
  std::span<char> make_room(std::size_t size);
  Clock::time_point patience() const { return Clock::now() + m_context->idle; }

  std::shared_ptr<Channel> m_channel;
  ConversationContext* m_context;
  std::string m_peer;
  std::optional<HttpError> m_refusal;

  std::vector<char> m_input;
  std::size_t m_start = 0;
  std::size_t m_end = 0;

  bool m_resting = true;
  Clock::time_point m_began;
  Clock::time_point m_deadline;
  HttpRequest m_request;
  std::optional<RequestParser> m_parser;

  Answer m_answer;
  bool m_keep_alive = false;
  bool m_chunked = false;
  std::string m_head;
  std::string_view m_unsent_head;
  std::string_view m_unsent_text;
  FileBody m_unsent_file;
  std::uint64_t m_sent = 0;
};

}  // namespace tfget::inline server
