#include "registry/server/simple/upstream.hpp"

#include <algorithm>

#include "registry/choose/family.hpp"
#include "registry/server/simple/team_files.hpp"
#include "registry/source/upstream_listing.hpp"
#include "schema/base/files.hpp"

namespace tfget {
namespace {

/// How long a listing could be replayed for. It allows for a reader's clock that is wrong by hours.
constexpr Time listing_life = one_day;

/// What a file is kept and linked under. A query is left out, as it may be a signature that
/// changes.
Digest key_of(const IndexFile& file) {
  return file.sha256 ? *file.sha256
                     : Digest::of(fmt::format("{} {} {}", file.url.shown(), file.filename,
                                              file.size.value_or(0)));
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

bool hides_upstream(const Shelf& shelf, const std::string& project) {
  return !shelf.policy().mixed.contains(project) &&
         std::ranges::any_of(family_names(project),
                             [&](const std::string& name) { return shelf.holds(name); });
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
  const UpstreamPages::Files files = m_pages.files_of(project);
  std::vector<PageFile> entries;
  entries.reserve(files->size());
  for (const IndexFile& file : *files) {
    entries.push_back({file, fmt::format("{}upstream/{}/{}/{}", root, project, key_of(file).hex(),
                                         percent_encode(file.filename))});
  }
  return entries;
}

PrivateKey Upstream::key() {
  const auto shelf = m_service->shelf();
  const auto enrolled = shelf->publishers().find(std::string(registry_publisher));
  const std::scoped_lock lock(m_key_mutex);
  if (enrolled == shelf->publishers().end() || enrolled->second != m_key.public_key()) {
    m_key = signing_key(*m_service);
  }
  return m_key;
}

Json Upstream::signed_listing(const ProjectPage& page) {
  return UpstreamListing{page.name, current_time() + listing_life, format_json_page(page)}.sign(
      key());
}

Reply Upstream::serve(const std::string& project, const std::string& key,
                      std::string_view filename) {
  const std::string label(filename);
  const std::string ending = consume_metadata_ending(filename) ? ".metadata" : "";
  const auto digest = Digest::try_parse(key);
  const Path path = m_folder / "files" / project / (digest.value_or(Digest()).hex() + ending);
  if (digest && is_file(path)) {
    return PullThrough::kept(path);
  }
  const UpstreamPages::Files files = m_pages.files_of(project);
  const auto file = std::ranges::find(*files, filename, &IndexFile::filename);
  if (file == files->end() || key_of(*file) != digest || (!ending.empty() && !file->has_metadata)) {
    throw HttpError(404, fmt::format("the upstream index does not list {}", quoted_input(label)));
  }
  if (ending.empty()) {
    return m_files.serve({file->url, label, file->sha256, file->size}, path);
  }
  Url url = file->url;
  url.path += ending;
  return m_files.serve({url, label, file->metadata_sha256}, path);
}

}  // namespace tfget
