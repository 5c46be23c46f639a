// What a server's peers send it. No socket is opened.

#include "registry/server/api/multipart.hpp"
#include "registry/server/core/description.hpp"
#include "registry/server/http/request_parser.hpp"
#include "registry/server/simple/profile.hpp"
#include "schema/base/digest.hpp"
#include "schema/base/encoding.hpp"
#include "schema/model/metadata.hpp"
#include "schema/trust/jwt.hpp"
#include "tests/fuzz/parsers.hpp"

namespace tfget {
namespace {

using InputPieces = std::vector<std::string_view>;

/// The method, the path and the body; nothing if the request does not end.
std::optional<Strings> request_from(const InputPieces& pieces) {
  HttpRequest request;
  RequestParser parser(request);
  std::string unread;
  std::string body;
  const ByteSink sink = [&](std::string_view bytes) { body += bytes; };
  for (const std::string_view piece : pieces) {
    unread += piece;
    for (std::size_t taken = 1; taken > 0 && !unread.empty() && !parser.is_done();) {
      taken = parser.has_head() ? parser.read_body(unread, sink) : parser.read_head(unread);
      require(taken <= unread.size());
      unread.erase(0, taken);
    }
  }
  if (!parser.is_done()) {
    return std::nullopt;
  }
  require(request.length.value_or(body.size()) == body.size());
  parser.keeps_alive();
  parse_fields(request.query);
  return Strings{request.method, request.path, body};
}

void fuzz_http_request(std::string_view input) {
  const auto in_pieces = unless_error([&] { return request_from(small_pieces(input)); });
  const auto whole = request_from({input});
  require(!whole || !in_pieces || !*in_pieces || *whole == **in_pieces);
}

/// The name, the file name and the content of each part.
Strings form_from(std::string_view content_type, const InputPieces& pieces) {
  Strings found;
  MultipartReader reader(
      content_type, [&](const std::string& name, const std::optional<std::string>& filename) {
        found.insert(found.end(), {name, filename.value_or(""), ""});
        return ByteSink([&found](std::string_view bytes) { found.back() += bytes; });
      });
  for (const std::string_view piece : pieces) {
    reader.feed(piece);
  }
  reader.finish();
  return found;
}

/// A Content-Type, and from the second line the body.
void fuzz_multipart(std::string_view input) {
  const auto parts = cut(input, "\n");
  const auto in_pieces =
      unless_error([&] { return form_from(parts.first, small_pieces(parts.second)); });
  require(form_from(parts.first, {parts.second}) == in_pieces);
}

/// The input is also taken for a profile's content, since no fuzzer gets past the check bytes.
void fuzz_profile(std::string_view input) {
  unless_error([&] { return Profile::parse(input); });
  const Digest digest = Digest::of(input);
  const Profile profile =
      Profile::parse("1-" + to_base64url(std::string(digest.bytes().substr(0, 2)).append(input)));
  require(Profile::parse(profile.str()).device == profile.device);
}

/// A line each for a token's header, its claims and a key set, and then its signature.
void fuzz_identity_token(std::string_view input) {
  unless_error([&] { return IdentityToken(input); });
  const auto [header, after_header] = cut(input, "\n");
  const auto [claims, after_claims] = cut(after_header, "\n");
  const auto [keys, signature] = cut(after_claims, "\n");
  const IdentityToken token(
      fmt::format("{}.{}.{}", to_base64url(header), to_base64url(claims), to_base64url(signature)));
  const Json key_set = Json::parse(keys, "input");
  token.is_signed_by(key_set.view());
  token.issuer();
  token.claim("aud");
  token.expect_live(1'700'000'000);
}

void fuzz_metadata(std::string_view input) {
  const Description description = Description::of_metadata(input);
  require(is_utf8(description.summary) && is_utf8(description.readable_text()));
  description.is_same_as(description);
  Metadata::parse(input);
}

}  // namespace

FuzzedParsers server_parsers() {
  return {{"http-request", fuzz_http_request},
          {"multipart", fuzz_multipart},
          {"profile", fuzz_profile},
          {"identity-token", fuzz_identity_token},
          {"metadata", fuzz_metadata, {ErrorKind::usage, ErrorKind::integrity}}};
}

}  // namespace tfget
