#include "registry/server/simple/upstream.hpp"

#include <algorithm>

#include "registry/choose/family.hpp"
#include "registry/net/arrival.hpp"
#include "registry/read/upstream_listing.hpp"
#include "registry/server/simple/soundness.hpp"
#include "registry/server/simple/team_files.hpp"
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

Path address_file(const Path& state) {
  return upstream_root(state) / "address";
}

PrivateKey signing_key(Service& service) {
  if (!service.is_writable()) {
    throw Error(ErrorKind::usage, "--upstream needs the registry's keys, which a copy lacks",
                "give it to the server of the registry itself");
  }
  return service.registry()->own_key(current_time());
}

}  // namespace

bool hides_upstream(const RegistrySnapshot& snapshot, const std::string& project) {
  return snapshot.denies(project) ||
         (!snapshot.policy().mixed.contains(project) &&
          std::ranges::any_of(family_names(project),
                              [&](const std::string& name) { return snapshot.holds(name); }));
}

std::optional<Url> last_upstream(const Path& state) {
  const Path path = address_file(state);
  return is_file(path) ? std::optional(Url::parse(read_text(path))) : std::nullopt;
}

Upstream::Upstream(Service& service)
    : m_service(&service),
      m_key(signing_key(service)),
      m_folder(upstream_folder(service.state_folder(), service.options().upstream.value())),
      m_pages(service.options().upstream->as_folder(), m_folder, service.options().network,
              service.log()),
      m_files(service.options().upstream->as_folder(), service.options().network, service.log()) {
  write_file(address_file(service.state_folder()), service.options().upstream->str() + "\n",
             FileMode::secret);
}

std::vector<PageFile> Upstream::files_of(const std::string& project, const std::string& root) {
  return mapped(*m_pages.files_of(project), [&](const IndexFile& file) {
    return PageFile{as_passed_on(file),
                    fmt::format("{}upstream/{}/{}/{}", root, project, key_of(file).hex(),
                                percent_encode(file.filename))};
  });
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

Json Upstream::signed_listing(const ProjectPage& page) {
  return UpstreamListing{page.name, current_time() + listing_life, format_json_page(page)}.sign(
      key());
}

bool Upstream::holds_sound(const Path& path, const Digest& key, bool is_metadata_file) {
  constexpr std::size_t most_remembered = 20'000;
  if (!is_file(path)) {
    return false;
  }
  const std::scoped_lock lock(m_sound_mutex);
  if (m_sound.contains(path)) {
    return true;
  }
  const File file = File::open(path);
  if (is_metadata_file ? !is_metadata(file.read_start(limits::metadata_file))
                       : !is_sound_archive(file) && digest_of(file) != key) {
    m_service->log().warn(
        fmt::format("{} is not the upstream's file, and is removed", path.string()));
    discard(path);
    return false;
  }
  if (m_sound.size() >= most_remembered) {
    m_sound.clear();
  }
  m_sound.insert(path);
  return true;
}

ServerResponse Upstream::serve(const std::string& project, const std::string& key,
                               std::string_view filename) {
  const std::string label(filename);
  const std::string ending = consume_end(filename, ".metadata") ? ".metadata" : "";
  const auto digest = Digest::try_parse(key);
  const Path path = m_folder / "files" / project / (digest.value_or(Digest()).hex() + ending);
  if (digest && holds_sound(path, *digest, !ending.empty())) {
    return PullThrough::kept(path);
  }
  const UpstreamPages::Files files = m_pages.files_of(project);
  const auto file = std::ranges::find(*files, filename, &IndexFile::filename);
  if (file == files->end() || key_of(*file) != digest || (!ending.empty() && !file->has_metadata)) {
    throw HttpError(404, fmt::format("the upstream index does not list {}", quoted_input(label)));
  }
  if (ending.empty()) {
    return m_files.serve({file->url, label, file->sha256, file->size, {}, file->hashes, true},
                         path);
  }
  Url url = file->url;
  url.path += ending;
  return m_files.serve({url, label, file->metadata_sha256, {}, {}, file->metadata_hashes, true},
                       path);
}

}  // namespace tfget::inline server
