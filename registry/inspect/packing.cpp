#include "registry/inspect/packing.hpp"

#include "schema/archive/pack/writer.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline inspect {
namespace {

constexpr std::uint64_t least_unpacked = 16 * limits::mib;

/// A wheel that zstd cannot shrink holds little to inflate. An archive may be of xz or bzip2, which
/// can be smaller than a pack, but decode on one core at a tenth of its speed.
std::uint64_t largest_useful(const Artifact& artifact) {
  const std::uint64_t size = size_of(artifact.file());
  return artifact.is_wheel() ? size - size / 50 : std::min(size + size / 4, limits::artifact);
}

}  // namespace

bool is_worth_packing(const Manifest& manifest) {
  return sum_of(manifest.files, &ManifestFile::size) >= least_unpacked;
}

std::optional<BlobId> make_pack(const Artifact& artifact, const Path& pack, Reporter& reporter) {
  const TempDir work(pack.parent_path());
  const Path files = work.path() / "files";
  const Digest sha256 = write_pack(artifact.unpack(files), files, pack, reporter);
  const BlobId blob{sha256, size_of(pack)};
  if (blob.size > largest_useful(artifact)) {
    discard(pack);
    return std::nullopt;
  }
  return blob;
}

}  // namespace tfget::inline inspect
