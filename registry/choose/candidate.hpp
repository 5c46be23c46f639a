#pragma once

#include <array>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "registry/source/index_page.hpp"
#include "schema/base/file.hpp"
#include "schema/model/manifest.hpp"
#include "schema/trust/index.hpp"

namespace tfget {

class RegistryReader;

enum class Origin { registry, index, direct, installed, conda };
inline constexpr std::array<std::string_view, 5> origin_names{"registry", "index", "direct",
                                                              "installed", "conda"};
inline std::string_view to_string(Origin origin) {
  return origin_names.at(static_cast<std::size_t>(origin));
}

/// The name under which a mirror's administrator signs an index's files; a later key has a suffix.
inline constexpr std::string_view mirror_publisher = "mirror";
inline bool is_mirror_publisher(std::string_view name) {
  return name == mirror_publisher || name.starts_with("mirror.");
}

/// How far a candidate's Build can be relied on.
enum class Knowledge {
  name,   ///< Only what its file name says.
  table,  ///< The least that such an official wheel needs.
  read,   ///< Read from the binary, here or by its publisher.
};

/// A verified wheel in the cache.
struct Unpacked {
  Digest sha256;
  Path folder;
  Manifest manifest;
  /// As its publisher signed it, if one did.
  std::string manifest_text;
};

/// One way to satisfy a requirement. What is known of it grows as it is fetched.
struct Candidate {
  Origin origin = Origin::index;
  Build build;
  Knowledge knowledge = Knowledge::name;
  bool dependencies_known = false;
  /// Its name, address, digest, date and yank, whatever its origin.
  IndexFile file;
  bool index_gave_digest = false;
  /// If there are any, a download must be one of these before it is opened.
  std::set<Digest> pinned_digests;
  /// The same for a requirement that gives only other kinds of hash.
  Hashes pinned_hashes;
  /// A lock has its digest but not its manifest's, and a pack can show only the second.
  bool avoids_pack = false;
  std::string installed_trust;  ///< From its receipt, if it has one.
  bool is_sdist = false;
  std::string build_tag;

  const RegistryReader* registry = nullptr;
  std::string registry_name;
  std::optional<ListedBuild> listed;

  std::shared_ptr<const Unpacked> unpacked;
  /// Whether its listing gives a size that makes it cheap to read.
  bool is_small = false;
  /// Why trying it has ruled it out, such as a failed smoke test; empty if nothing has.
  std::string ruled_out;

  /// Takes the inspector's reading. A wheel keeps the tag of its file name, as installers go by
  /// that.
  void learn(Build reading) {
    if (!is_sdist) {
      reading.tag = build.tag;
    }
    if (reading.requires_python.empty()) {
      reading.requires_python = file.requires_python;
    }
    build = std::move(reading);
    knowledge = Knowledge::read;
    dependencies_known = true;
  }

  /// Whether it is an index's file, read there or from a mirror. Both are chosen by the same rules.
  bool is_of_index() const {
    return origin == Origin::index || (listed && is_mirror_publisher(listed->listing.publisher));
  }
  /// Whether someone published it to a registry as a build of their own.
  bool is_curated() const { return listed && !is_of_index(); }

  /// "signed", "hash-checked", "unsigned" or "built".
  std::string trust() const {
    if (origin == Origin::installed) {
      return installed_trust;
    }
    if (listed) {
      return "signed";
    }
    if (is_sdist) {
      return "built";
    }
    return index_gave_digest ? "hash-checked" : "unsigned";
  }
};

using CandidatePtr = std::shared_ptr<Candidate>;

CandidatePtr candidate_from(const RegistryReader& registry, ListedBuild listed);

/// "tensorflow 1.12.0 cp36-cp36m-linux_x86_64 (9f2c41ab0d11)".
std::string label_of(const Candidate& candidate);

/// Whether `registry` holds any of `name`'s family. A name that it denies counts as its own.
bool holds_family(const RegistryReader& registry, const std::string& name);

}  // namespace tfget
