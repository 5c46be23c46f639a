#pragma once

#include "registry/store/public_tree.hpp"
#include "registry/store/s3_reply.hpp"

namespace tfget::inline store {

/// It needs a store that shows a write to every later read and listing.
class BucketTree final : public PublicTree {
 public:
  /// A blob that is larger goes up in parts of this size, one of which is in memory.
  static constexpr std::uint64_t part_size = 16 * limits::mib;

  explicit BucketTree(BucketAddress address);

  /// Makes the bucket if it is missing, and sees that it can be written. Returns whether the store
  /// honours a condition on a write.
  bool prepare() const;
  /// Whether `other` is this very place: one store may have several addresses.
  bool is_also(const PublicTree& other) const;
  /// Whether the first root can be read with no credentials.
  bool is_open_to_all() const;

  std::string shown() const override { return m_address.str(); }
  const BucketAddress* bucket() const override { return &m_address; }
  std::optional<StoredFile> find(std::string_view path) const override;
  std::optional<std::string> read(std::string_view path, std::uint64_t limit) const override;
  void stream(const StoredFile& file, std::uint64_t offset, std::uint64_t length,
              const ByteSink& sink) const override;
  std::unique_ptr<ByteSource> open(std::string_view path) const override;
  std::vector<StoredFile> list(std::string_view start) const override;
  std::vector<StoredFile> drafts() const override;

  void put(std::string_view path, std::string_view bytes) const override;
  bool replace(std::string_view path, std::string_view bytes,
               const std::optional<StoredFile>& seen) const override;
  void remove(const StoredFile& file) const override;

 private:
  struct Request {
    std::string method;
    Url url;
    HttpHeaders headers;
    std::string_view body;
    /// The refusals that are an answer, and no Error.
    std::vector<int> expected;
    std::uint64_t limit = limits::text_file;
  };
  Fetcher::Exchange send(Request request) const;
  Request putting(std::string_view path, std::string_view bytes) const;
  /// Passes on the entries of every page. `cursor` gives the query that asks for the next.
  void read_pages(const std::string& query,
                  const std::function<std::string(S3Reply::Fields&)>& cursor,
                  const std::function<void(StoredFile)>& take) const;
  /// Writes a small file under a new name, and gives its path.
  std::string put_probe() const;
  Url url_of(std::string_view path, std::string query = {}) const;
  void write_blob(const BlobId& blob, const Feed& feed) const override;
  void write_parts(const BlobId& blob, const std::string& upload, const Feed& feed) const;

  BucketAddress m_address;
  Reporter m_silent;
  mutable Fetcher m_fetcher;
};

}  // namespace tfget::inline store
