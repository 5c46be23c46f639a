#pragma once

#include <set>
#include <string>
#include <vector>

#include "schema/base/digest.hpp"
#include "schema/base/file.hpp"
#include "schema/base/hashes.hpp"
#include "schema/base/text.hpp"

namespace tfget {

/// One requirement, file or URL, as it was written.
struct SpecLine {
  std::string text;
  std::string place;  ///< "requirements.txt:3"; empty on the command line.
  std::set<Digest> hashes;
  bool only_limits = false;  ///< From a constraints file.
  /// Its SHA-384s and SHA-512s, if it has no SHA-256. As in pip, a file must match one hash.
  Hashes other_hashes;
};

struct RequirementsFile {
  std::vector<SpecLine> specs;
  std::string index_url;
  Strings extra_index_urls;
  Strings find_links;
  bool no_index = false;
  bool prereleases = false;
  /// By the option or, as in pip, by any one hash.
  bool require_hashes = false;
  /// As in Policy.
  std::set<std::string> only_binary;
  std::set<std::string> no_binary;
  /// The lines that were passed over, and why.
  Strings warnings;

  /// Adds what a pip requirements file says, following its `-r` and `-c` lines.
  void read(const Path& path, bool only_limits = false, int depth = 0);
};

}  // namespace tfget
