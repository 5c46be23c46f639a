#include "registry/server/core/service.hpp"

#include "registry/publish/privacy.hpp"
#include "registry/server/core/project_cache.hpp"
#include "registry/server/core/tree.hpp"
#include "schema/base/files.hpp"

namespace tfget::inline server {
namespace {

/// An unchanged folder is verified again this often, so that its expiry is noticed.
constexpr Time snapshot_seconds = 60;
/// On a private registry each request takes one, and opening one costs far more than a reply.
constexpr std::size_t most_idle_registries = 16;
constexpr std::size_t most_postgres_connections = 16;
constexpr std::chrono::seconds connection_wait{10};

std::uint64_t mark_of(const Path& path) {
  const FileStamp stamp = stamp_of(path).value_or(FileStamp());
  return static_cast<std::uint64_t>(stamp.mtime_ns) + stamp.inode * 0x9e3779b97f4a7c15;
}

}  // namespace

Service::Service(ServiceOptions options, Reporter& log)
    : m_options(std::move(options)),
      m_log(&log),
      m_timestamp_path(m_options.folder / PublicTree::timestamp),
      m_bucket_path(m_options.folder / BucketAddress::filename),
      m_fetcher(bucket_network(), log),
      m_issuers(m_options.network, log),
      m_projects(std::make_unique<ProjectCache>([this](const std::string& after) {
        return is_writable() ? registry()->catalog().summaries_after(after)
                             : std::vector<StoredSummary>();
      })),
      m_private(m_options.is_private) {
  if (!Registry::is_copy(m_options.folder, m_options.state)) {
    auto first = std::make_unique<Registry>(Registry::open(m_options.folder, m_options.state));
    m_state = first->state_folder();
    m_shared = first->catalog().database().is_shared();
    m_pool.push_back(std::move(first));
  }
}

Service::~Service() = default;

bool Service::is_private() const {
  return m_private || (m_options.heeds_mark && is_file(m_options.folder / private_mark));
}

std::shared_ptr<const PublicTree> Service::tree() {
  const std::uint64_t mark = mark_of(m_bucket_path);
  const std::scoped_lock lock(m_tree_mutex);
  if (!m_tree || mark != m_tree_mark) {
    m_tree = PublicTree::of(m_options.folder);
    m_tree_mark = mark;
  }
  return m_tree;
}

std::optional<ServerResponse> Service::file(const HttpRequest& request, const Strings& segments) {
  const auto files = tree();
  if (files->bucket() == nullptr) {
    return folder_file(m_options.folder, segments);
  }
  if (request.method == "GET") {
    return bucket_file(files, segments, m_options.redirect);
  }
  // An address is presigned for GET alone, so this is answered here, and must not be kept for one.
  auto reply = bucket_file(files, segments, std::nullopt);
  if (reply) {
    reply->reusable_seconds = 0;
  }
  return reply;
}

std::uint64_t Service::generation() {
  if (const auto files = tree(); files->bucket() != nullptr) {
    return std::hash<std::string>()(files->find(PublicTree::timestamp).value_or(StoredFile()).tag);
  }
  if (is_writable()) {
    return mark_of(m_timestamp_path);
  }
  std::uint64_t sum = 0;
  for (const Path& each : trees_in(m_options.folder)) {
    sum += mark_of(each / PublicTree::timestamp) + mark_of(each / "mirrored.json");
  }
  return sum;
}

std::shared_ptr<const RegistrySnapshot> Service::snapshot() {
  const std::uint64_t current = generation();
  const std::scoped_lock lock(m_snapshot_mutex);
  const Time now = current_time();
  if (!m_snapshot || current != m_snapshot_generation || now - m_snapshot_time > snapshot_seconds) {
    try {
      m_snapshot = std::make_shared<RegistrySnapshot>(m_options.folder, tree(), m_fetcher,
                                                      *m_projects, m_options.grace_days, now);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::unreachable && tree()->bucket() != nullptr) {
        throw;
      }
      throw HttpError(503, error.what(), error.hint(), error.details());
    }
    m_snapshot_generation = current;
    m_snapshot_time = now;
  }
  return m_snapshot;
}

Service::Lease Service::registry(const std::string& actor) {
  if (!is_writable()) {
    throw HttpError(
        405, "this server has only a copy of the registry, which can be read but not written");
  }
  std::unique_ptr<Registry> registry = borrow();
  try {
    if (!registry || !registry->catalog().is_current()) {
      registry.reset();
      registry = std::make_unique<Registry>(Registry::open(m_options.folder, m_state));
    }
  } catch (...) {
    take_back(nullptr);
    throw;
  }
  registry->set_actor(actor);
  registry->limit_lifetime(m_options.lifetime);
  return {registry.release(),
          [this](Registry* returned) { take_back(std::unique_ptr<Registry>(returned)); }};
}

std::unique_ptr<Registry> Service::borrow() {
  std::unique_lock lock(m_pool_mutex);
  if (!m_returned.wait_for(lock, connection_wait,
                           [&] { return !m_shared || m_lent < most_postgres_connections; })) {
    throw HttpError(503, "all of the server's connections to its catalogue are busy");
  }
  ++m_lent;
  if (m_pool.empty()) {
    return nullptr;
  }
  std::unique_ptr<Registry> registry = std::move(m_pool.back());
  m_pool.pop_back();
  return registry;
}

void Service::take_back(std::unique_ptr<Registry> registry) {
  const std::scoped_lock lock(m_pool_mutex);
  --m_lent;
  if (registry && m_pool.size() < most_idle_registries) {
    m_shared = registry->catalog().database().is_shared();
    m_pool.push_back(std::move(registry));
  }
  m_returned.notify_one();
}

}  // namespace tfget::inline server
