#include "registry/store/bucket_tree.hpp"

#include <algorithm>

#include "registry/read/trust_store.hpp"
#include "registry/store/own_names.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline store {
namespace {

/// What a CDN or a browser is told.
HttpHeaders object_headers(std::string_view path) {
  return {{"content-type", content_type_of(path)},
          {"cache-control", never_changes(path) ? "max-age=31536000, immutable" : "no-cache"}};
}

/// An upload is completed with a 200 even if that fails.
bool is_refusal(std::string_view method, const Fetcher::Exchange& answer) {
  return answer.response.status / 100 != 2 ||
         (method == "POST" && S3Reply::parse(answer.body).kind == "Error");
}

[[noreturn]] void reject_answer(const Fetcher::Exchange& answer) {
  const int status = answer.response.status;
  S3Reply::Fields said = S3Reply::parse(answer.body).fields;
  const std::string message = fmt::format(
      "the store answered HTTP {}{}", status,
      said["Code"].empty() ? "" : fmt::format(", {}: {}", said["Code"], said["Message"]));
  if (status >= 500 || status == 200 || status == 408 || status == 429 ||
      said["Code"] == "RequestTimeout") {
    throw TransientError(message);
  }
  throw Error(ErrorKind::unreachable, message,
              status == 401 || status == 403
                  ? "see that AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY are set, and may read, "
                    "write, list and delete there"
                  : "see that the bucket, its endpoint and its region are right");
}

}  // namespace

BucketTree::BucketTree(BucketAddress address)
    : m_address(std::move(address)), m_fetcher(bucket_network(), m_silent) {
  m_address.open_to(m_fetcher);
}

Url BucketTree::url_of(std::string_view path, std::string query) const {
  Url url = url_under(m_address.url(), path);
  url.query = std::move(query);
  return url;
}

Fetcher::Exchange BucketTree::send(Request request) const {
  const MemorySource body(request.body);
  const bool has_body = request.method == "PUT" || request.method == "POST";
  request.headers[AwsSigner::body_digest] = Digest::of(request.body).hex();
  Fetcher::Exchange answer;
  m_fetcher.retry("cannot use " + shown(), [&] {
    answer = m_fetcher.exchange(request.url, request.headers,
                                {request.method, has_body ? &body : nullptr, 0, body.size()},
                                std::max(request.limit, limits::text_file));
    if (is_refusal(request.method, answer) && !includes(request.expected, answer.response.status)) {
      reject_answer(answer);
    }
  });
  return answer;
}

std::string BucketTree::put_probe() const {
  std::string path = fmt::format("{}probe-{}", upload_folder, random_hex(8));
  put(path, "probe");
  return path;
}

bool BucketTree::prepare() const {
  Url listing = m_address.bucket_url();
  listing.query = "?list-type=2&max-keys=1&prefix=" + percent_encode(m_address.prefix);
  if (send({.method = "GET", .url = listing, .expected = {404}}).response.status == 404) {
    const std::string place = fmt::format(
        "<CreateBucketConfiguration><LocationConstraint>{}</LocationConstraint>"
        "</CreateBucketConfiguration>",
        m_address.region);
    send({"PUT",
          m_address.bucket_url(),
          {},
          m_address.region == "us-east-1" ? "" : std::string_view(place)});
  }
  const std::string probe = put_probe();
  const auto status_with = [&](const std::string& tag) {
    Request request = putting(probe, "probe");
    request.headers["if-match"] = tag;
    request.expected = {400, 412, 501};
    return send(request).response.status;
  };
  const bool honours = status_with(fmt::format("\"{}\"", random_hex(16))) == 412 &&
                       status_with(find(probe).value_or(StoredFile()).tag) == 200;
  remove({probe});
  return honours;
}

bool BucketTree::is_also(const PublicTree& other) const {
  if (other.bucket() == nullptr) {
    return false;
  }
  const std::string probe = put_probe();
  const bool is_seen = other.find(probe).has_value();
  remove({probe});
  return is_seen;
}

bool BucketTree::is_open_to_all() const {
  Reporter silent;
  return Fetcher(bucket_network(), silent)
             .exchange(url_of("metadata/1.root.json"), {}, {"HEAD"}, 0)
             .response.status == 200;
}

std::optional<StoredFile> BucketTree::find(std::string_view path) const {
  const HttpResponse head =
      send({.method = "HEAD", .url = url_of(path), .expected = {404}}).response;
  if (head.status == 404) {
    return std::nullopt;
  }
  return StoredFile{.path = std::string(path),
                    .size = parse_uint(head.header("content-length")).value_or(0),
                    .tag = head.header("etag")};
}

std::optional<std::string> BucketTree::read(std::string_view path, std::uint64_t limit) const {
  auto answer = send({.method = "GET", .url = url_of(path), .expected = {404}, .limit = limit});
  return answer.response.status == 404 ? std::nullopt : std::optional(std::move(answer.body));
}

void BucketTree::stream(const StoredFile& file, std::uint64_t offset, std::uint64_t length,
                        const ByteSink& sink) const {
  if (!m_fetcher.read_part({url_of(file.path), file.size, offset, length}, sink)) {
    fail(ErrorKind::unreachable, "{} no longer serves {}", shown(), file.path);
  }
}

std::unique_ptr<ByteSource> BucketTree::open(std::string_view path) const {
  auto source = m_fetcher.open(url_of(path));
  if (!source) {
    fail(ErrorKind::unreachable, "{} does not serve {}", shown(), path);
  }
  return source;
}

void BucketTree::read_pages(const std::string& query,
                            const std::function<std::string(S3Reply::Fields&)>& cursor,
                            const std::function<void(StoredFile)>& take) const {
  Url url = m_address.bucket_url();
  for (url.query = query;;) {
    S3Reply page = S3Reply::parse(send({"GET", url}).body);
    const std::string next = query + cursor(page.fields);
    const bool goes_on = page.fields["IsTruncated"] == "true";
    if (!page.kind.starts_with("List") || (goes_on && next == url.query)) {
      fail(ErrorKind::unreachable, "{} does not answer a listing as an S3 store does", shown());
    }
    for (S3Reply::Fields& entry : page.entries) {
      if (std::string_view key = entry["Key"]; consume(key, m_address.prefix)) {
        const auto time = parse_time(entry["LastModified"] + entry["Initiated"]);
        take({std::string(key), parse_uint(entry["Size"]).value_or(0),
              time.value_or(current_time()), entry["ETag"], entry["UploadId"]});
      }
    }
    if (!goes_on) {
      return;
    }
    url.query = next;
  }
}

std::vector<StoredFile> BucketTree::list(std::string_view start) const {
  std::vector<StoredFile> files;
  read_pages(
      "?list-type=2&delimiter=%2F&prefix=" + percent_encode(m_address.prefix + std::string(start)),
      [](S3Reply::Fields& page) {
        return "&continuation-token=" + percent_encode(page["NextContinuationToken"]);
      },
      [&](StoredFile file) {
        if (!file.path.ends_with('/')) {  // Some tools mark a folder with an empty object.
          files.push_back(std::move(file));
        }
      });
  return files;
}

std::vector<StoredFile> BucketTree::drafts() const {
  std::vector<StoredFile> found;
  read_pages(
      "?uploads=&prefix=" + percent_encode(m_address.prefix + blob_folder),
      [](S3Reply::Fields& page) {
        return fmt::format("&key-marker={}&upload-id-marker={}",
                           percent_encode(page["NextKeyMarker"]),
                           percent_encode(page["NextUploadIdMarker"]));
      },
      [&](StoredFile file) {
        if (!file.draft.empty() && is_blob_path(file.path)) {
          found.push_back(std::move(file));
        }
      });
  return found;
}

BucketTree::Request BucketTree::putting(std::string_view path, std::string_view bytes) const {
  return {"PUT", url_of(path), object_headers(path), bytes};
}

void BucketTree::put(std::string_view path, std::string_view bytes) const {
  send(putting(path, bytes));
}

bool BucketTree::replace(std::string_view path, std::string_view bytes,
                         const std::optional<StoredFile>& seen) const {
  Request request = putting(path, bytes);
  if (m_address.conditional) {
    request.headers[seen ? "if-match" : "if-none-match"] = seen ? seen->tag : "*";
    request.expected = {404, 409, 412};
  } else if (find(path).value_or(StoredFile()).tag != seen.value_or(StoredFile()).tag) {
    return false;
  }
  return send(request).response.status / 100 == 2;
}

void BucketTree::remove(const StoredFile& file) const {
  send({.method = "DELETE",
        .url =
            url_of(file.path, file.draft.empty() ? "" : "?uploadId=" + percent_encode(file.draft)),
        .expected = {404}});
}

void BucketTree::write_blob(const BlobId& blob, const Feed& feed) const {
  const std::string path = blob.path();
  if (blob.size <= part_size) {
    std::string bytes;
    feed([&](std::string_view piece) { bytes += piece.substr(0, blob.size - bytes.size()); });
    return put(path, bytes);
  }
  const std::string upload =
      S3Reply::parse(send({"POST", url_of(path, "?uploads="), object_headers(path)}).body)
          .fields["UploadId"];
  if (upload.empty()) {
    fail(ErrorKind::unreachable, "{} does not start a multipart upload", shown());
  }
  try {
    write_parts(blob, upload, feed);
  } catch (const Error& error) {
    try {
      remove({.path = path, .draft = upload});
    } catch (const Error&) {
      throw Error(error);  // A collection takes the parts.
    }
    throw;
  }
}

void BucketTree::write_parts(const BlobId& blob, const std::string& upload,
                             const Feed& feed) const {
  const std::string query = "?uploadId=" + percent_encode(upload);
  std::string part;
  part.reserve(part_size);
  std::string list = "<CompleteMultipartUpload>";
  int count = 0;
  const auto send_part = [&] {
    const Url url = url_of(blob.path(), fmt::format("{}&partNumber={}", query, ++count));
    list += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", count,
                        send({"PUT", url, {}, part}).response.header("etag"));
    part.clear();
  };
  feed([&](std::string_view piece) {
    while (!piece.empty()) {
      if (part.size() == part_size) {
        send_part();
      }
      const std::string_view taken = piece.substr(0, part_size - part.size());
      part += taken;
      piece.remove_prefix(taken.size());
    }
  });
  send_part();
  list += "</CompleteMultipartUpload>";
  // If the answer to a first try was lost, the second finds the upload gone and the blob there.
  if (send({"POST", url_of(blob.path(), query), {{"content-type", "application/xml"}}, list, {404}})
              .response.status == 404 &&
      !find(blob.path())) {
    fail(ErrorKind::unreachable, "{} lost the parts of {}", shown(), blob.path());
  }
}

}  // namespace tfget::inline store
