#include "schema/archive/early_unpack.hpp"

#include "schema/base/files.hpp"
#include "schema/base/parallel.hpp"

namespace tfget::inline archive {
namespace {

constexpr std::uint64_t worth_starting = 1 * limits::mib;
/// Several wheels arrive at once, each with its own.
constexpr std::size_t most_workers = 6;
/// Real wheels inflate three to six times.
constexpr std::uint64_t most_inflation = 16;
/// What a file or a folder takes of a disk, however little it holds.
constexpr std::uint64_t cost_of_a_name = 4 * limits::kib;

/// Whether `action` went through. The unpacking that follows will meet any real fault.
template <class Action>
bool succeeds(Action action) {
  try {
    action();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

EarlyUnpack::EarlyUnpack(Path download, Path folder, Hashing hashing)
    : m_source(std::move(download)), m_folder(std::move(folder)), m_hashing(hashing) {}

EarlyUnpack::~EarlyUnpack() {
  m_source.abandon();
}

void EarlyUnpack::grow_to(std::uint64_t size) {
  m_source.grow_to(size);
  if (m_threads.empty() && size >= worth_starting) {
    start();
  }
}

void EarlyUnpack::start() {
  m_threads.emplace_back([this] {
    if (!succeeds([this] { scan(); })) {
      m_source.abandon();
    }
    const std::scoped_lock lock(m_mutex);
    m_scanned = true;
    m_queued.notify_all();
  });
  for (std::size_t i = 0; i < std::min(worker_count(), most_workers); ++i) {
    m_threads.emplace_back([this] {
      if (!succeeds([this] { work(); })) {
        m_source.abandon();
      }
    });
  }
}

void EarlyUnpack::spend(std::uint64_t bytes) {
  m_source.wait_for((m_spent += bytes) / most_inflation);
}

void EarlyUnpack::make_parents(std::string_view path) {
  const auto end = path.rfind('/');
  const std::string_view parent = path.substr(0, end);
  if (end == std::string_view::npos || m_folders.contains(parent)) {
    return;
  }
  make_parents(parent);
  spend(cost_of_a_name);
  make_directories(m_folder / parent);
  m_folders.emplace(parent);
}

void EarlyUnpack::scan() {
  make_directories(m_folder);
  std::uint64_t offset = 0;
  std::uint64_t names = 0;
  for (std::uint64_t count = 0;
       count + m_folders.size() < limits::archive_entries && names < limits::zip_directory / 2;
       ++count) {
    auto local = read_local_entry(m_source, offset);
    if (!local) {
      return;
    }
    offset = local->data_offset + local->entry.compressed_size;
    if (local->entry.is_folder()) {
      continue;
    }
    check_archive_path(local->entry.name);
    const std::size_t folders = m_folders.size();
    make_parents(local->entry.name);
    names += local->entry.name.size() * (1 + m_folders.size() - folders);
    const std::scoped_lock lock(m_mutex);
    // One stream cannot be shared between cores, so a large one goes first.
    m_queue.insert(local->entry.size > Manifest::block_size ? m_queue.begin() : m_queue.end(),
                   std::move(*local));
    m_queued.notify_one();
  }
}

std::optional<LocalEntry> EarlyUnpack::next_entry() {
  std::unique_lock lock(m_mutex);
  m_queued.wait(lock, [&] { return m_scanned || !m_queue.empty(); });
  if (m_queue.empty()) {
    return std::nullopt;
  }
  LocalEntry next = std::move(m_queue.front());
  m_queue.pop_front();
  return next;
}

void EarlyUnpack::work() {
  while (auto local = next_entry()) {
    spend(cost_of_a_name);
    File file = File::create(m_folder / local->entry.name);
    ManifestFile described =
        write_described(local->entry, &file, m_hashing, [&](const ByteSink& sink) {
          extract_data(m_source, local->data_offset, local->entry, [&](std::string_view piece) {
            spend(piece.size());
            sink(piece);
          });
        });
    file.close();
    const std::scoped_lock lock(m_mutex);
    m_files.push_back({std::move(local->entry), std::move(described)});
  }
}

std::vector<EarlyFile> EarlyUnpack::finish() {
  m_source.complete();
  m_threads.clear();
  if (m_source.is_abandoned()) {
    discard(m_folder);
    return {};
  }
  return std::move(m_files);
}

}  // namespace tfget::inline archive
