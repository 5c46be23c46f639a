#pragma once

#include <functional>

#include "client/sources/source.hpp"
#include "registry/read/trust_store.hpp"

// Order and trust: which sources are asked for a name, and whose files count. It is all here, and
// does no I/O but through `Source`.
//
// 1. The owners are asked in order. The first that claims a name ends the search, unless it shares.
// 2. A name that is pinned to publishers goes no further.
// 3. Every index is asked, or only those that the name is assigned to. A registry's upstream that
//    has the name spares asking pip's default.
// 4. Find-links add to whatever is found. So does each index that has a file with a required hash,
//    and then no other index counts.
// 5. Listings that are shown to be one project are merged. Otherwise the public index gives way to
//    another, and two others are an Error.
// 6. A name that only the public index has also gets the flavours from its maker's own index,
//    unless it is assigned to an index. Where hashes are required, only files with one are added.
// 7. A runtime or a C library that no owner claims and no pin names may come from its maker's own
//    downloads, which `Sources::makers_files` lists.
// 8. An index's file that an owner blocks, or holds back as too new, is listed with that defect.

namespace tfget::inline sources {

using SourceList = std::vector<const Source*>;

/// The code of the integrity Error for a name that two indexes dispute.
inline constexpr std::string_view disputed_code = "dependency-confusion";

struct Precedence {
  SourceList owners;
  /// The rest. Not called for a name that is never to be shown to them.
  std::function<SourceList()> indexes;
  /// Whether it is the index to which anyone may upload. It may be slow to tell.
  std::function<bool(const Source&)> is_public;
  /// If set, gives the maker's flavours of the public index's files.
  std::function<std::vector<CandidatePtr>(const std::vector<CandidatePtr>&)> flavours;
  const TrustStore* trust = nullptr;
  /// What the user has said of this name: its indexes, by name or URL, and its files' digests.
  Strings assigned;
  std::set<Digest> hashes;
};

struct ProjectFiles {
  std::vector<CandidatePtr> files;
  /// Says so if the public index gave way.
  std::string note;
};

ProjectFiles list_project(const std::string& name, const Precedence& rules);

/// All that the indexes have under `name`, whoever owns it. It is for finding a file that is known.
std::vector<CandidatePtr> list_unchecked(const std::string& name, const SourceList& indexes,
                                         const Strings& assigned);

}  // namespace tfget::inline sources
