#include "registry/publish/key_files.hpp"

#include "schema/base/files.hpp"

namespace tfget::inline publish {
namespace {

/// The public half waits here while the private one is written, which shows that to be unfinished.
Path waiting_half(const Path& path) {
  return normal_path(path).parent_path() / ("." + path.filename().string() + ".pub.tfget-new");
}

}  // namespace

void write_key_files(const Path& path, const PrivateKey& key) {
  const Path public_path = path.string() + ".pub";
  for (const auto& taken : {path, public_path}) {
    if (stamp_of(taken)) {
      throw Error(ErrorKind::usage,
                  fmt::format("{} exists, and a key is never overwritten", taken.string()),
                  "choose another name");
    }
  }

  write_file(waiting_half(path), key.public_key().pem());
  try {
    write_file(path, key.pem(), FileMode::secret);
  } catch (const Error&) {
    discard(waiting_half(path));
    throw;
  }
  move_path(waiting_half(path), public_path);
}

bool finish_key_files(const Path& path) {
  const Path public_path = path.string() + ".pub";
  if (!is_file(waiting_half(path)) || !is_file(path) || stamp_of(public_path) ||
      read_public_key(waiting_half(path)) != read_private_key(path).public_key()) {
    return false;
  }
  move_path(waiting_half(path), public_path);
  return true;
}

PrivateKey kept_or_new_key(const Path& path) {
  if (!finish_key_files(path) && !stamp_of(path)) {
    write_key_files(path, PrivateKey::generate());
  }
  return read_private_key(path);
}

PrivateKey read_private_key(const Path& path) {
  return PrivateKey::from_pem(read_text(path), path.string());
}

PublicKey read_public_key(const Path& path) {
  return PublicKey::from_pem(read_text(path), path.string());
}

}  // namespace tfget::inline publish
