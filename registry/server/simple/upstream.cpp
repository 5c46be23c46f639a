#include "registry/server/simple/upstream.hpp"

#include <algorithm>

#include "registry/choose/family.hpp"
#include "registry/net/arrival.hpp"
#include "registry/read/upstream_listing.hpp"
#include "registry/server/simple/soundness.hpp"
#include "registry/store/readings.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline server {
namespace {

/// How long a listing could be replayed for. It allows for a reader's clock that is wrong by hours.
constexpr Time listing_life = one_day;

/// What a file is kept and linked under. A query is left out, as it may be a signature that
/// changes.
Digest key_of(const IndexFile& file) {
  std::string facts =
      fmt::format("{} {} {}", file.url.shown(), file.filename, file.size.value_or(0));
  for (const Hash& hash : file.hashes) {
    facts += " " + hash.str();
  }
  return file.sha256.value_or(Digest::of(facts));
}

/// This server checks every hash. Beside a SHA-256, some releases of pip would go by a weaker one.
IndexFile as_passed_on(IndexFile file) {
  if (file.sha256) {
    file.hashes.clear();
  }
  if (file.metadata_sha256) {
    file.metadata_hashes.clear();
  }
  return file;
}

std::string withholding_of(const RegistryPolicy& policy, const std::string& project,
                           const IndexFile& file, Time now) {
  if (policy.blocked.empty() && policy.min_age == 0) {
    return {};
  }
  return policy.holds_back(project,
                           version_in(file.filename, project).value_or(Version{.release = {0}}),
                           file.uploaded, now);
}

PrivateKey signing_key(Service& service) {
  return service.registry()->own_key(current_time());
}

}  // namespace

bool hides_upstream(const RegistrySnapshot& snapshot, const std::string& project) {
  return snapshot.denies(project) ||
         (!snapshot.policy().shares(project) &&
          std::ranges::any_of(family_names(project),
                              [&](const std::string& name) { return snapshot.holds(name); }));
}

Upstream::Upstream(Service& service)
    : m_service(&service),
      m_key(signing_key(service)),
      m_chain(service),
      m_keeper(service, m_chain),
      m_downloads(mapped(service.options().upstreams, [&](const Url& url) {
        return std::make_unique<PullThrough>(
            url, service.options().network, service.log(),
            std::bind_front(&UpstreamKeeper::note_arrival, &m_keeper));
      })) {
  remember_upstreams(service);
}

UpstreamOffer Upstream::offer_of(const std::string& project) {
  std::vector<UpstreamFile> listed = m_chain.files_of(project);
  const auto snapshot = m_service->snapshot();
  // Another upstream's project of that name may be a stranger's.
  if (const auto matched = lookup(snapshot->policy().beside, project);
      matched && !includes(listed, *matched, [&](const UpstreamFile& each) {
        return m_chain.id_of(each.upstream);
      })) {
    listed.clear();
  }
  const auto is_compiled = [](const UpstreamFile& each) {
    return each.file.filename.ends_with(".whl") && !each.file.filename.ends_with("-any.whl");
  };
  // Pages are served while the catalogue is down.
  const auto stored = [&] {
    return ReadingStore(m_service->registry()->catalog().database()).of(project);
  };
  const Readings readings =
      (std::ranges::any_of(listed, is_compiled) ? unless_error(stored) : std::nullopt)
          .value_or(Readings());
  const auto deletions = snapshot->deletions();
  const Time now = current_time();
  UpstreamOffer offer;
  for (UpstreamFile& each : listed) {
    IndexFile& file = each.file;
    if (const auto deletion = file.sha256 ? lookup(*deletions, *file.sha256) : std::nullopt;
        deletion && !deletion->is_routine) {
      continue;
    }
    file.reading = file.sha256 ? lookup(readings, *file.sha256).value_or(nullptr) : nullptr;
    if (std::string why = withholding_of(snapshot->policy(), project, file, now); why.empty()) {
      offer.files.push_back(std::move(each));
    } else {
      offer.withheld.emplace_back(std::move(each), std::move(why));
    }
  }
  return offer;
}

PageFile Upstream::describe(const IndexFile& file, const std::string& project,
                            const std::string& root) {
  return {as_passed_on(file), fmt::format("{}upstream/{}/{}/{}", root, project, key_of(file).hex(),
                                          percent_encode(file.filename))};
}

PrivateKey Upstream::key() {
  const auto snapshot = m_service->snapshot();
  const auto enrolled = snapshot->publishers().find(std::string(registry_publisher));
  const std::scoped_lock lock(m_key_mutex);
  if (enrolled == snapshot->publishers().end() || enrolled->second != m_key.public_key()) {
    m_key = signing_key(*m_service);
  }
  return m_key;
}

Json Upstream::signed_listing(const std::string& project, const UpstreamOffer& offer,
                              const std::string& root) {
  UpstreamListing listing{project, current_time() + listing_life};
  ProjectPage page{project};
  for (const UpstreamFile& each : offer.files) {
    page.files.push_back(describe(each.file, project, root));
    if (each.file.reading) {
      listing.readings[each.file.sha256.value()] = each.file.reading;
    }
  }
  listing.page = format_json_page(page);
  page.files = mapped(offer.withheld,
                      [&](const auto& held) { return describe(held.first.file, project, root); });
  listing.withheld = page.files.empty() ? "" : format_json_page(page);
  return listing.sign(key());
}

bool Upstream::holds_sound(const Path& path, const Digest& key, bool is_metadata_file) {
  constexpr std::size_t most_known_sound = 20'000;
  if (!is_file(path)) {
    return false;
  }
  const std::scoped_lock lock(m_sound_mutex);
  if (m_sound.contains(path)) {
    return true;
  }
  const auto opened = unless_error([&] { return File::open(path); });
  if (!opened) {
    return false;
  }
  const File& file = *opened;
  if (is_metadata_file ? !is_metadata(file.read_start(limits::metadata_file))
                       : !is_sound_archive(file) && digest_of(file) != key) {
    m_service->log().warn(
        fmt::format("{} is not the upstream's file, and is removed", path.string()));
    discard(path);
    return false;
  }
  if (m_sound.size() >= most_known_sound) {
    m_sound.clear();
  }
  m_sound.insert(path);
  return true;
}

Path Upstream::path_in_cache(std::size_t upstream, const std::string& project,
                             const std::string& name) const {
  return upstream_folder(m_service->state_folder(), m_service->options().upstreams.at(upstream)) /
         "files" / project / name;
}

void Upstream::expect_on_offer(const std::string& project, const Digest& key,
                               std::string_view filename) {
  const auto snapshot = m_service->snapshot();
  if (const auto deletion = lookup(*snapshot->deletions(), key);
      deletion && !deletion->is_routine) {
    throw HttpError(410, fmt::format("{} {}", deletion->filename, deletion->text()));
  }
  const RegistryPolicy& policy = snapshot->policy();
  // The cache knows a file by its key alone, whatever name it is asked for by.
  IndexFile file{.filename = std::string(filename)};
  for (UpstreamFile& each : policy.blocked.empty() && policy.min_age == 0
                                ? std::vector<UpstreamFile>()
                                : m_chain.files_of(project)) {
    if (key_of(each.file) == key) {
      file = std::move(each.file);
    }
  }
  if (const std::string why = withholding_of(policy, project, file, current_time()); !why.empty()) {
    throw HttpError(403, fmt::format("{} is held back: {}", file.filename, why));
  }
}

ServerResponse Upstream::serve(const std::string& project, const std::string& key,
                               std::string_view filename) {
  const std::string label(filename);
  const std::string ending = consume_end(filename, ".metadata") ? ".metadata" : "";
  const Digest digest = Digest::try_parse(key).value_or(Digest());
  expect_on_offer(project, digest, filename);
  for (std::size_t upstream = 0; upstream < m_downloads.size(); ++upstream) {
    const Path path = path_in_cache(upstream, project, digest.hex() + ending);
    if (auto reply =
            holds_sound(path, digest, !ending.empty()) ? PullThrough::kept(path) : std::nullopt) {
      m_keeper.note_use(
          path,
          is_made_of(label, "._+-!") && normal_name(label).starts_with(project + "-") ? label : "");
      return std::move(*reply);
    }
  }

  const std::vector<UpstreamFile> files = m_chain.files_of(project);
  const auto* listed = find_by(files, filename, [](const UpstreamFile& each) -> const std::string& {
    return each.file.filename;
  });
  if (listed == nullptr || key_of(listed->file) != digest ||
      (!ending.empty() && !listed->file.has_metadata)) {
    throw HttpError(404, fmt::format("the upstream index does not list {}", quoted_input(label)));
  }
  const IndexFile& file = listed->file;
  const Path path = path_in_cache(listed->upstream, project, digest.hex() + ending);
  PullThrough& downloads = *m_downloads.at(listed->upstream);
  if (ending.empty()) {
    return downloads.serve({file.url, label, file.sha256, file.size, {}, file.hashes, true}, path);
  }
  Url url = file.url;
  url.path += ending;
  return downloads.serve({url, label, file.metadata_sha256, {}, {}, file.metadata_hashes, true},
                         path);
}

}  // namespace tfget::inline server
