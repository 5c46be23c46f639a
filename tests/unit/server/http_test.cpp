#include <gtest/gtest.h>

#include <condition_variable>
#include <deque>
#include <random>

#include "registry/server/core/access.hpp"
#include "registry/server/http/connection.hpp"
#include "registry/server/http/response_head.hpp"
#include "schema/base/secret.hpp"

namespace tfget {
namespace {

/// A peer whose bytes move a few at a time, with the test's thread as the loop.
class ScriptedChannel final : public Channel {
 public:
  ScriptedChannel(std::string input, unsigned seed) : m_input(std::move(input)), m_random(seed) {}

  void receive(std::span<char> into, Clock::time_point /*deadline*/, Done done) override {
    const std::size_t size = m_input.copy(into.data(), some_of(into.size()));
    m_input.erase(0, size);
    post([size, done = std::move(done)] { done(size > 0 ? Result::done : Result::lost, size); });
  }
  void send(std::string_view first, std::string_view second, Clock::time_point /*deadline*/,
            Done done) override {
    const std::size_t size = some_of(first.size() + second.size());
    m_output += (std::string(first) + std::string(second)).substr(0, size);
    post([size, done = std::move(done)] { done(Result::done, size); });
  }
  void send_file(const FileBody& /*body*/, Clock::time_point /*deadline*/, Done /*done*/) override {
    FAIL();
  }
  void finish_sending() override {}
  void close() override {}
  std::string peer() const override { return "peer"; }
  bool is_secure() const override { return false; }

  void post(std::function<void()> work) override {
    const std::scoped_lock lock(m_mutex);
    m_queue.push_back(std::move(work));
    m_wake.notify_one();
  }

  /// All that was sent, once the conversation has ended.
  std::string run(const std::weak_ptr<ServerConnection>& conversation) {
    while (!conversation.expired()) {
      std::unique_lock lock(m_mutex);
      if (m_wake.wait_for(lock, std::chrono::milliseconds(1), [&] { return !m_queue.empty(); })) {
        const auto work = std::move(m_queue.front());
        m_queue.pop_front();
        lock.unlock();
        work();
      }
    }
    return m_output;
  }

 private:
  std::size_t some_of(std::size_t most) { return std::min<std::size_t>(most, 1 + m_random() % 40); }

  std::string m_input;
  std::string m_output;
  std::mt19937 m_random;
  std::mutex m_mutex;
  std::condition_variable m_wake;
  std::deque<std::function<void()>> m_queue;
};

/// Answers a GET with its path, and anything else with its body in a stream.
class Echo final : public HttpHandler {
 public:
  std::optional<Answer> answer_at_once(const HttpRequest& request) override {
    return request.method == "GET"
               ? std::optional(Answer{ServerResponse::text("text/plain", "<" + request.path + ">")})
               : std::nullopt;
  }
  Answer answer(const HttpRequest& /*request*/, const BodyReader& read_body) override try {
    std::string body;
    read_body(20, "the body", [&](std::string_view piece) { body += piece; });
    return {{.body = StreamBody{std::nullopt, [body](const ByteSink& sink) { sink(body); }}}};
  } catch (const HttpError& error) {
    return refuse(error);
  }
  Answer refuse(const HttpError& error) override {
    return {ServerResponse::text("text/plain", error.what(), error.status())};
  }
  void finished(const HttpRequest& /*request*/, const Answer& /*answer*/, std::uint64_t /*sent*/,
                bool /*whole*/, double /*seconds*/) override {}
};

std::string converse(const std::string& input, unsigned seed) {
  Echo echo;
  ConversationContext context{.handler = &echo};
  const auto channel = std::make_shared<ScriptedChannel>(input, seed);
  auto conversation = std::make_shared<ServerConnection>(channel, context);
  conversation->start(std::nullopt);
  const std::weak_ptr<ServerConnection> watched = conversation;
  conversation.reset();
  Strings kept = lines(channel->run(watched));
  std::erase_if(kept, [](const std::string& line) { return contains(line, ": "); });
  return join(kept, "|");
}

constexpr std::string_view pipeline =
    "GET /one?a=b HTTP/1.1\r\n\r\n"
    "POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\nhello"
    "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1;x=y\r\nc\r\n0\r\nA: "
    "b\r\n\r\n"
    "GET http://host/two HTTP/1.1\r\n\r\n";

TEST(ServerConnection, AnswersAlikeHoweverTheBytesAreCut) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    EXPECT_EQ(converse(std::string(pipeline), seed),
              "HTTP/1.1 200 OK||</one>HTTP/1.1 200 OK||5|hello|0||HTTP/1.1 200 "
              "OK||3|abc|0||HTTP/1.1 200 OK||</two>");
  }
}

TEST(ServerConnection, NeverTakesARefusedBodyForARequest) {
  const std::string answers =
      converse("POST / HTTP/1.1\r\nContent-Length: 24\r\n\r\nGET /hidden HTTP/1.1\r\n\r\n", 1);
  EXPECT_EQ(answers,
            "HTTP/1.1 413 Payload Too Large||the body is longer than the limit of 20 bytes");
}

TEST(ServerConnection, EndsOnAnyDamagedInput) {
  std::mt19937 random(4);
  for (unsigned round = 0; round < 300; ++round) {
    std::string input(pipeline);
    input[random() % input.size()] = static_cast<char>(random());
    input.erase(random() % input.size(), random() % 4);
    const std::string answers = converse(input, round);
    EXPECT_TRUE(answers.starts_with("HTTP/1.1 ")) << printable(input);
  }
}

std::string ranged(const std::string& range) {
  ServerResponse reply = ServerResponse::text("text/plain", "0123456789")
                             .set("ETag", "\"a\"")
                             .set("Accept-Ranges", "bytes");
  apply_conditions({.method = "GET", .headers = {{"range", range}}}, reply);
  const auto* text = std::get_if<ServerResponse::Text>(&reply.body);
  return fmt::format("{} {}", reply.status, text != nullptr ? **text : "");
}

TEST(Ranges, AreClampedRefusedOrIgnored) {
  EXPECT_EQ(ranged("bytes=0-0"), "206 0");
  EXPECT_EQ(ranged("bytes=8-99999999999999999999999"), "206 89");
  EXPECT_EQ(ranged("bytes=-99"), "206 0123456789");
  for (const char* past : {"bytes=10-", "bytes=-0", "bytes=99999999999999999999999-"}) {
    EXPECT_EQ(ranged(past), "416 ") << past;
  }
  for (const char* odd :
       {"bytes=5-2", "bytes=-", "bytes=1", "lines=1-2", "bytes=0-1,4-5", "bytes=a-b"}) {
    EXPECT_EQ(ranged(odd), "200 0123456789") << odd;
  }
}

TEST(ReplyHead, KeepsTextOnItsLine) {
  ServerResponse reply = ServerResponse::redirect("./a\r\nSet-Cookie: b");
  reply.reason = "no\r\n\r\nbody";
  const std::string head = reply_head(reply, true, false);
  EXPECT_TRUE(head.starts_with("HTTP/1.1 301 no????body\r\n"));
  EXPECT_TRUE(contains(head, "Location: ./a??Set-Cookie: b\r\n"));
}

TEST(Tokens, AreReadFromEitherSchemeAndKeptOutOfText) {
  EXPECT_EQ(token_in("bearer  abc "), "abc");
  EXPECT_EQ(token_in("Basic X190b2tlbl9fOmFiYw=="), "abc");
  EXPECT_EQ(token_in("Basic YWJjOg=="), "abc");
  EXPECT_EQ(token_in("Digest abc"), "");
  const std::string secret = new_secret();
  EXPECT_EQ(without_secrets(fmt::format("tfget_{}:{}... tfget_demo", secret, secret.substr(0, 30))),
            "tfget_TOKEN:TOKEN... tfget_demo");
}

}  // namespace
}  // namespace tfget
