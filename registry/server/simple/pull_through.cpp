#include "registry/server/simple/pull_through.hpp"

#include <condition_variable>

#include "registry/net/arrival.hpp"
#include "registry/server/simple/soundness.hpp"
#include "schema/base/files.hpp"

namespace tfget::inline server {
namespace {

/// A file no longer than this is checked before its reply starts.
constexpr std::uint64_t held_back = 64 * limits::kib;
constexpr const char* content_type = "application/octet-stream";

}  // namespace

/// One download, as its readers see it.
class PullThrough::Transfer {
 public:
  struct State {
    Path path;
    std::uint64_t written = 0;
    std::uint64_t total = 0;       ///< 0 if it is not known.
    std::optional<Digest> sha256;  ///< Set once it is complete and right.
    std::string failure;
    /// Open once it is complete, so that its readers outlast an eviction.
    std::shared_ptr<const File> whole;
  };

  explicit Transfer(Path path) : m_state{std::move(path)} {}

  /// No reader opens the file during `change`.
  template <class Change>
  void update(const Change& change) {
    {
      const std::scoped_lock lock(m_mutex);
      change(m_state);
    }
    m_changed.notify_all();
  }

  /// Waits until there is more to send than `sent`, and opens the file as it is then.
  std::pair<State, std::shared_ptr<const File>> wait(std::uint64_t sent) {
    std::unique_lock lock(m_mutex);
    for (; m_state.failure.empty(); m_changed.wait(lock)) {
      if (m_state.sha256) {
        return {m_state, m_state.whole};
      }
      auto file = m_state.written > sent + held_back ? open_partial() : std::nullopt;
      if (file && file->size() > sent + held_back) {
        return {m_state, std::make_shared<const File>(std::move(*file))};
      }
    }
    throw HttpError(502, m_state.failure, "try again later; the server's log has the cause");
  }

  /// A download may start over, so each reader checks the bytes that it was really sent.
  void follow(const ByteSink& sink) {
    Sha256 hash;
    std::uint64_t sent = 0;
    while (true) {
      const auto [state, opened] = wait(sent);
      const File& file = *opened;
      if (file.size() > sent + held_back) {
        file.stream(sent, file.size() - held_back - sent, [&](std::string_view piece) {
          hash.update(piece);
          sink(piece);
        });
        sent = file.size() - held_back;
      }
      if (state.sha256) {
        const std::string end = file.read(sent, file.size() - sent);
        hash.update(end);
        expect_digest("what was sent", *state.sha256, hash.finish());
        return sink(end);
      }
    }
  }

 private:
  /// A download that fails removes its file before it says so.
  std::optional<File> open_partial() const {
    return unless_error([&] { return File::open(m_state.path); });
  }

  std::mutex m_mutex;
  std::condition_variable m_changed;
  State m_state;
};

PullThrough::PullThrough(const Url& upstream, const NetworkSettings& network, Reporter& log,
                         OnKept on_kept)
    : m_log(&log), m_on_kept(std::move(on_kept)), m_fetcher(network, *this) {
  m_fetcher.remember_credentials(upstream);
}

PullThrough::~PullThrough() {
  m_stopping = true;
  m_threads.clear();
}

void PullThrough::progress(std::string_view task, std::uint64_t done, std::uint64_t total) {
  if (m_stopping) {
    fail(ErrorKind::interrupted, "the server is stopping");
  }
  std::unique_lock lock(m_mutex);
  const std::shared_ptr<Transfer> transfer = m_transfers.find(task)->second;
  lock.unlock();
  transfer->update([&](Transfer::State& state) {
    state.written = done;
    state.total = total;
  });
}

void PullThrough::run(const Download& wanted, const Path& path, Transfer& transfer) {
  const Path partial = path.string() + ".part";
  std::string failure;
  try {
    const FileLock other_servers(path.string() + ".lock");
    const Digest sha256 = m_fetcher.download(wanted, partial);
    if (!wanted.sha256 && is_archive_name(wanted.url.filename()) &&
        !is_sound_archive(File::open(partial))) {
      discard(partial);
      fail(ErrorKind::integrity, "{} is not a complete archive", wanted.label);
    }
    const auto whole = std::make_shared<const File>(File::open(partial));
    transfer.update([&](Transfer::State& state) {
      state.sha256 = sha256;
      state.whole = whole;
    });
    File::append_to(partial).sync();
    move_path(partial, path);
    m_on_kept(path, std::string(cut(wanted.label, " ").first));
  } catch (const std::exception& error) {
    m_log->warn(fmt::format("upstream: {}", error.what()));
    const auto* known = dynamic_cast<const Error*>(&error);
    failure = fmt::format(known != nullptr && known->kind() == ErrorKind::integrity
                              ? fmt::runtime("the upstream's {} does not have the digest, size or "
                                             "type that the upstream lists")
                              : fmt::runtime("{} could not be fetched from the upstream"),
                          wanted.label);
  }
  // A reader that tries again must not find this transfer.
  const std::scoped_lock lock(m_mutex);
  m_transfers.erase(wanted.label);
  transfer.update([&](Transfer::State& state) { state.failure = failure; });
}

std::shared_ptr<PullThrough::Transfer> PullThrough::join(Download wanted, const Path& path) {
  // Progress is told by label, and two files may have one name.
  wanted.label += fmt::format(" ({})", Digest::of(path.string()).short_hex());
  const std::scoped_lock lock(m_mutex);
  if (const auto running = m_transfers.find(wanted.label); running != m_transfers.end()) {
    return running->second;
  }
  if (is_file(path)) {
    return nullptr;
  }
  if (m_transfers.size() >= limits::upstream_downloads) {
    throw HttpError(503, fmt::format("the limit of {} downloads from the upstream is reached",
                                     limits::upstream_downloads));
  }
  m_threads.remove_if([](const std::future<void>& thread) {
    return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  const auto transfer = std::make_shared<Transfer>(path.string() + ".part");
  m_threads.push_back(std::async(std::launch::async,
                                 [this, wanted, path, transfer] { run(wanted, path, *transfer); }));
  return m_transfers[wanted.label] = transfer;
}

std::optional<ServerResponse> PullThrough::kept(const Path& path) {
  return unless_error([&] {
    return ServerResponse::immutable_file(File::open(path), content_type, path.filename().string());
  });
}

ServerResponse PullThrough::serve(const Download& wanted, const Path& path) {
  const std::shared_ptr<Transfer> transfer = join(wanted, path);
  if (!transfer) {
    auto reply = kept(path);
    if (!reply) {
      throw HttpError(503, "that file has just left the cache; try again");
    }
    return std::move(*reply);
  }
  const auto [state, file] = transfer->wait(0);
  if (state.sha256) {
    ServerResponse reply = ServerResponse::immutable(content_type, path.filename().string());
    reply.body = FileBody{file, 0, file->size()};
    return reply;
  }
  return ServerResponse{
      .body = StreamBody{state.total > 0 ? std::optional(state.total) : std::nullopt,
                         [transfer](const ByteSink& sink) { transfer->follow(sink); }}}
      .set("Content-Type", content_type)
      .set("Cache-Control", "no-cache");
}

}  // namespace tfget::inline server
