#pragma once

#include <map>
#include <set>
#include <string>

#include "registry/publish/registry.hpp"

// Which files a catalogue calls for.

namespace tfget::inline admin {

/// The blobs of all listed builds. Reading them takes a while, so it is done without the lock, and
/// then done again under it for what is new.
class BlobInventory {
 public:
  struct Use {
    BlobId blob;
    std::string build;  ///< Its title and tag.
  };

  /// A build that has been deleted since the last call drops out.
  void update(Registry& registry);
  /// By path in the public tree.
  const std::map<std::string, Use>& blobs() const { return m_blobs; }
  /// The builds whose statements do not verify, so that their blobs are not known.
  const Strings& problems() const { return m_problems; }

 private:
  /// By the digest of a row's envelope.
  std::map<Digest, std::vector<Use>> m_read;
  std::map<std::string, Use> m_blobs;
  Strings m_problems;
};

/// The blobs of deleted builds that `tree` still has, by path, each with its build's file name.
std::map<std::string, std::string> deleted_blobs(Registry& registry, const BlobInventory& inventory,
                                                 const PublicTree& tree);

enum class Blobs { included, left_out };
/// The signed files and the blobs of a tree, without whatever else lies among them.
std::vector<StoredFile> lasting_files(const PublicTree& tree, Blobs blobs);

/// The paths of the current signed files, every root among them. Takes the lock held.
std::set<std::string> signed_files(Registry& registry);

}  // namespace tfget::inline admin
