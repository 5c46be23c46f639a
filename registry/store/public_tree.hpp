#pragma once

#include <string_view>

#include "schema/base/file.hpp"
#include "schema/trust/statement.hpp"

namespace tfget {

/// The files of a registry that anyone may read, in a folder. Each appears whole or not at all.
class PublicTree {
 public:
  explicit PublicTree(Path folder) : m_folder(std::move(folder)) {}

  const Path& folder() const { return m_folder; }
  void put(std::string_view path, std::string_view bytes) const;
  void remove(std::string_view path) const;
  /// Copies `content` in, unless a sound copy is there. An integrity Error if it is not `blob`.
  void put_blob(const BlobId& blob, const ByteSource& content) const;

  /// The same for a file that is known to be `blob` and will not change. It is linked if it can be.
  void adopt_blob(const BlobId& blob, const Path& file) const;

 private:
  Path m_folder;
};

}  // namespace tfget
