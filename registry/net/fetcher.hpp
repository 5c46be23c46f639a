#pragma once

#include <memory>
#include <optional>
#include <string>

#include "registry/net/http.hpp"
#include "schema/base/digest.hpp"
#include "schema/base/file.hpp"
#include "schema/base/hashes.hpp"
#include "schema/base/reporter.hpp"

namespace tfget::inline net {

struct Document {
  std::string bytes;
  std::string content_type;
  Url url;           ///< After redirects; links are relative to it.
  std::string link;  ///< Its Link header.
};

/// A file to download, with what is known of it beforehand.
struct Download {
  Url url;
  std::string label;
  std::optional<Digest> sha256;
  std::optional<std::uint64_t> size;
  /// Told how many bytes the file holds whenever that changes, and 0 before any are taken back.
  std::function<void(std::uint64_t)> on_size;
  /// It must have each of these too.
  Hashes hashes;
  /// If so, and it has no `sha256`, it comes over plain HTTP only from a trusted host.
  bool is_of_index = false;
};

/// Some bytes of a file whose size is known.
struct FilePart {
  Url url;
  std::uint64_t file_size = 0;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
  /// Whether to take the rest of the file too, if the server ignores ranges and sends it anyway.
  bool takes_rest = false;
};

/// Reads from a folder or over HTTP(S) alike, with retries and a cap on every size. Safe from
/// several threads.
class Fetcher {
 public:
  Fetcher(NetworkSettings settings, Reporter& reporter)
      : m_http(std::move(settings), reporter), m_reporter(&reporter) {}

  const NetworkSettings& settings() const { return m_http.settings(); }
  Reporter& reporter() const { return *m_reporter; }
  void remember_credentials(const Url& url) { m_http.remember_credentials(url); }
  void remember_index(const Url& url) { m_http.remember_index(url); }
  void remember_registry(const Url& folder) { m_http.remember_registry(folder); }
  void sign_for(const Url& folder, HttpClient::Signer signer) {
    m_http.sign_for(folder, std::move(signer));
  }

  /// Buckets answer 403 for a file that is not there. `may_be_missing` believes that only of S3's
  /// AccessDenied, in answer to a request without credentials.
  enum class Forbidden { is_error, may_be_missing, is_missing };
  /// Whether a signature or a digest will check an answer, or only its route vouches for it.
  enum class Vouched { by_content, by_route };
  /// A small file, or nothing if the source has none. More than `limit` is an integrity Error.
  std::optional<Document> fetch(const Url& url, std::uint64_t limit,
                                const HttpHeaders& headers = {},
                                Forbidden forbidden = Forbidden::is_error,
                                Vouched vouched = Vouched::by_content);

  /// Downloads to `path` and returns the digest. When one is expected, bytes already in `path` are
  /// kept and only the rest is asked for. A file that then fails a digest, or is an error page, is
  /// removed.
  Digest download(const Download& wanted, const Path& path);

  /// Passes each byte of a part to `sink` once and in order, going on where a failed try stopped.
  /// False if the source has no such file; one of another size is an integrity Error.
  bool read_part(const FilePart& part, const ByteSink& sink);

  /// What changes whenever the file at `url` does. Empty if its source does not tell.
  std::string validator_of(const Url& url);

  /// Random access without downloading. Null if the server does not serve ranges.
  std::unique_ptr<ByteSource> open(const Url& url, Vouched vouched = Vouched::by_content);

  struct Exchange {
    HttpResponse response;
    std::string body;
  };
  /// One try of any request, giving the answer whatever it is.
  Exchange exchange(const Url& url, const HttpHeaders& headers, const HttpSending& sending,
                    std::uint64_t limit);
  /// Repeats `attempt` after a TransientError. `progress` grows when a failed try got somewhere,
  /// and such a try is not counted; nor, for a while, is one whose server asks to be tried later.
  /// `context` goes before the message of a failure.
  void retry(const std::string& context, const std::function<void()>& attempt,
             const std::function<std::uint64_t()>& progress = {});

 private:
  class RemoteFile;
  void fetch_rest(const Download& wanted, File& file, Sha256& hash);
  bool continue_part(const FilePart& part, std::uint64_t& position, std::uint64_t& end,
                     const ByteSink& sink);

  HttpClient m_http;
  Reporter* m_reporter;
};

}  // namespace tfget::inline net
