#pragma once

#include <set>
#include <string>
#include <vector>

#include "client/env/copier.hpp"
#include "client/env/hook.hpp"
#include "client/env/layout.hpp"
#include "schema/base/bytes.hpp"

// The files that installing one wheel puts in an environment.

namespace tfget::inline env {

/// A file to install: one of an artifact's own, or one that installing makes.
struct WheelFile {
  std::string target;
  ManifestFile expected;
  /// The cached file to copy, or else empty, and then `content` is written.
  std::string source;
  std::string content;
  /// Whether installing makes it. `expected.path` is then as its receipt has it.
  bool is_generated = false;
  bool is_launcher = false;
  /// If set, it is a symbolic link to this. A wheel has none.
  std::string link;
  /// By offset, the bytes that it has in place of as many of the source's.
  std::map<std::uint64_t, std::string> patches;

  std::string bytes() const;
  /// Passes on the source with its patches.
  void stream_patched(const ByteSink& sink) const;
  /// Makes it at `path`, which must not exist.
  void write(const Path& path, Copier& copier) const;
};

/// What to say in a package's .dist-info about how it came.
struct Provenance {
  bool requested = false;
  std::string direct_url;  ///< The text of direct_url.json; empty unless it was named by address.
  bool with_receipt = true;
  Preload preload;
};

struct WheelFiles {
  Path info;  ///< The .dist-info folder.
  std::vector<WheelFile> files;
  Metadata package;
  bool with_receipt = true;
  /// If set, its files may be moved rather than copied.
  const Unpacked* disposable = nullptr;
};

/// Every file that installing a wheel or a runtime puts in the environment, apart from the receipt
/// and RECORD. Refuses one that would write outside it, or over its interpreter or another
/// package's records.
WheelFiles files_to_install(const Unpacked& unpacked, const Build& build, const Layout& layout,
                            const Provenance& provenance);

/// The files that other packages are likely to hold in another version, such as the __init__.py of
/// a namespace.
std::set<Digest> likely_shared(const WheelFiles& wheel, const Layout& layout);

/// Adds a spare copy of each file that `spares` names, and then RECORD.
void add_record(WheelFiles& wheel, std::set<Digest> spares, const Layout& layout);

}  // namespace tfget::inline env
