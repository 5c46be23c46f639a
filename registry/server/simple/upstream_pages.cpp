#include "registry/server/simple/upstream_pages.hpp"

#include <algorithm>

#include "registry/publish/registry.hpp"
#include "registry/read/shared_files.hpp"
#include "registry/read/upstream_listing.hpp"
#include "registry/server/http/message.hpp"
#include "registry/server/simple/page.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline server {
namespace {

constexpr int default_life = 120;
constexpr int hasty_seconds = 10;
constexpr int longest_pause = 30;
constexpr std::size_t most_files_in_memory = 20'000;
/// What a page counts for beside its files, so that empty ones are bounded too.
constexpr std::size_t weight_of_page = 20;
constexpr std::size_t longest_filename = 240;

NetworkSettings hasty(NetworkSettings settings) {
  settings.retries = 0;
  settings.timeout_seconds = std::min(settings.timeout_seconds, hasty_seconds);
  return settings;
}

bool has_odd_name(const IndexFile& file) {
  return file.filename.size() > longest_filename || !is_made_of(file.filename, "._+-!");
}

}  // namespace

std::string upstream_id(const Url& upstream) {
  return Digest::of(upstream.as_folder().str()).short_hex();
}

Path upstream_folder(const Path& state, const Url& upstream) {
  return upstream_root(state) / upstream_id(upstream);
}

UpstreamPages::UpstreamPages(Url upstream, Path folder, const NetworkSettings& network,
                             Reporter& log)
    : m_upstream(std::move(upstream)),
      m_folder(std::move(folder)),
      m_log(&log),
      m_life(environment_seconds("TFGET_UPSTREAM_SECONDS", default_life)),
      m_patient(network, log),
      m_hasty(hasty(network), log),
      m_kind(m_upstream.as_folder().path.ends_with("simple/") ? Kind::index : Kind::unknown) {
  m_hasty.remember_credentials(m_upstream);
}

Path UpstreamPages::path_of(const std::string& project) const {
  return m_folder / "pages" / project;
}

std::shared_ptr<UpstreamPages::Turn> UpstreamPages::turn_for(const std::string& project) {
  const std::scoped_lock lock(m_mutex);
  std::erase_if(m_turns, [](const auto& entry) { return entry.second.expired(); });
  auto turn = m_turns[project].lock();
  if (!turn || turn->failed) {
    m_turns[project] = turn = std::make_shared<Turn>();
  }
  return turn;
}

std::optional<UpstreamPages::Page> UpstreamPages::recall(const std::string& project) {
  {
    const std::scoped_lock lock(m_mutex);
    if (const auto found = std::ranges::find(m_recent, project, &Page::project);
        found != m_recent.end()) {
      m_recent.splice(m_recent.begin(), m_recent, found);
      return *found;
    }
  }
  if (!is_file(path_of(project))) {
    return std::nullopt;
  }
  try {
    const auto kept = UpstreamListing::parse(read_file(path_of(project), limits::index_page));
    Page page{
        project, kept.expires,
        std::make_shared<std::vector<IndexFile>>(parse_json_page(kept.page, m_upstream).files)};
    remember(page);
    return page;
  } catch (const Error& error) {
    m_log->warn(fmt::format("the cached page of {} is damaged: {}", project, error.what()));
    return std::nullopt;
  }
}

void UpstreamPages::remember(const Page& page) {
  const std::scoped_lock lock(m_mutex);
  m_recent.remove_if([&](const Page& each) { return each.project == page.project; });
  std::size_t weight = page.files->size();
  m_recent.remove_if([&](const Page& each) {
    weight += each.files->size() + weight_of_page;
    return weight > most_files_in_memory;
  });
  m_recent.push_front(page);
}

void UpstreamPages::read_root(Fetcher& fetcher) {
  if (m_kind == Kind::index || current_time() < m_flat_expires) {
    return;
  }
  std::optional<SharedFiles> root;
  try {
    root = read_shared(fetcher, m_upstream);
  } catch (const Error& error) {
    // An index need not show its root.
    if (m_kind == Kind::flat || !error.is_refusal()) {
      throw;
    }
  }
  if (m_kind == Kind::flat && (!root || root->files.empty()) && !m_upstream.is_file()) {
    fail(ErrorKind::unreachable, "{} no longer lists any file", m_upstream.shown());
  }
  m_flat = root ? std::move(root->files) : std::vector<IndexFile>();
  m_flat_expires = current_time() + m_life;
  m_kind = !m_flat.empty() || m_kind == Kind::flat
               ? Kind::flat
               : (root && root->index ? Kind::index : Kind::unknown);
  m_index = root && root->index ? *root->index : m_upstream;
}

bool UpstreamPages::is_flat(bool may_ask) {
  if (const std::scoped_lock lock(m_flat_mutex);
      may_ask && m_kind == Kind::unknown && current_time() >= m_root_retry) {
    m_root_retry = current_time() + longest_pause;
    unless_error([&] { return read_root(m_hasty), true; });
  }
  return m_kind == Kind::flat;
}

std::vector<IndexFile> UpstreamPages::list(const std::string& project, Fetcher& fetcher) {
  std::unique_lock lock(m_flat_mutex);
  read_root(fetcher);
  if (m_kind == Kind::flat) {
    return filtered(m_flat, [&](const IndexFile& file) { return may_belong_to(file, project); });
  }
  const Url index = m_index;
  lock.unlock();
  return read_project(fetcher, index, project).files;
}

UpstreamPages::Page UpstreamPages::fetch(const std::string& project, Fetcher& fetcher) {
  std::vector<IndexFile> files = list(project, fetcher);
  // A file that appears with no date is as old as this server's first sight of it.
  if (const auto earlier = includes(files, std::optional<Time>(), &IndexFile::uploaded)
                               ? recall(project)
                               : std::nullopt;
      earlier && !earlier->files->empty()) {
    std::map<std::string, std::optional<Time>> dates;
    for (const IndexFile& file : *earlier->files) {
      dates[file.filename] = file.uploaded;
    }
    for (IndexFile& file : files) {
      file.uploaded =
          file.uploaded ? file.uploaded : lookup(dates, file.filename).value_or(current_time());
    }
  }
  std::set<std::string> names;
  std::erase_if(files, [&](const IndexFile& file) {
    return has_odd_name(file) || !names.insert(file.filename).second;
  });
  ProjectPage kept{project};
  for (const IndexFile& file : files) {
    kept.files.push_back({file, file.url.str_with_credentials()});
  }
  Page page{project, current_time() + m_life,
            std::make_shared<std::vector<IndexFile>>(std::move(files))};
  try {
    // Anyone can ask for any name, so those that the upstream lacks take no room on disk.
    if (kept.files.empty()) {
      discard(path_of(project));
    } else {
      write_file(path_of(project),
                 UpstreamListing{project, page.expires, format_json_page(kept)}.str(),
                 FileMode::secret, Durability::casual);
    }
  } catch (const Error& error) {
    m_log->warn(error.what());
  }
  remember(page);
  return page;
}

UpstreamPages::Files UpstreamPages::files_of(const std::string& project) {
  const auto turn = turn_for(project);
  const std::scoped_lock fetching(turn->mutex);
  const std::optional<Page> kept = recall(project);
  const bool can_fall_back = kept && !kept->files->empty();
  if (const std::scoped_lock lock(m_mutex);
      kept && current_time() < std::max(kept->expires, can_fall_back ? m_down_until : 0)) {
    return kept->files;
  }
  try {
    if (!turn->failed) {
      return fetch(project, can_fall_back ? m_hasty : m_patient).files;
    }
  } catch (const Error& error) {
    turn->failed = true;
    // The cause names the upstream, whose address may hold a secret, so it is only logged.
    m_log->warn(fmt::format("upstream: {}", error.what()));
  }
  if (!can_fall_back) {
    throw HttpError(
        502,
        fmt::format(
            "the upstream index cannot be reached, and this server has no cached page for {}",
            project),
        "try again later; the server's log has the cause");
  }
  const std::scoped_lock lock(m_mutex);
  m_down_until = current_time() + std::min(m_life, longest_pause);
  return kept->files;
}

UpstreamPages::Files UpstreamPages::last_listed(const std::string& project) {
  const auto kept = recall(project);
  return kept ? kept->files : std::make_shared<std::vector<IndexFile>>();
}

UpstreamPages::Files UpstreamPages::ask_briefly(const std::string& project) {
  const auto kept = recall(project);
  return kept && !kept->files->empty() && current_time() < kept->expires
             ? kept->files
             : fetch(project, m_hasty).files;
}

std::optional<std::string> UpstreamPages::wheel_metadata(const IndexFile& wheel) {
  return metadata_of(m_hasty, wheel);
}

}  // namespace tfget::inline server
