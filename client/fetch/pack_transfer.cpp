#include "client/fetch/pack_transfer.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <utility>

#include "schema/archive/pack/reader.hpp"
#include "schema/base/files.hpp"
#include "schema/base/part_file.hpp"

namespace tfget::inline fetch {
namespace {

/// The source has no such pack that this program can read, or has it no longer.
struct Missing : std::exception {};

/// Asks for the head by range, and then for each chunk on a thread of its own. A server that
/// ignores ranges answers the first request with the whole pack, which is then cut up as it
/// arrives.
class Transfer {
 public:
  Transfer(const RemotePack& pack, const Path& folder, Fetcher& fetcher, Reporter& reporter)
      : m_pack(&pack),
        m_folder(folder),
        m_is_resumed(is_folder(folder)),
        m_copied_before(is_file(pack.copy) ? size_of(pack.copy) : 0),
        m_fetcher(&fetcher),
        m_reporter(&reporter) {}
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() {
    m_decoding.clear();
    m_reporter->finished(m_pack->label);
  }

  Manifest run() {
    if (m_pack->promise.size < PackIndex::preamble_size) {
      fail(ErrorKind::integrity, "its signed size is too small for a pack");
    }
    while (!m_reader) {
      read(m_buffer.size(), m_wanted - m_buffer.size(), true,
           [&](std::string_view bytes) { take_in_order(bytes); });
    }
    if (m_next_chunk == 0) {
      m_reader->for_each_chunk([&](const PackChunk& chunk) { fetch_chunk(chunk); });
    }
    wait_for_all_but(0);
    return m_reader->release_manifest();
  }

 private:
  void read(std::uint64_t offset, std::uint64_t length, bool takes_rest, const ByteSink& sink) {
    std::optional<PartFile> copy;
    if (!m_pack->copy.empty()) {
      copy.emplace(m_pack->copy, FileMode::plain, offset, length);
    }
    const auto counting = [&](std::string_view bytes) {
      show(bytes.size());
      if (copy) {
        copy->write(bytes);
      }
      sink(bytes);
    };
    if (!m_fetcher->read_part({m_pack->url, m_pack->promise.size, offset, length, takes_rest},
                              counting)) {
      throw Missing();
    }
    if (copy) {
      copy->close();
    }
  }

  /// False unless this machine has sound bytes for all of it.
  bool take_from_disk(const PackChunk& chunk) {
    try {
      if (m_pack->known.covers(m_reader->index(), chunk)) {
        m_reader->take_pieces(chunk, [&](const PackPiece& piece, const ByteSink& sink) {
          m_pack->known.read(m_reader->index().digest_of(piece), piece.size, sink);
        });
        return true;
      }
      if (chunk.frame_offset + chunk.frame_size <= m_copied_before) {
        m_reader->take(chunk, [&](const ByteSink& sink) {
          File::open(m_pack->copy).stream(chunk.frame_offset, chunk.frame_size, sink);
        });
        return true;
      }
    } catch (const Error&) {
      throw_if_interrupted();  // Otherwise the source has the right bytes.
    }
    return false;
  }

  void show(std::uint64_t more) {
    m_reporter->progress(m_pack->label, m_done += more, m_pack->promise.size);
  }

  void fetch_chunk(const PackChunk& chunk) {
    if ((m_is_resumed && m_reader->holds(chunk)) || take_from_disk(chunk)) {
      show(chunk.frame_size);
      return;
    }
    m_reader->take(chunk, [&](const ByteSink& sink) {
      read(chunk.frame_offset, chunk.frame_size, false, sink);
    });
  }

  void take_in_order(std::string_view bytes) {
    while (!bytes.empty()) {
      m_buffer.reserve(m_wanted);
      const std::string_view part = bytes.substr(0, m_wanted - m_buffer.size());
      m_buffer += part;
      bytes.remove_prefix(part.size());
      if (m_buffer.size() == m_wanted) {
        take_buffer();
      }
    }
  }

  std::uint64_t head_size() const {
    try {
      return PackIndex::head_size(m_buffer, m_pack->promise);
    } catch (const NewerPack& error) {
      m_reporter->note(error.within("skipping the pack of " + m_pack->label).what());
      throw Missing();
    }
  }

  void take_buffer() {
    if (!m_reader && m_wanted == PackIndex::preamble_size) {
      m_wanted = head_size();
      return;
    }
    if (m_reader) {
      start_decoding(m_reader->index().chunks.at(m_next_chunk++), std::exchange(m_buffer, {}));
    } else {
      PackIndex index = PackIndex::parse(std::exchange(m_buffer, {}), m_pack->promise);
      m_pack->vet(index.manifest);
      m_reader.emplace(std::move(index), m_folder);
    }
    const auto& chunks = m_reader->index().chunks;
    m_wanted = m_next_chunk < chunks.size() ? chunks[m_next_chunk].frame_size : 0;
  }

  void start_decoding(const PackChunk& chunk, std::string frame) {
    const auto& longest = std::ranges::max(m_reader->index().chunks, {}, &PackChunk::frame_size);
    wait_for_all_but(m_reader->threads(longest.frame_size) - 1);
    m_decoding.push_back(std::async(std::launch::async, [this, &chunk, held = std::move(frame)] {
      m_reader->take(chunk, [&](const ByteSink& sink) { sink(held); });
    }));
  }

  void wait_for_all_but(std::size_t count) {
    for (; m_decoding.size() > count; m_decoding.pop_front()) {
      m_decoding.front().get();
    }
  }

  const RemotePack* m_pack;
  Path m_folder;
  bool m_is_resumed;
  std::uint64_t m_copied_before;
  Fetcher* m_fetcher;
  Reporter* m_reporter;
  std::atomic<std::uint64_t> m_done = 0;
  std::optional<PackReader> m_reader;

  /// What has come in order of the head or of the next chunk, and how long that will be.
  std::string m_buffer;
  std::uint64_t m_wanted = PackIndex::preamble_size;
  std::size_t m_next_chunk = 0;
  std::deque<std::future<void>> m_decoding;
};

}  // namespace

std::optional<Manifest> fetch_pack(const RemotePack& pack, const Path& folder, Fetcher& fetcher,
                                   Reporter& reporter) {
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  try {
    return Transfer(pack, folder, fetcher, reporter).run();
  } catch (const Missing&) {
    return std::nullopt;
  }
}

}  // namespace tfget::inline fetch
