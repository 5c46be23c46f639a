#pragma once

#include <map>
#include <string>

#include "registry/store/public_tree.hpp"

namespace tfget::inline server {

/// An upload in a bucket, where every server finds it. An object cannot grow, so each piece is one,
/// named by its offset and its length. Those of a try that was given up may overlap later ones.
class UploadPieces {
 public:
  /// Lists what is there now.
  UploadPieces(const PublicTree& tree, const std::string& name);

  /// The bytes that are there from the start, without a gap.
  std::uint64_t size() const { return m_size; }
  /// Adds what `feed` passes on. If that throws, what came is kept.
  void append(const std::function<void(const ByteSink&)>& feed);
  /// Makes the file `to` of those bytes.
  void join(const Path& to) const;
  void remove() const;

 private:
  void store(std::string& piece);

  const PublicTree* m_tree;
  std::string m_start;
  std::multimap<std::uint64_t, StoredFile> m_pieces;  ///< By offset.
  std::uint64_t m_size = 0;
};

}  // namespace tfget::inline server
