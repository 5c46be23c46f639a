#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "registry/net/bucket.hpp"
#include "schema/base/file.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/time.hpp"
#include "schema/trust/statement.hpp"

namespace tfget::inline store {

struct StoredFile {
  std::string path;
  std::uint64_t size = 0;
  Time touched = 0;
  /// Changes whenever the file does.
  std::string tag;
  /// Set for what a write has not finished; in a bucket, to the id of a multipart upload.
  std::string draft;
};

/// The files of a registry that anyone may read, in a folder or a bucket. Each appears whole or not
/// at all. Safe from several threads. A store that is down is an `unreachable` Error.
class PublicTree {
 public:
  static constexpr const char* timestamp = "metadata/timestamp.json";
  /// Where the signed files are, apart from root.json, and where the blobs are.
  static constexpr std::array signed_folders{"metadata/", "targets/", "targets/projects/"};
  static constexpr const char* blob_folder = "blobs/sha256/";
  /// Only a bucket has this.
  static constexpr const char* upload_folder = "uploads/";

  PublicTree() = default;
  PublicTree(const PublicTree&) = delete;
  PublicTree& operator=(const PublicTree&) = delete;
  virtual ~PublicTree() = default;

  /// The bucket that `folder` names, or else the folder itself.
  static std::unique_ptr<PublicTree> of(const Path& folder);
  static std::unique_ptr<PublicTree> of(const Path& folder,
                                        const std::optional<BucketAddress>& bucket);

  virtual std::string shown() const = 0;
  /// Null for a folder.
  virtual const BucketAddress* bucket() const { return nullptr; }

  virtual std::optional<StoredFile> find(std::string_view path) const = 0;
  virtual std::optional<std::string> read(std::string_view path, std::uint64_t limit) const = 0;
  /// An Error if it is missing.
  std::string read_needed(std::string_view path, std::uint64_t limit) const;
  virtual void stream(const StoredFile& file, std::uint64_t offset, std::uint64_t length,
                      const ByteSink& sink) const = 0;
  /// For reading a little here and there.
  virtual std::unique_ptr<ByteSource> open(std::string_view path) const = 0;
  /// The files whose path is `start` and then no further slash.
  virtual std::vector<StoredFile> list(std::string_view start) const = 0;
  /// What writes have begun, and may have abandoned.
  virtual std::vector<StoredFile> drafts() const = 0;

  virtual void put(std::string_view path, std::string_view bytes) const = 0;
  /// As `put`, but false if the file is no longer as `find` gave it. That stops a writer who has
  /// lost the registry's lock, which can happen to none on a folder.
  virtual bool replace(std::string_view path, std::string_view bytes,
                       const std::optional<StoredFile>& seen) const = 0;
  virtual void remove(const StoredFile& file) const = 0;
  /// Whether a link leads to it. A file there may be another registry's, whatever its name.
  virtual bool is_elsewhere(std::string_view /*path*/) const { return false; }

  /// What is wrong with the file at `path`; empty if it is `expected`.
  std::string fault_of(std::string_view path, const BlobId& expected) const;
  /// Copies `content` in, unless a sound copy is there. An integrity Error if it is not `blob`.
  void put_blob(const BlobId& blob, const ByteSource& content) const;
  /// Copies a blob from another tree, and checks it on the way.
  void put_blob(const BlobId& blob, const PublicTree& from) const;
  /// For a file that is known to be `blob` and will not change. It is linked if it can be.
  virtual void adopt_blob(const BlobId& blob, const Path& file) const;
  /// Makes the file `to`, which is not to be changed.
  virtual void copy_out(const StoredFile& file, const Path& to) const;

 protected:
  /// Passes all of a file to a sink.
  using Feed = std::function<void(const ByteSink&)>;

 private:
  /// Nothing appears if `feed` throws.
  virtual void write_blob(const BlobId& blob, const Feed& feed) const = 0;
  void write_checked(const BlobId& blob, const Feed& feed) const;
};

/// Whether a file's name starts with its digest or its version.
bool never_changes(std::string_view path);
const char* content_type_of(std::string_view path);

}  // namespace tfget::inline store
