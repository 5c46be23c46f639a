#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "schema/base/error.hpp"
#include "schema/base/file.hpp"
#include "schema/base/json.hpp"
#include "schema/base/text.hpp"

// Requests and replies as plain data, so that no route sees Beast.

namespace tfget::inline server {

/// An Error with its HTTP status. Any other Error gets the status that suits its kind.
class HttpError : public Error {
 public:
  HttpError(int status, const std::string& message, std::string hint = {}, Strings details = {});
  int status() const { return m_status; }

 private:
  int m_status;
};

/// The fields of a query or of a posted form, decoded. A repeated name keeps its last value.
using Fields = std::map<std::string, std::string, std::less<>>;
Fields parse_fields(std::string_view text);

struct HttpRequest {
  std::string method;
  std::string path;   ///< As it was sent, without the query.
  std::string query;  ///< As it was sent, without its `?`.
  Fields headers;     ///< Names are lower case.
  /// The length of the body; nothing if it comes in chunks.
  std::optional<std::uint64_t> length = 0;
  std::string peer;
  bool secure = false;

  /// Empty if there is none.
  std::string_view header(std::string_view name) const;
};

/// Passes a request's body to a sink, waiting for the peer as need be. It can be called once. A
/// body longer than `limit` is a 413 that says it is too long for `what`.
using BodyReader =
    std::function<void(std::uint64_t limit, std::string_view what, const ByteSink& sink)>;

struct FileBody {
  std::shared_ptr<const File> file;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
};

/// A body that is made while it is sent. The sink waits for the peer, and throws once that has
/// gone. If `produce` throws, the connection is cut, so that the peer sees the body is incomplete.
struct StreamBody {
  std::optional<std::uint64_t> length;
  std::function<void(const ByteSink&)> produce;
  /// Set if it can give a range of itself.
  std::function<StreamBody(std::uint64_t offset, std::uint64_t length)> part;
};

struct ServerResponse {
  using Text = std::shared_ptr<const std::string>;

  int status = 200;
  std::string reason;  ///< Replaces the usual phrase, unless it is empty.
  std::vector<std::pair<std::string, std::string>> headers;
  std::variant<std::monostate, Text, FileBody, StreamBody> body;
  /// For how long the server may give this reply again to the same path, query and Accept header.
  /// A change to the registry ends that at once.
  int reusable_seconds = 0;

  /// It is sent with `no-cache` and an ETag, unless other headers are set.
  static ServerResponse text(std::string content_type, std::string bytes, int status = 200);
  static ServerResponse json(const Json& document, int status = 200);
  /// A file that never changes under its address. Ranges and conditions are honoured.
  static ServerResponse immutable_file(File file, std::string content_type, std::string_view etag);
  /// The same, with no body yet.
  static ServerResponse immutable(std::string content_type, std::string_view etag);
  /// `location` should be relative, so that it holds behind a proxy.
  static ServerResponse redirect(std::string location, int status = 301);

  /// Replaces any header of that name, which is written as "Content-Type" is. Control characters
  /// never reach the wire.
  ServerResponse& set(std::string_view name, std::string value) &;
  ServerResponse&& set(std::string_view name, std::string value) && {
    return std::move(set(name, std::move(value)));
  }
  std::string_view header(std::string_view name) const;
  /// Nothing for a stream of unknown length.
  std::optional<std::uint64_t> length() const;
};

}  // namespace tfget::inline server
