#pragma once

#include <memory>
#include <optional>
#include <string>

#include "schema/base/path.hpp"
#include "schema/base/reporter.hpp"
#include "schema/model/build.hpp"
#include "schema/model/manifest.hpp"

namespace tfget::inline inspect {

/// What a publisher says a file is, for a library, which carries no metadata.
struct ArtifactHints {
  std::string name;
  std::string version;
  /// If it is known. A name that starts with `runtime_prefix` also says that it is a runtime.
  std::optional<ArtifactKind> kind;
  /// Names it in errors, in place of its path.
  std::string label;
  /// Where temporary files go, if not in the system's folder. `unpack` is fastest on that disk.
  Path scratch;
  /// Whether a project's source archive is taken as it is, as a registry holds it.
  bool may_be_sdist = false;
};

/// A file as someone shared it, recognised by its content: a wheel, a library archive, a bare
/// library or a runtime. Temporary files live as long as this object.
class Artifact {
 public:
  /// An Error names what the file is instead, or what is wrong with it.
  static Artifact open(const Path& path, const ArtifactHints& hints = {});
  Artifact(Artifact&& other) noexcept;
  Artifact& operator=(Artifact&&) = delete;
  ~Artifact();

  /// The bytes to store or install: the path given, the wheel taken out of an archive, or the
  /// parts of a split archive joined.
  const Path& file() const;
  /// Its proper name, which is safe in a path. A renamed wheel gets its true one back.
  const std::string& filename() const;
  ArtifactKind kind() const;
  bool is_wheel() const { return kind() == ArtifactKind::wheel; }

  /// Nothing in it is run.
  Build inspect() const;
  /// Warns if a wheel's RECORD is wrong.
  Manifest manifest(Reporter& reporter) const;
  /// Writes the files of its manifest under `folder`. Links are only described.
  Manifest unpack(const Path& folder) const;

 private:
  struct State;
  explicit Artifact(std::unique_ptr<State> state);
  std::unique_ptr<State> m_state;
};

}  // namespace tfget::inline inspect
