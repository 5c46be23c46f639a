#include "client/cache/bytecode_bundle.hpp"

#include "schema/base/files.hpp"

namespace tfget::inline cache {

void read_bytecode_bundle(const Path& path, const BytecodeSink& sink) {
  const std::uint64_t digest_size = Digest().bytes().size();
  if (!is_file(path) || size_of(path) < digest_size) {
    return;
  }
  const File file = File::open(path);
  const std::uint64_t end = file.size() - digest_size;
  Sha256 hash;
  file.stream(0, end, [&](std::string_view piece) { hash.update(piece); });
  if (const Digest digest = hash.finish(); digest.bytes() != file.read(end, digest_size)) {
    return;
  }
  for (std::uint64_t offset = 0; offset < end;) {
    const std::string lengths = file.read(offset, 8);
    const std::size_t name_size = le32(lengths, 0);
    const std::string module = file.read(offset + lengths.size(), name_size + le32(lengths, 4));
    sink(std::string_view(module).substr(0, name_size), std::string_view(module).substr(name_size));
    offset += lengths.size() + module.size();
  }
}

void write_bytecode_bundle(const Path& path,
                           const std::function<void(const BytecodeSink&)>& produce) {
  make_directories(path.parent_path());
  const Path draft = path.parent_path() / (".tmp-" + random_hex(8));
  try {
    File file = File::create(draft);
    Sha256 hash;
    produce([&](std::string_view source, std::string_view bytecode) {
      const std::string module =
          to_little_endian(4, {source.size(), bytecode.size()}).append(source).append(bytecode);
      hash.update(module);
      file.write(module);
    });
    const Digest digest = hash.finish();
    file.write(digest.bytes());
    file.close();
    move_path(draft, path);
  } catch (...) {
    discard(draft);
    throw;
  }
}

}  // namespace tfget::inline cache
