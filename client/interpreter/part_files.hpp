#pragma once

#include <map>
#include <string>

#include "client/env/copier.hpp"
#include "client/interpreter/relocate.hpp"
#include "registry/choose/candidate.hpp"

// Where the files of one package of an interpreter go, and putting them there.

namespace tfget {

/// The files as their archive has them, by their path in the interpreter's folder.
using PartFiles = std::map<std::string, ManifestFile>;

/// Without bytecode, which Python would write anew, and without conda's own records but for the
/// licences.
PartFiles part_files(const Manifest& manifest, const std::string& name);

/// Refuses a link that leads out of the folder, and a file that would be written through a link.
void check_links(const PartFiles& files);

class InterpreterWriter {
 public:
  /// `folder` is the interpreter's.
  InterpreterWriter(const Unpacked& part, Path folder, Copier& copier);

  /// Makes `target`, which must not exist, as the file for `path`. If it had to be changed for its
  /// folder, returns what it is now.
  std::optional<ManifestFile> write(const std::string& path, const ManifestFile& file,
                                    const Path& target) const;

 private:
  const Unpacked* m_part;
  Path m_folder;
  Copier* m_copier;
  Placeholders m_placeholders;
};

}  // namespace tfget
