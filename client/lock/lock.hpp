#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "registry/choose/project_source.hpp"
#include "registry/net/url.hpp"
#include "schema/base/digest.hpp"
#include "schema/base/file.hpp"
#include "schema/base/hashes.hpp"
#include "schema/base/time.hpp"
#include "schema/model/build.hpp"
#include "schema/model/specifier.hpp"

// A pylock.toml (PEP 751) as plain data. The standard part stands alone: for each environment that
// markers can tell apart, it holds one set of files. Our tool table adds what markers cannot say.

namespace tfget::inline lock {

struct LockedFile {
  std::string filename;
  /// A path is absolute here, whatever the file says.
  Url url;
  /// Nothing if the lock gives only other kinds of hash.
  std::optional<Digest> sha256;
  std::optional<std::uint64_t> size;
  std::optional<Time> uploaded;
  /// Its further hashes, which are read but not written.
  Hashes hashes;

  bool is_wheel() const { return filename.ends_with(".whl"); }
};

/// One entry of `packages`.
struct LockedPackage {
  std::string name;
  std::optional<Version> version;
  std::string marker;
  std::string requires_python;
  /// Wheels, and at most one source archive.
  std::vector<LockedFile> files;
  /// Whether its one file was named outright rather than found in a source.
  bool is_direct = false;
  /// Where tfget cannot install it, what it is: "a hg checkout".
  std::string unsupported;
  /// For a checkout or a directory, which has no files, and for an sdist that was named.
  std::optional<ProjectSource> source;

  bool is_tree() const { return source && source->kind != ProjectSource::Kind::archive; }
};

/// Who signed a locked file, and for which registry.
struct LockedSigner {
  std::string publisher;
  std::string key;  ///< Its id.
  Url registry;
  Digest root;
  /// Of the file's signed manifest, which is what a pack is checked against.
  std::optional<Digest> manifest;
};

/// What is known of one locked file.
struct LockedArtifact {
  /// "wheel", "sdist", "runtime" or "interpreter". A host that takes any other needs a later tfget.
  std::string kind;
  std::string name;
  Version version;
  Digest sha256;
  /// Only for a file that `packages` does not list.
  std::optional<LockedFile> file;
  bool is_direct = false;
  /// Whether it is a maker's own download, which TFGET_VENDORS governs.
  bool is_vendors = false;
  /// Nothing for a source archive, whose needs depend on where it is built.
  std::optional<Build> needs;
  std::optional<LockedSigner> signer;
};

/// A host that was locked for, and how its files differ from those that `packages` gives it.
struct LockedHost {
  std::string name;
  std::string marker;
  /// The projects that were asked for, and those that were chosen for the GPU.
  std::set<std::string> requested;
  std::set<std::string> gpu;
  /// The projects that it leaves out, and the artifacts that it adds.
  std::set<std::string> without;
  std::set<Digest> with;
  /// Its `hardware_of`, if judging alone would give it another host's files; otherwise empty.
  std::string hardware;
  /// The artifacts of the Python that it is given, if it has none that fits.
  std::set<Digest> interpreter;
};

struct Lock {
  std::string created_by;
  Strings environments;
  std::string requires_python;
  std::set<std::string> extras;
  std::set<std::string> groups;
  std::set<std::string> default_groups;
  std::vector<LockedPackage> packages;

  /// Both are empty in another tool's lock.
  std::vector<LockedHost> hosts;
  std::map<Digest, LockedArtifact> artifacts;

  /// What a reader should be told about the file.
  Strings warnings;

  /// `path` names it in errors, and relative paths start at its folder.
  static Lock parse(std::string_view text, const Path& path);
  static Lock from_json(const JsonView& json, const Path& path);
  static Lock read(const Path& path);
  /// The same lock always gives the same text. Files under `folder` get relative paths.
  std::string str(const Path& folder) const;
};

/// The format of the tool table.
inline constexpr int lock_tool_format = 1;

/// As an editor on any system may have saved it.
std::string read_lock_text(const Path& path);
/// Whether a file given to -r is meant as a lock. Renamed copies are told by their first key.
bool is_lock_file(const Path& path);
/// Whether other installers take a file of this name for a lock.
bool is_standard_lock_name(std::string_view filename);

}  // namespace tfget::inline lock
