#include "registry/server/simple/upstream_keeper.hpp"

#include <algorithm>
#include <chrono>

#include "registry/inspect/inspect.hpp"
#include "registry/server/core/inspection.hpp"
#include "registry/server/simple/hiding.hpp"
#include "registry/store/readings.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline server {
namespace {

constexpr std::chrono::seconds first_settling{5};
constexpr std::chrono::seconds settling_interval{30};
constexpr std::size_t most_waiting_wheels = 256;
constexpr std::size_t most_uses_remembered = 200'000;
/// A download that was broken off is kept for so long, for its next reader to resume.
constexpr std::int64_t partial_life_ns = 3'600'000'000'000;

std::int64_t now_ns() {
  return std::chrono::duration_cast<std::chrono::nanoseconds>(
             std::chrono::system_clock::now().time_since_epoch())
      .count();
}

}  // namespace

std::vector<std::pair<Path, FileStamp>> cached_files(const Path& state) {
  std::vector<std::pair<Path, FileStamp>> files;
  for (const Path& upstream : list_folder(upstream_root(state))) {
    for (const Path& project : list_folder(upstream / "files")) {
      for (const Path& path : list_folder(project)) {
        if (const auto stamp = stamp_of(path);
            stamp && stamp->regular && path.extension() != ".lock") {
          files.emplace_back(path, *stamp);
        }
      }
    }
  }
  return files;
}

UpstreamKeeper::UpstreamKeeper(Service& service, UpstreamChain& chain)
    : m_service(&service), m_chain(&chain) {
  evict();
  m_thread = std::thread([this] { work(); });
  std::unique_lock lock(m_mutex);
  m_changed.wait_for(lock, first_settling, [&] { return m_has_settled; });
}

UpstreamKeeper::~UpstreamKeeper() {
  {
    const std::scoped_lock lock(m_mutex);
    m_stopping = true;
  }
  m_changed.notify_all();
  m_thread.join();
}

void UpstreamKeeper::note_use(const Path& path, const std::string& filename) {
  const std::scoped_lock lock(m_mutex);
  if (m_used_ns.size() >= most_uses_remembered) {
    m_used_ns.clear();
  }
  const auto wheel = WheelName::try_parse(filename);
  if (!m_used_ns.insert_or_assign(path, now_ns()).second || !wheel || wheel->tag.is_pure() ||
      m_waiting.size() >= most_waiting_wheels) {
    return;
  }
  try {
    TempDir folder(m_service->state_folder() / "uploads");
    const Path link = folder.path() / "file" / filename;
    make_directories(link.parent_path());
    link_or_copy(path, link);
    m_waiting.push_back({std::move(folder), link, wheel->name, path.filename().string()});
    m_changed.notify_all();
  } catch (const Error& error) {
    m_service->log().warn(fmt::format("{} is not inspected: {}", filename, error.what()));
  }
}

void UpstreamKeeper::note_arrival(const Path& path, const std::string& filename) {
  note_use(path, filename);
  evict();
}

void UpstreamKeeper::evict() {
  const std::uint64_t limit = m_service->options().upstream_cache;
  if (limit == 0) {
    return;
  }
  const std::scoped_lock evicting(m_evicting);
  auto files = cached_files(m_service->state_folder());
  std::erase_if(files, [](const auto& file) {
    return file.first.extension() == ".part" && file.second.mtime_ns > now_ns() - partial_life_ns;
  });
  std::uint64_t total = sum_of(files, [](const auto& file) { return file.second.size; });
  for (auto& [path, stamp] : files) {
    const std::scoped_lock lock(m_mutex);
    // One that could never fit goes first, and does not take all the others with it.
    stamp.mtime_ns = stamp.size > limit ? 0 : lookup(m_used_ns, path).value_or(stamp.mtime_ns);
  }
  std::ranges::sort(files, {}, [](const auto& file) { return file.second.mtime_ns; });
  for (const auto& [path, stamp] : files) {
    if (total <= limit) {
      return;
    }
    discard(path);
    total -= stamp.size;
  }
}

void UpstreamKeeper::inspect(const Waiting& waiting) {
  const Readings known =
      ReadingStore(m_service->registry()->catalog().database()).of(waiting.project);
  if (const auto read = lookup(known, Digest::parse(waiting.key));
      read && (*read)->inspector == inspector_version) {
    return;
  }
  Statement found = inspect_apart(waiting.wheel, {}, {}).statement;
  found.build.leaks.clear();
  if (found.build.name == waiting.project) {
    ReadingStore(m_service->registry()->catalog().database())
        .put(found.artifact.sha256, found.build);
    m_service->note_reading();
  }
}

void UpstreamKeeper::work() {
  const auto logging_failure = [&](std::string_view what, const auto& task) {
    try {
      task();
    } catch (const std::exception& error) {
      if (!m_stopping) {
        m_service->log().warn(fmt::format("{}: {}", what, error.what()));
      }
    }
  };
  for (auto next = std::chrono::steady_clock::now(); !m_stopping;) {
    if (std::chrono::steady_clock::now() >= next) {
      logging_failure("upstream",
                      [&] { settle_undecided(*m_service, *m_chain, [&] { return !m_stopping; }); });
      next = std::chrono::steady_clock::now() + settling_interval;
    }
    std::unique_lock lock(m_mutex);
    m_has_settled = true;
    m_changed.notify_all();
    m_changed.wait_until(lock, next, [&] { return m_stopping || !m_waiting.empty(); });
    if (!m_stopping && !m_waiting.empty()) {
      const Waiting waiting = std::move(m_waiting.front());
      m_waiting.pop_front();
      lock.unlock();
      logging_failure(waiting.wheel.filename().string() + " is not inspected",
                      [&] { inspect(waiting); });
    }
  }
}

}  // namespace tfget::inline server
