#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "schema/base/json.hpp"
#include "schema/model/gpu.hpp"
#include "schema/model/isa.hpp"
#include "schema/model/tag.hpp"

namespace tfget::inline model {

enum class LibraryUse {
  unstated,    ///< Required; a minimal document does not say how.
  linked,      ///< Without it the import fails.
  opened,      ///< Opened at run time; without it the GPU is not used.
  optional,    ///< Serves a feature that most programs never touch.
  dependency,  ///< Required, and brought by the package in `provider`, which is always installed.
};

/// A shared library that a build gets from outside itself.
struct LibraryNeed {
  std::string name;
  LibraryUse use = LibraryUse::unstated;
  /// The dependency that brings it, and the extra under which the build asks for that, if any.
  std::string provider;
  std::string extra;
  /// A part of ordinary distributions, such as zlib or libgomp. It is missed only on a host whose
  /// system libraries are listed.
  bool system = false;

  /// Whether the host must have it.
  bool from_host() const { return use != LibraryUse::optional && use != LibraryUse::dependency; }
};

/// One of several libraries for different CUDA releases, of which a process loads one.
struct Backend {
  std::string file;
  NumericVersion cuda;
  std::set<GpuTarget> sass;
  std::set<GpuTarget> ptx;
  std::optional<NumericVersion> ptx_version;
  /// All that the build needs once this is loaded.
  std::vector<LibraryNeed> libraries;
};

/// Where a fact was read.
struct Evidence {
  std::string fact;   ///< The JSON field, with the value where there are several: "isa:avx2".
  std::string file;   ///< Inside the artifact.
  std::string where;  ///< A section, a symbol or a line.
  std::string detail;
};

/// What the main library of a library archive exports, in brief.
struct Exports {
  std::string file;
  std::uint64_t count = 0;
  /// The entry points that users of its framework look for, or else the first few names.
  Strings names;
  Strings missing;  ///< Those entry points that it lacks.
};

/// What an extension takes from the libraries of other packages.
struct Imports {
  std::set<std::string> libraries;
  /// Of very many, a sample.
  std::set<std::string> symbols;
};

/// A person's home folder that an artifact names.
struct Leak {
  std::string user;
  std::string path;         ///< One example.
  std::string file;         ///< Where the example is, inside the artifact.
  std::uint64_t count = 0;  ///< The paths under that folder, in all files.
};

enum class ArtifactKind {
  wheel,
  library,      ///< A C or C++ library, bare or in an archive with its headers.
  runtime,      ///< Libraries that builds need, such as CUDA's or cuDNN.
  interpreter,  ///< A Python, or a package that is part of one.
  sdist,        ///< A project's source archive, as a registry holds it.
};

std::string_view to_string(ArtifactKind kind);

/// Every runtime's name starts so, which keeps it apart from the projects of a Python index.
inline constexpr std::string_view runtime_prefix = "runtime-";

/// What an artifact is and what it needs, as plain data.
struct Build {
  std::string name;  ///< In normal form.
  Version version;
  Tag tag;
  std::string requires_python;
  Strings requires_dist;
  ArtifactKind kind = ArtifactKind::wheel;
  std::string licence;  ///< Its name; empty if it is not known.

  IsaSet isa;         ///< Without these it crashes.
  IsaSet isa_usable;  ///< Further sets that it holds behind run-time dispatch.
  std::optional<NumericVersion> glibc;
  std::optional<NumericVersion> glibcxx;
  /// The least msvcp140.dll that it does not crash with.
  std::optional<NumericVersion> msvc;
  /// Whether the import loads a file that asks for one.
  bool executable_stack = false;

  std::optional<NumericVersion> cuda;   ///< Only the major, where the minor cannot be told.
  std::optional<NumericVersion> cudnn;  ///< Likewise.
  std::set<GpuTarget> sass;
  std::set<GpuTarget> ptx;
  std::optional<NumericVersion> ptx_version;
  /// The newest first. The fields above describe the usual one, or none if a framework's CUDA
  /// decides among them.
  std::vector<Backend> backends;

  /// Apart from the C and C++ runtimes. In JSON, `libraries` names those that the host must have,
  /// and `library_details` describes them all.
  std::vector<LibraryNeed> libraries;
  /// The shared libraries that it holds, by the names that others would link.
  std::set<std::string> provides;
  /// For a runtime, the full version of each of those that tells it.
  std::map<std::string, std::string> provided_versions;

  Imports imports;
  /// The releases of NumPy whose ABI it can use, such as "<2"; empty if it uses none.
  std::string numpy;

  /// The JSON fields that could not be told, such as "isa". Any other empty field means none.
  std::set<std::string> unknown;
  std::vector<Evidence> evidence;
  /// The version of the inspector that read it; 0 if none did.
  int inspector = 0;

  std::optional<Exports> exports;
  /// For the publisher's eyes: cleared before a build is signed.
  std::vector<Leak> leaks;

  /// Whether it holds GPU code or uses CUDA.
  bool uses_cuda() const;
  /// Its tag, or "source" for a source archive.
  std::string tag_text() const { return kind == ArtifactKind::sdist ? "source" : tag.str(); }
  /// "tensorflow 1.12.0".
  std::string title() const { return name + " " + version.str(); }

  static Build from_json(const JsonView& json);
  Json to_json() const;
};

}  // namespace tfget::inline model
