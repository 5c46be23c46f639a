#pragma once

#include <vector>

#include "client/env/copier.hpp"
#include "client/env/transaction.hpp"
#include "client/prefix/prefix.hpp"

namespace tfget::inline prefix {

/// A library or a runtime on its way into a prefix.
struct Incoming {
  std::string key;
  Receipt receipt;
  std::shared_ptr<const Unpacked> artifact;
  PrefixPlacement placement;
};

/// Which of the files in the way may be replaced.
enum class Overwrite {
  nothing,
  own,  ///< Those that tfget installed, though they have been changed since.
  all,
};

struct PrefixChange {
  std::vector<Incoming> incoming;
  /// What an incoming package replaces goes too, as does a runtime that nothing uses any more.
  std::vector<const PrefixPackage*> outgoing;
  Overwrite overwrite = Overwrite::nothing;
  LinkMode link_mode = LinkMode::clone;
};

/// Stages and applies the change, and returns the packages that went. Nothing is touched if another
/// file is in the way. A file that has been changed since it was installed is never just removed.
std::vector<const PrefixPackage*> apply_change(const PrefixChange& change, const Prefix& prefix,
                                               Transaction& transaction, Reporter& reporter);

/// Stages `files`, of which those with a `from` are the artifact's.
void stage_files(const PlacedFiles& files, const Unpacked& artifact, const Path& root,
                 Transaction& transaction, LinkMode mode = LinkMode::clone);

}  // namespace tfget::inline prefix
