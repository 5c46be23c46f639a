#include "registry/server/api/pieces.hpp"

#include <utility>

namespace tfget::inline server {
namespace {

constexpr std::size_t largest_stored_piece = 8 * limits::mib;

}  // namespace

UploadPieces::UploadPieces(const PublicTree& tree, const std::string& name)
    : m_tree(&tree), m_start(PublicTree::upload_folder + name + ".") {
  for (StoredFile& file : tree.list(m_start)) {
    if (const auto offset = parse_uint(cut(file.path.substr(m_start.size()), "-").first)) {
      m_pieces.emplace(*offset, std::move(file));
    }
  }
  for (const auto& [offset, file] : m_pieces) {
    m_size = offset <= m_size ? std::max(m_size, offset + file.size) : m_size;
  }
}

void UploadPieces::store(std::string& piece) {
  const std::string bytes = std::exchange(piece, {});
  if (!bytes.empty()) {
    m_tree->put(fmt::format("{}{}-{}", m_start, m_size, bytes.size()), bytes);
    m_size += bytes.size();
  }
}

void UploadPieces::append(const std::function<void(const ByteSink&)>& feed) {
  std::string piece;
  try {
    feed([&](std::string_view bytes) {
      if (piece.size() + bytes.size() > largest_stored_piece) {
        store(piece);
      }
      piece += bytes;
    });
  } catch (const Error&) {
    store(piece);
    throw;
  }
  store(piece);
}

void UploadPieces::join(const Path& to) const {
  File whole = File::create(to);
  for (const auto& [offset, file] : m_pieces) {
    if (offset <= whole.size() && offset + file.size > whole.size()) {
      const std::uint64_t known = whole.size() - offset;
      m_tree->stream(file, known, file.size - known,
                     [&](std::string_view bytes) { whole.write(bytes); });
    }
  }
  whole.close();
}

void UploadPieces::remove() const {
  for (const auto& [offset, file] : m_pieces) {
    m_tree->remove(file);
  }
}

}  // namespace tfget::inline server
