#include "registry/publish/key_files.hpp"

#include "schema/base/files.hpp"

namespace tfget {

void write_key_files(const Path& path, const PrivateKey& key) {
  const Path public_path = path.string() + ".pub";
  for (const auto& taken : {path, public_path}) {
    if (stamp_of(taken)) {
      throw Error(ErrorKind::usage,
                  fmt::format("{} exists, and a key is never overwritten", taken.string()),
                  "choose another name");
    }
  }

  write_file(path, key.pem(), FileMode::secret);
  write_file(public_path, key.public_key().pem());
}

PrivateKey read_private_key(const Path& path) {
  return PrivateKey::from_pem(read_text(path), path.string());
}

PublicKey read_public_key(const Path& path) {
  return PublicKey::from_pem(read_text(path), path.string());
}

}  // namespace tfget
