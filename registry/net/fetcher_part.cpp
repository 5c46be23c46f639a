#include <algorithm>

#include "registry/net/fetcher.hpp"
#include "registry/net/response.hpp"
#include "schema/base/file.hpp"
#include "schema/base/files.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline net {
namespace {

/// Ends a transfer that has more to send than was asked for.
struct Enough : std::exception {};

void expect_size(const FilePart& part, std::uint64_t size) {
  if (size != part.file_size) {
    fail(ErrorKind::integrity, "it has {} bytes, and its source lists {}", size, part.file_size);
  }
}

/// Buckets answer 403 for a file that is not there.
bool says_missing(const HttpResponse& response) {
  return response.status == 404 || response.status == 410 || response.status == 403;
}

/// Where in the file the body starts, which is not past `wanted`.
std::uint64_t start_of_body(const HttpResponse& response, const FilePart& part,
                            std::uint64_t wanted) {
  if (response.status == 200) {
    expect_size(part, parse_uint(response.header("content-length")).value_or(part.file_size));
    return 0;
  }
  if (response.status == 416) {
    fail(ErrorKind::integrity, "it is shorter than the {} bytes that its source lists",
         part.file_size);
  }
  if (response.status != 206) {
    reject_status(response);
  }
  const auto range = content_range(response);
  if (!range || range->start > wanted) {
    throw TransientError("the server did not send the range that it was asked for");
  }
  expect_size(part, range->total);
  return range->start;
}

}  // namespace

bool Fetcher::continue_part(const FilePart& part, std::uint64_t& position, std::uint64_t& end,
                            const ByteSink& sink) {
  std::optional<std::uint64_t> arriving;
  const auto take = [&](std::string_view piece) {
    const std::uint64_t start = *arriving;
    *arriving += piece.size();
    if (*arriving > position && position < end) {
      piece = piece.substr(position - start, end - position);
      position += piece.size();
      sink(piece);
    }
    if (*arriving > end) {
      expect_size(part, std::max(*arriving, part.file_size));
      throw Enough();
    }
  };
  try {
    m_http.get(part.url, {{"range", fmt::format("bytes={}-{}", position, end - 1)}},
               [&](const HttpResponse& response) -> ByteSink {
                 if (says_missing(response)) {
                   return {};
                 }
                 arriving = start_of_body(response, part, position);
                 end = part.takes_rest && response.status == 200 ? part.file_size : end;
                 return take;
               });
  } catch (const Enough&) {
    return true;
  }
  if (arriving && position < end) {
    throw TransientError(
        fmt::format("the download was truncated at {} of {} bytes", position, part.file_size));
  }
  return arriving.has_value();
}

std::string Fetcher::validator_of(const Url& url) {
  if (url.is_file()) {
    const auto stamp = stamp_of(url.file_path(), Links::followed);
    return stamp ? fmt::format("{} {} {} {}", stamp->inode, stamp->size, stamp->mtime_ns,
                               stamp->changed_ns)
                 : "";
  }
  try {
    const HttpResponse head =
        exchange(url, {}, {.method = "HEAD", .relies_on_route = true}, 0).response;
    const std::string tag(head.header("etag"));
    const std::string modified(head.header("last-modified"));
    // A file that was written this very second may be written again without changing either.
    return head.status != 200 || (tag.empty() && modified.empty()) ||
                   (!modified.empty() && modified == head.header("date"))
               ? ""
               : fmt::format("{} {} {}", tag, modified, head.header("content-length"));
  } catch (const Error&) {
    throw_if_interrupted();  // Otherwise the download will meet the same fault.
    return {};
  }
}

bool Fetcher::read_part(const FilePart& part, const ByteSink& sink) {
  std::uint64_t position = part.offset;
  std::uint64_t end = part.offset + part.length;
  bool found = true;
  const auto attempt = [&] {
    if (!part.url.is_file()) {
      found = position == end || continue_part(part, position, end, sink);
      return;
    }
    found = is_file(part.url.file_path());
    if (found) {
      const File file = File::open(part.url.file_path());
      expect_size(part, file.size());
      file.stream(part.offset, part.length, sink);
    }
  };
  retry("cannot read " + part.url.shown(), attempt, [&] { return position; });
  return found;
}

}  // namespace tfget::inline net
