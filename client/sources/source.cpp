#include "client/sources/source.hpp"

#include <algorithm>
#include <mutex>

#include "client/config/requirements_file.hpp"
#include "client/sources/variant_wheels.hpp"
#include "registry/choose/public_builds.hpp"
#include "registry/inspect/inspect.hpp"
#include "registry/read/python_index.hpp"
#include "registry/read/registry_reader.hpp"
#include "registry/read/upstream_listing.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline sources {
namespace {

/// The catalogue only spares downloads, and a file this small is cheaper to read than to misjudge.
constexpr std::uint64_t worth_guessing = 20 * limits::mib;

/// Nothing unless it is a wheel or an sdist of `name`. A home-made wheel cannot be manylinux on an
/// index, but for Windows only a page that `is_public` shows that it is not one.
std::optional<Candidate> from_index_file(IndexFile file, const std::string& name,
                                         bool is_public = false) {
  Candidate candidate;
  if (const auto wheel = WheelName::try_parse(file.filename);
      wheel && wheel->name == name && wheel->variant.empty()) {
    const bool is_large = file.size.value_or(worth_guessing) >= worth_guessing;
    const bool may_guess =
        !file.url.is_file() && (is_public || (is_large && contains(file.filename, "manylinux")));
    Foresight known = may_guess ? foresee_public(*wheel) : foresee_by_name(*wheel);
    candidate.build = std::move(known.build);
    candidate.knowledge = known.knowledge;
    candidate.build_tag = wheel->build;
  } else if (const auto version = version_of_sdist(file.filename, name)) {
    candidate.build = {
        .name = name, .version = *version, .tag = {{"py2", "py3"}, {"none"}, {"any"}}};
    candidate.is_sdist = true;
  } else {
    return std::nullopt;
  }
  candidate.build.requires_python = file.requires_python;
  candidate.is_small = file.size.value_or(worth_guessing) < worth_guessing;
  candidate.index_gave_digest = file.sha256.has_value();
  candidate.file = std::move(file);
  if (const auto& read = candidate.file.reading;
      read && !candidate.is_sdist && read->inspector == inspector_version && read->name == name &&
      read->version.without_local() == candidate.build.version.without_local()) {
    candidate.learn(*read);
  }
  return candidate;
}

std::set<std::string> page_urls(const Strings& written) {
  std::set<std::string> urls;
  for (const std::string& text : written) {
    try {
      urls.insert(Url::parse(text).as_folder().recorded());
    } catch (const Error&) {
      continue;  // It names no page, so it shows nothing.
    }
  }
  return urls;
}

ProjectListing listing_of(const Source& source, IndexPage page, const std::string& name) {
  ProjectListing listing{.source = &source,
                         .page = source.url().as_folder().resolve(name + "/").recorded(),
                         .tracks = page_urls(page.tracks),
                         .alternate_locations = page_urls(page.alternate_locations)};
  const bool is_public = std::ranges::any_of(page.files, [&](const IndexFile& file) {
    return file.sha256 && is_catalogued(name, *file.sha256);
  });
  for (IndexFile& file : page.files) {
    if (auto candidate = from_index_file(std::move(file), name, is_public)) {
      listing.files.push_back(shared(std::move(*candidate)));
    }
  }
  return listing;
}

class RegistrySource : public Source {
 public:
  explicit RegistrySource(const RegistryReader& registry)
      : Source(Kind::owner, registry.address().url, {.name = registry.address().name}),
        m_registry(&registry) {}

  Claim claim(const std::string& name) const override {
    if (!holds_family(*m_registry, name)) {
      return Claim::none;
    }
    const RegistryPolicy& policy = m_registry->policy();
    return policy.mixed.contains(name) ? Claim::shared
                                       : (policy.shares(name) ? Claim::with_upstream : Claim::sole);
  }

  std::string holds_back(const Candidate& file) const override {
    return m_registry->policy().holds_back(file.build.name, file.build.version, file.file.uploaded,
                                           m_now);
  }

  ProjectListing list(const std::string& name) const override {
    ProjectListing listing{this};
    for (auto& listed : m_registry->builds_of(name, Distrusted::kept)) {
      listing.files.push_back(candidate_from(*m_registry, std::move(listed)));
    }
    return listing;
  }

 private:
  const RegistryReader* m_registry;
  Time m_now = current_time();
};

class UpstreamSource : public Source {
 public:
  UpstreamSource(const RegistryReader& registry, Fetcher& fetcher)
      : Source(Kind::upstream, registry.address().url,
               {.setting = "the upstream of the registry " + registry.address().name,
                .name = registry.address().name}),
        m_registry(&registry),
        m_fetcher(&fetcher) {}

  ProjectListing list(const std::string& name) const override {
    return listing_of(*this, {upstream_files(*m_registry, *m_fetcher, name, current_time())}, name);
  }

 private:
  const RegistryReader* m_registry;
  Fetcher* m_fetcher;
};

class IndexSource : public Source {
 public:
  IndexSource(Kind kind, const Url& url, const IndexLocation& location, Fetcher& fetcher)
      : Source(kind, url, location), m_fetcher(&fetcher) {
    fetcher.remember_index(url);
  }

  ProjectListing list(const std::string& name) const override {
    try {
      const bool is_flat = kind() == Kind::links || location().is_flat;
      IndexPage page = is_flat ? links_to(name) : read_project(*m_fetcher, url(), name);
      std::vector<CandidatePtr> variants = variant_wheels(page.files, name, *m_fetcher);
      ProjectListing listing = listing_of(*this, std::move(page), name);
      extend(listing.files, std::move(variants));
      return listing;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unreachable || location().setting.empty()) {
        throw;
      }
      throw Error(error.kind(), fmt::format("{} (set by {})", error.what(), location().setting),
                  error.hint().empty()
                      ? "tfget does not fall back to another index; if it is gone for good, "
                        "take it out of that setting"
                      : error.hint(),
                  error.details())
          .with_code(error.code());
    }
  }

  std::optional<Digest> sha256_of(const IndexFile& file) const override {
    return !file.sha256 && file.url.is_file() && is_file(file.url.file_path())
               ? digest_of(File::open(file.url.file_path()))
               : file.sha256;
  }

 private:
  /// The one page serves all projects, so it is read once.
  IndexPage links_to(const std::string& name) const {
    const std::scoped_lock lock(m_mutex);
    if (!m_links) {
      m_links = read_links(*m_fetcher, url()).files;
    }
    IndexPage page;
    std::ranges::copy_if(*m_links, std::back_inserter(page.files),
                         [&](const IndexFile& file) { return may_belong_to(file, name); });
    return page;
  }

  Fetcher* m_fetcher;
  mutable std::mutex m_mutex;
  mutable std::optional<std::vector<IndexFile>> m_links;
};

class FileSource : public Source {
 public:
  FileSource(std::string name, const IndexLocation& location)
      : Source(Kind::owner, {}, location), m_name(std::move(name)) {}

  Claim claim(const std::string& name) const override {
    return name == m_name ? Claim::sole : Claim::none;
  }

  /// Only now is its URL looked at, since a constraint may be about a project that nothing needs.
  ProjectListing list(const std::string& name) const override {
    try {
      const Url file = pip_location(location().text);
      auto candidate = from_index_file(file_at(file), name);
      if (!candidate) {
        fail(ErrorKind::usage, "{} is neither a wheel nor an sdist of {}", file.shown(), name);
      }
      candidate->origin = candidate->is_sdist ? Origin::index : Origin::direct;
      return {this, {shared(std::move(*candidate))}};
    } catch (const Error& error) {
      throw error.within(location().setting);
    }
  }

 private:
  std::string m_name;
};

}  // namespace

SourcePtr registry_source(const RegistryReader& registry) {
  return std::make_unique<RegistrySource>(registry);
}

SourcePtr upstream_source(const RegistryReader& registry, Fetcher& fetcher) {
  return std::make_unique<UpstreamSource>(registry, fetcher);
}

SourcePtr index_source(Source::Kind kind, const Url& url, const IndexLocation& location,
                       Fetcher& fetcher) {
  return std::make_unique<IndexSource>(kind, url, location, fetcher);
}

SourcePtr file_source(const std::string& name, const IndexLocation& location) {
  return std::make_unique<FileSource>(name, location);
}

}  // namespace tfget::inline sources
