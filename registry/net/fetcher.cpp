#include "registry/net/fetcher.hpp"

#include <algorithm>

#include "registry/net/arrival.hpp"
#include "registry/net/response.hpp"
#include "schema/archive/inflate.hpp"
#include "schema/base/files.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline net {
namespace {

[[noreturn]] void reject_length(std::uint64_t limit) {
  fail(ErrorKind::integrity, "it is longer than the {} bytes that it may have", limit);
}

ByteSink append_up_to(std::string& bytes, std::uint64_t limit) {
  return [&bytes, limit](std::string_view piece) {
    if (piece.size() > limit - bytes.size()) {
      reject_length(limit);
    }
    bytes += piece;
  };
}

void tell_size(const Download& wanted, std::uint64_t size) {
  if (wanted.on_size) {
    wanted.on_size(size);
  }
}

std::string gunzip(std::string_view compressed, std::uint64_t limit) {
  std::string bytes;
  Inflater inflater(Inflater::Framing::gzip);
  inflater.feed(compressed, append_up_to(bytes, limit));
  if (!inflater.ended_cleanly()) {
    throw TransientError("its compressed answer is truncated, or has bytes after its end");
  }
  return bytes;
}

bool is_gzipped(const HttpResponse& response) {
  const std::string encoding = lower(trim(response.header("content-encoding")));
  // Some buckets put a character set there.
  if (encoding == "br" || encoding == "deflate" || encoding == "zstd" || contains(encoding, ",")) {
    fail(ErrorKind::unreachable, "its answer is compressed as {}, which was not asked for",
         quoted_input(encoding));
  }
  return encoding == "gzip" || encoding == "x-gzip";
}

[[noreturn]] void reject_error_page(const Download& wanted, std::string_view page) {
  throw Error(ErrorKind::integrity, error_page_message(wanted.label, page), error_page_hint);
}

/// A blob's address has no name, and a label may be a file's name or speak of one.
bool is_archive(const Download& wanted) {
  return is_archive_name(wanted.url.filename()) ||
         (is_archive_name(wanted.label) && !contains(wanted.label, " "));
}

/// Holds back the start of what should be an archive until that shows it to be no text.
class ArchiveGate {
 public:
  ArchiveGate(const Download& wanted, bool is_from_start, ByteSink sink)
      : m_wanted(&wanted),
        m_sink(std::move(sink)),
        m_is_open(!is_from_start || !is_archive(wanted)) {}

  void take(std::string_view piece) {
    constexpr std::size_t telling = 1024;
    if (m_is_open) {
      return m_sink(piece);
    }
    m_held += piece;
    if (is_archive_start(std::string_view(m_held).substr(0, telling))) {
      m_is_open = true;
      m_sink(m_held);
    } else if (m_held.size() >= telling) {
      finish();
    }
  }

  void finish() const {
    if (!m_is_open) {
      reject_error_page(*m_wanted, m_held);
    }
  }

 private:
  const Download* m_wanted;
  ByteSink m_sink;
  bool m_is_open;
  std::string m_held;
};

void check_download(const Download& wanted, const File& file, const Digest& digest) {
  if (wanted.url.filename().ends_with(".metadata")) {
    if (const std::string text = file.read_start(limits::metadata_file); !is_metadata(text)) {
      reject_error_page(wanted, text);
    }
  }
  if (wanted.size && file.size() < *wanted.size) {
    fail(ErrorKind::integrity, "{} is truncated: its size is {} bytes, and its source lists {}",
         wanted.label, file.size(), *wanted.size);
  }
  if (wanted.sha256) {
    expect_digest(wanted.label, *wanted.sha256, digest);
  }
  expect_all_hashes(wanted.label, wanted.hashes, hashes_of(file, wanted.hashes));
}

}  // namespace

Fetcher::Exchange Fetcher::exchange(const Url& url, const HttpHeaders& headers,
                                    const HttpSending& sending, std::uint64_t limit) {
  Exchange answer;
  m_http.send(url, headers, sending, [&](const HttpResponse& response) {
    answer.response = response;
    return append_up_to(answer.body, limit);
  });
  return answer;
}

void Fetcher::retry(const std::string& context, const std::function<void()>& attempt,
                    const std::function<std::uint64_t()>& progress) {
  std::uint64_t furthest = progress ? progress() : 0;
  const NetworkSettings& settings = m_http.settings();
  const std::int64_t patience = settings.waits_when_asked ? std::int64_t{20} * settings.retries : 0;
  std::int64_t waited = 0;
  for (int failures = 0;;) {
    try {
      return attempt();
    } catch (const TransientError& error) {
      const std::uint64_t reached = progress ? progress() : 0;
      const bool advanced = reached > furthest;
      furthest = std::max(furthest, reached);
      waited = advanced ? 0 : waited;
      if (const int wait = error.asked_wait(); wait > 0 && waited + wait <= patience) {
        if (waited == 0) {
          m_reporter->note(fmt::format("{}: {}; trying again for up to {} seconds", context,
                                       error.what(), patience));
        }
        waited += wait;
        failures = 0;
        for (int second = 0; second < wait; ++second) {
          sleep_milliseconds(1000);
        }
        continue;
      }
      failures = advanced ? 0 : failures + 1;
      if (failures > settings.retries) {
        throw error.within(context);
      }
      sleep_milliseconds(failures == 0 ? 0 : 125 << std::min(failures, 7));
    } catch (const Error& error) {
      throw error.kind() == ErrorKind::unreachable || error.kind() == ErrorKind::integrity
          ? error.within(context)
          : error;
    }
  }
}

std::optional<Document> Fetcher::fetch(const Url& url, std::uint64_t limit,
                                       const HttpHeaders& headers, Forbidden forbidden,
                                       Vouched vouched) {
  std::optional<Document> document;
  HttpHeaders request = headers;
  request.emplace("accept-encoding", "gzip");
  retry("cannot read " + url.shown(), [&] {
    document.reset();
    if (url.is_file()) {
      if (is_file(url.file_path())) {
        const File file = File::open(url.file_path());
        file.stream_all(append_up_to(document.emplace(Document{.url = url}).bytes, limit));
      }
      return;
    }
    bool gzipped = false;
    std::optional<HttpResponse> denial;
    m_http.send(
        url, request, {.relies_on_route = vouched == Vouched::by_route},
        [&](const HttpResponse& response) -> ByteSink {
          if (response.status == 404 || response.status == 410 ||
              (response.status == 403 && forbidden == Forbidden::is_missing)) {
            return {};
          }
          if (response.status == 403 && forbidden == Forbidden::may_be_missing &&
              !m_http.has_credentials(url) && !m_http.has_credentials(response.url)) {
            denial = response;
          } else if (response.status != 200) {
            reject_status(response);
          }
          gzipped = is_gzipped(response);
          document = {
              {}, lower(response.header("content-type")), response.url, response.header("link")};
          // Compressing a short file can lengthen it.
          return append_up_to(document->bytes, limit + (gzipped ? limits::kib : 0));
        });
    if (gzipped) {
      document->bytes = gunzip(document->bytes, limit);
    }
    if (denial) {
      if (!contains(document->bytes, "<Code>AccessDenied</Code>")) {
        reject_status(*denial);
      }
      document.reset();
    }
  });
  return document;
}

void Fetcher::fetch_rest(const Download& wanted, File& file, Sha256& hash) {
  const std::uint64_t limit = std::min(wanted.size.value_or(limits::artifact), limits::artifact);
  std::uint64_t total = wanted.size.value_or(0);
  const auto start_over = [&] {
    tell_size(wanted, 0);
    file.clear();
    hash.finish();
  };
  const ByteSink append = [&](std::string_view piece) {
    if (std::max(total, file.size() + piece.size()) > limit) {
      reject_length(limit);
    }
    hash.update(piece);
    file.write(piece);
    tell_size(wanted, file.size());
    m_reporter->progress(wanted.label, file.size(), total);
  };
  if (wanted.url.is_file()) {
    if (!is_file(wanted.url.file_path())) {
      throw Error(ErrorKind::unreachable, wanted.label + " is listed, but its file is missing")
          .with_code(missing_code);
    }
    const File source = File::open(wanted.url.file_path());
    start_over();
    return source.stream_all(append);
  }
  // Without a digest nothing would show that two halves belong together.
  if (!wanted.sha256) {
    start_over();
  }
  const HttpHeaders headers = file.size() > 0
                                  ? HttpHeaders{{"range", fmt::format("bytes={}-", file.size())}}
                                  : HttpHeaders{};
  const HttpSending sending{.relies_on_route = wanted.is_of_index && !wanted.sha256};
  std::optional<ArchiveGate> gate;
  m_http.send(wanted.url, headers, sending, [&](const HttpResponse& response) -> ByteSink {
    const auto range = content_range(response);
    if (response.status == 200) {
      start_over();
    } else if (response.status != 206 && response.status != 416) {
      reject_status(response);
    } else if (!range || range->start != file.size()) {
      start_over();
      throw TransientError("the server did not resume where it was asked to");
    }
    total = range ? range->total : parse_uint(response.header("content-length")).value_or(total);
    gate.emplace(wanted, file.size() == 0, append);
    return [&](std::string_view piece) { gate->take(piece); };
  });
  gate.value().finish();
  if (file.size() < total) {
    throw TransientError(
        fmt::format("the download was truncated at {} of {} bytes", file.size(), total));
  }
}

Digest Fetcher::download(const Download& wanted, const Path& path) {
  File file = File::append_to(path);
  const bool resumed = file.size() > 0;
  tell_size(wanted, file.size());
  Sha256 hash;
  file.stream_all([&](std::string_view piece) { hash.update(piece); });
  try {
    if (!resumed || hash.so_far() != wanted.sha256) {
      retry(
          "cannot read " + wanted.url.shown(), [&] { fetch_rest(wanted, file, hash); },
          [&] { return file.size(); });
    }
    m_reporter->finished(wanted.label);
    const Digest digest = hash.finish();
    check_download(wanted, file, digest);
    file.close();
    return digest;
  } catch (const Error& error) {
    m_reporter->finished(wanted.label);
    const bool worth_resuming =
        wanted.sha256 && file.size() > 0 &&
        (error.kind() == ErrorKind::unreachable || error.kind() == ErrorKind::interrupted);
    if (!worth_resuming) {
      tell_size(wanted, 0);
      discard(path);
    }
    // What an earlier run left may be the wrong part, so the source is not blamed for it.
    if (resumed && error.kind() == ErrorKind::integrity && !stamp_of(path)) {
      return download(wanted, path);
    }
    throw;
  }
}

/// Reads through ranges and keeps the last one, sized for a zip's directory and METADATA.
class Fetcher::RemoteFile final : public ByteSource {
 public:
  RemoteFile(Fetcher& fetcher, Url url, Vouched vouched)
      : m_fetcher(&fetcher),
        m_url(std::move(url)),
        m_sending{.relies_on_route = vouched == Vouched::by_route} {}

  bool load_tail() { return load(fmt::format("-{}", window), window); }
  std::uint64_t size() const override { return m_size; }

 private:
  static constexpr std::uint64_t window = 128 * limits::kib;

  bool load(const std::string& range, std::uint64_t length) const {
    std::optional<ContentRange> served;
    m_fetcher->retry("cannot read " + m_url.shown(), [&] {
      m_bytes.clear();
      m_fetcher->m_http.send(m_url, {{"range", "bytes=" + range}}, m_sending,
                             [&](const HttpResponse& response) {
                               served = content_range(response);
                               return served ? append_up_to(m_bytes, length) : ByteSink();
                             });
    });
    if (served) {
      m_start = served->start;
      m_size = served->total;
    }
    return served.has_value();
  }

  bool has(std::uint64_t offset, std::uint64_t length) const {
    return offset >= m_start && offset + length <= m_start + m_bytes.size();
  }

  void read_checked(std::uint64_t offset, std::span<char> out) const override {
    const std::uint64_t length =
        std::min(std::max<std::uint64_t>(out.size(), window), m_size - offset);
    if (!has(offset, out.size()) &&
        !(load(fmt::format("{}-{}", offset, offset + length - 1), length) &&
          has(offset, out.size()))) {
      fail(ErrorKind::unreachable, "{} stopped answering HTTP range requests", m_url.shown());
    }
    m_bytes.copy(out.data(), out.size(), offset - m_start);
  }

  Fetcher* m_fetcher;
  Url m_url;
  HttpSending m_sending;
  mutable std::uint64_t m_size = 0;
  mutable std::uint64_t m_start = 0;
  mutable std::string m_bytes;
};

std::unique_ptr<ByteSource> Fetcher::open(const Url& url, Vouched vouched) {
  if (url.is_file()) {
    return std::make_unique<File>(File::open(url.file_path()));
  }
  auto remote = std::make_unique<RemoteFile>(*this, url, vouched);
  if (!remote->load_tail()) {
    return nullptr;
  }
  return remote;
}

}  // namespace tfget::inline net
