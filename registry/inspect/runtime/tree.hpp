#pragma once

#include "registry/inspect/runtime/gather.hpp"
#include "registry/inspect/runtime/rule.hpp"
#include "schema/archive/stream.hpp"

namespace tfget::inline inspect {

/// Builds a runtime's tree from the files that it is offered. No path in it comes from an archive.
class RuntimeTree {
 public:
  explicit RuntimeTree(Path folder) : m_folder(std::move(folder)) {}

  /// `origin` is the file's path in the download.
  void offer(RuntimeRole role, const std::string& origin, ByteStream& content);
  /// Whether it has nothing but licences.
  bool is_empty() const;
  GatheredRuntime finish();

 private:
  struct Taken {
    ManifestFile file;
    std::string origin;
    Path held_at;
  };
  /// The machine, which is empty for a file that suits any, and the path in the tree.
  using Place = std::pair<std::string, std::string>;

  Taken hold(const std::string& origin, ByteStream& content);
  std::optional<Place> place_of(RuntimeRole role, const Taken& taken);
  std::string main_machine() const;

  Path m_folder;
  std::size_t m_held = 0;
  std::vector<Digest> m_licences;
  std::map<Place, Taken> m_taken;
};

}  // namespace tfget::inline inspect
