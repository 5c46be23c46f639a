#include "registry/server/http/connection.hpp"

#include <algorithm>
#include <future>
#include <utility>

#include "registry/server/http/response_head.hpp"
#include "schema/base/limits.hpp"

namespace tfget::inline server {
namespace {

constexpr std::size_t head_piece = 2 * limits::kib;
constexpr std::size_t body_piece = 256 * limits::kib;
/// A peer that is refused may be too busy sending to look, and closing on it would lose the reply.
constexpr std::chrono::seconds longest_linger{30};
constexpr std::chrono::seconds lingering_silence{2};

HttpError too_slow(std::string_view what, std::chrono::seconds idle) {
  return {408, fmt::format("the request's {} did not come within the idle limit of {}", what,
                           count_of(static_cast<std::size_t>(idle.count()), "second"))};
}

}  // namespace

ServerConnection::ServerConnection(std::shared_ptr<Channel> channel, ConversationContext& context)
    : m_channel(std::move(channel)), m_context(&context), m_peer(m_channel->peer()) {}

void ServerConnection::start(std::optional<HttpError> refusal) {
  m_refusal = std::move(refusal);
  await_request();
}

std::span<char> ServerConnection::make_room(std::size_t size) {
  if (m_start > 0) {
    std::ranges::copy(unread(), m_input.begin());
    m_end -= std::exchange(m_start, 0);
  }
  m_input.resize(std::max(m_input.size(), m_end + size));
  return std::span(m_input).subspan(m_end);
}

void ServerConnection::await_request() {
  m_request = {.peer = m_peer, .secure = m_channel->is_secure()};
  m_parser.emplace(m_request);
  m_resting = unread().empty();
  m_began = Clock::now();
  m_deadline = m_began + (m_refusal ? lingering_silence : m_context->idle);
  if (m_resting && m_input.size() > 2 * head_piece) {
    m_input = std::vector<char>();
    m_start = m_end = 0;
  }
  parse_head();
}

void ServerConnection::parse_head() {
  try {
    m_start += unread().empty() ? 0 : m_parser->read_head(unread());
  } catch (const HttpError& error) {
    return refuse(error);
  }
  if (m_parser->has_head()) {
    return dispatch();
  }
  m_channel->receive(make_room(head_piece), m_deadline,
                     [self = shared_from_this()](Result result, std::size_t size) {
                       self->on_head_bytes(result, size);
                     });
}

void ServerConnection::on_head_bytes(Result result, std::size_t size) {
  if (result == Result::timed_out && !m_resting) {
    return refuse(m_refusal.value_or(too_slow("header", m_context->idle)));
  }
  if (result != Result::done) {
    return;
  }
  // The whole header has one deadline, so that a peer cannot hold its place a byte at a time.
  if (std::exchange(m_resting, false)) {
    m_deadline += Clock::now() - m_began;
    m_began = Clock::now();
  }
  m_end += size;
  parse_head();
}

void ServerConnection::dispatch() {
  if (m_refusal) {
    return refuse(*m_refusal);
  }
  if (auto answer =
          m_parser->is_done() ? m_context->handler->answer_at_once(m_request) : std::nullopt) {
    prepare(std::move(*answer));
    return send_rest();
  }
  if (!m_context->workers.start([self = shared_from_this()] { self->work(); })) {
    refuse({503, "the server can start no more threads"});
  }
}

void ServerConnection::refuse(const HttpError& error) {
  m_refusal = error;
  prepare(m_context->handler->refuse(error));
  send_rest();
}

void ServerConnection::prepare(Answer answer) {
  m_answer = std::move(answer);
  const ServerResponse& reply = m_answer.reply;
  // HTTP/1.0 keeps a connection only by a further header, and cannot end a body by chunks.
  m_keep_alive = !m_refusal && m_parser->is_done() && m_parser->keeps_alive() &&
                 !m_parser->is_old() && !m_context->draining;
  m_chunked = !reply.length() && !m_parser->is_old();
  m_head = reply_head(reply, m_keep_alive, m_chunked);
  m_unsent_head = m_head;
  m_sent = 0;
  if (m_request.method == "HEAD") {
    m_answer.reply.body = {};
  }
  const auto* text = std::get_if<ServerResponse::Text>(&reply.body);
  m_unsent_text = text != nullptr ? std::string_view(**text) : std::string_view();
  const auto* file = std::get_if<FileBody>(&reply.body);
  m_unsent_file = file != nullptr ? *file : FileBody();
}

void ServerConnection::send_rest() {
  if (m_unsent_head.empty() && m_unsent_text.empty() && m_unsent_file.length == 0) {
    return finish(true);
  }
  auto done = [self = shared_from_this()](Result result, std::size_t size) {
    self->on_sent(result, size);
  };
  if (m_unsent_head.empty() && m_unsent_text.empty()) {
    m_channel->send_file(m_unsent_file, patience(), std::move(done));
  } else {
    m_channel->send(m_unsent_head, m_unsent_text, patience(), std::move(done));
  }
}

void ServerConnection::on_sent(Result result, std::size_t size) {
  if (result != Result::done) {
    return finish(false);
  }
  const std::size_t of_head = std::min(size, m_unsent_head.size());
  m_unsent_head.remove_prefix(of_head);
  size -= of_head;
  m_sent += size;
  if (m_unsent_text.empty()) {
    m_unsent_file.offset += size;
    m_unsent_file.length -= size;
  } else {
    m_unsent_text.remove_prefix(size);
  }
  send_rest();
}

void ServerConnection::finish(bool whole) {
  m_context->handler->finished(m_request, m_answer, m_sent, whole,
                               std::chrono::duration<double>(Clock::now() - m_began).count());
  m_answer = {};
  m_unsent_file = {};
  if (whole && m_keep_alive) {
    await_request();
  } else if (whole && (!m_parser->is_done() || !unread().empty())) {
    m_channel->finish_sending();
    m_resting = true;
    m_deadline = Clock::now() + longest_linger;
    linger();
  }
}

void ServerConnection::linger() {
  m_start = m_end = 0;
  m_channel->receive(make_room(16 * limits::kib), Clock::now() + lingering_silence,
                     [self = shared_from_this()](Result result, std::size_t) {
                       if (result == Result::done && Clock::now() < self->m_deadline) {
                         self->linger();
                       }
                     });
}

void ServerConnection::work() {
  prepare(m_context->handler->answer(
      m_request, [this](std::uint64_t limit, std::string_view what, const ByteSink& sink) {
        read_body(limit, what, sink);
      }));
  if (const auto* stream = std::get_if<StreamBody>(&m_answer.reply.body)) {
    m_channel->post(
        [self = shared_from_this(), whole = send_stream(*stream)] { self->finish(whole); });
  } else {
    m_channel->post([self = shared_from_this()] { self->send_rest(); });
  }
}

std::pair<Channel::Result, std::size_t> ServerConnection::wait_for(
    const std::function<void(Channel::Done)>& operation) {
  const auto outcome = std::make_shared<std::promise<std::pair<Result, std::size_t>>>();
  auto future = outcome->get_future();
  m_channel->post([operation, outcome] {
    operation([outcome](Result result, std::size_t size) { outcome->set_value({result, size}); });
  });
  return future.get();
}

void ServerConnection::send_all(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto [result, size] = wait_for(
        [&](Channel::Done done) { m_channel->send(bytes, {}, patience(), std::move(done)); });
    if (result != Result::done) {
      throw HttpError(400, "the connection was lost");
    }
    bytes.remove_prefix(size);
  }
}

void ServerConnection::read_body(std::uint64_t limit, std::string_view what, const ByteSink& sink) {
  const auto check = [&](std::uint64_t size) {
    if (size > limit) {
      throw HttpError(413, fmt::format("{} is longer than the limit of {} bytes", what, limit));
    }
  };
  check(m_request.length.value_or(0));
  if (!m_parser->is_done() && lower(m_request.header("expect")) == "100-continue") {
    send_all("HTTP/1.1 100 Continue\r\n\r\n");
  }
  std::uint64_t total = 0;
  const ByteSink counted = [&](std::string_view piece) {
    check(total += piece.size());
    sink(piece);
  };
  // The buffer grows only for a peer that fills it, so that slow ones cost little.
  for (std::size_t piece = head_piece; !m_parser->is_done();) {
    const std::size_t taken = unread().empty() ? 0 : m_parser->read_body(unread(), counted);
    m_start += taken;
    if (taken > 0 || m_parser->is_done()) {
      continue;
    }
    const auto [result, size] = wait_for([&](Channel::Done done) {
      m_channel->receive(make_room(piece), patience(), std::move(done));
    });
    if (result != Result::done) {
      throw result == Result::timed_out
          ? too_slow("body", m_context->idle)
          : HttpError(400, "the connection closed before the end of the body");
    }
    m_end += size;
    piece = std::clamp(2 * size, piece, body_piece);
  }
}

bool ServerConnection::send_stream(const StreamBody& body) {
  try {
    send_all(m_head);
    body.produce([&](std::string_view piece) {
      if (piece.size() > body.length.value_or(UINT64_MAX) - m_sent) {
        throw HttpError(500, "a body is longer than it was said to be");
      }
      if (!piece.empty()) {
        m_chunked ? send_all(fmt::format("{:x}\r\n{}\r\n", piece.size(), piece)) : send_all(piece);
      }
      m_sent += piece.size();
    });
    send_all(m_chunked ? "0\r\n\r\n" : "");
    return m_sent == body.length.value_or(m_sent);
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace tfget::inline server
