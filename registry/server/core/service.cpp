#include "registry/server/core/service.hpp"

#include "registry/server/core/project_cache.hpp"
#include "registry/server/http/message.hpp"
#include "schema/base/files.hpp"

namespace tfget {
namespace {

/// An unchanged folder is verified again this often, so that its expiry is noticed.
constexpr Time shelf_seconds = 60;
/// On a private registry each request takes one, and opening one costs far more than a reply.
constexpr std::size_t most_idle_registries = 16;

}  // namespace

Service::Service(ServiceOptions options, Reporter& log)
    : m_options(std::move(options)),
      m_log(&log),
      m_timestamp_path(m_options.folder / "metadata/timestamp.json"),
      m_fetcher({}, log),
      m_projects(std::make_unique<ProjectCache>()) {
  if (!Registry::is_copy(m_options.folder, m_options.state)) {
    m_state = Registry::open(m_options.folder, m_options.state).state_folder();
  }
}

Service::~Service() = default;

std::uint64_t Service::generation() const {
  const auto mark_of = [](const Path& path) {
    const FileStamp stamp = stamp_of(path).value_or(FileStamp());
    return static_cast<std::uint64_t>(stamp.mtime_ns) + stamp.inode * 0x9e3779b97f4a7c15;
  };
  if (is_writable()) {
    return mark_of(m_timestamp_path);
  }
  std::uint64_t sum = 0;
  for (const Path& tree : trees_in(m_options.folder)) {
    sum += mark_of(tree / "metadata/timestamp.json") + mark_of(tree / "mirrored.json");
  }
  return sum;
}

std::shared_ptr<const Shelf> Service::shelf() {
  const std::scoped_lock lock(m_shelf_mutex);
  const std::uint64_t current = generation();
  const Time now = current_time();
  if (!m_shelf || current != m_shelf_generation || now - m_shelf_time > shelf_seconds) {
    try {
      m_shelf = std::make_shared<Shelf>(m_options.folder, m_fetcher, *m_projects,
                                        m_options.grace_days, now);
    } catch (const Error& error) {
      throw HttpError(503, error.what(), error.hint(), error.details());
    }
    m_shelf_generation = current;
    m_shelf_time = now;
  }
  return m_shelf;
}

Service::Lease Service::registry(const std::string& actor) {
  if (!is_writable()) {
    throw HttpError(
        405, "this server has only a copy of the registry, which can be read but not written");
  }
  std::unique_ptr<Registry> registry;
  {
    const std::scoped_lock lock(m_pool_mutex);
    if (!m_pool.empty()) {
      registry = std::move(m_pool.back());
      m_pool.pop_back();
    }
  }
  if (!registry) {
    registry = std::make_unique<Registry>(Registry::open(m_options.folder, m_state));
  }
  registry->set_actor(actor);
  return {registry.release(), [this](Registry* returned) {
            std::unique_ptr<Registry> owner(returned);
            const std::scoped_lock lock(m_pool_mutex);
            if (m_pool.size() < most_idle_registries) {
              m_pool.push_back(std::move(owner));
            }
          }};
}

}  // namespace tfget
