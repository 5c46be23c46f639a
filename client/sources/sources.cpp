#include "client/sources/sources.hpp"

#include <algorithm>

#include "client/sources/trees.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline sources {
namespace {

constexpr std::size_t long_listing = 500;

bool is_for_another_system(const Tag& tag, const Host& host) {
  // Pythons of 32 and of 64 bits live side by side.
  const auto machine = [](const std::string& arch) { return arch == "x86" ? "x86_64" : arch; };
  return std::ranges::none_of(tag.platforms, [&](const std::string& text) {
    const Platform platform = Platform::parse(text);
    const bool other_libc =
        !platform.libc.empty() && host.libc && platform.libc != host.libc->family;
    const bool other_machine =
        host.os != "macos" && !host.arch.empty() && machine(platform.arch) != machine(host.arch);
    return platform.os == "any" || (platform.os == host.os && !other_libc && !other_machine);
  });
}

/// Of a long list, one file of each version stands for all those made for other systems.
void thin_out(std::vector<CandidatePtr>& files, const Host& host) {
  if (host.os.empty() || files.size() <= long_listing) {
    return;
  }
  std::set<Version> foreign_versions;
  std::erase_if(files, [&](const CandidatePtr& candidate) {
    return candidate->origin == Origin::index &&
           is_for_another_system(candidate->build.tag, host) &&
           !foreign_versions.insert(candidate->build.version).second;
  });
}

/// As in pip, an index that gives no dates cannot be used with a limit on them.
void apply_limits(const FileLimits& limits, std::vector<CandidatePtr>& files) {
  std::erase_if(files, [&](const CandidatePtr& candidate) {
    const IndexFile& file = candidate->file;
    if (limits.uploaded_prior_to && candidate->origin == Origin::index && !file.uploaded &&
        !file.url.is_file()) {
      throw Error(ErrorKind::usage,
                  fmt::format("pip's uploaded-prior-to is set, and the index gives no date for {}",
                              file.url.shown()),
                  "use an index that gives upload times, or unset that setting");
    }
    return candidate->build.version.is_prerelease() &&
           limits.only_final.is_on(candidate->build.name);
  });
}

}  // namespace

Sources::Sources(Setup setup, const TrustStore& trust, Fetcher& fetcher, const Cache& cache)
    : m_setup(std::move(setup)),
      m_trust(&trust),
      m_fetcher(&fetcher),
      m_cache(&cache),
      m_vendors(m_setup.vendors, fetcher),
      m_downloads(m_setup.vendors, m_setup.own_downloads, fetcher) {}

Sources::Sources(Sources& base, IndexSettings indexes, Host host)
    : Sources(base.m_setup, *base.m_trust, *base.m_fetcher, *base.m_cache) {
  m_setup.indexes = std::move(indexes);
  m_base = &base;
  m_host = std::move(host);
}

bool Sources::serves(const IndexSettings& indexes, const Host& host) const {
  const auto system = [](const Host& one) {
    return std::tuple(one.os, one.arch, one.libc ? one.libc->family : "");
  };
  return indexes == m_setup.indexes && system(host) == system(m_host);
}

const std::vector<std::unique_ptr<RegistryReader>>& Sources::registries() {
  if (m_base != this) {
    return m_base->registries();
  }
  const std::scoped_lock lock(m_mutex);
  for (; m_opened < m_setup.registries.size(); ++m_opened) {
    Trees trees = open_trees(m_setup.registries[m_opened], *m_trust, *m_fetcher, current_time());
    for (auto& tree : trees) {
      m_registry_sources.push_back(registry_source(*m_registries.emplace_back(std::move(tree))));
    }
  }
  return m_registries;
}

const Indexes* Sources::index() {
  const auto& readers = registries();
  const std::scoped_lock lock(m_mutex);
  if (!m_index) {
    // Only now, when a name is about to be sought elsewhere, is it worth a request to a server.
    for (const RegistryAddress& source : m_setup.registries) {
      const auto opened =
          std::ranges::count(readers, source.url.as_folder().str(),
                             [](const auto& tree) { return top_of(tree->address().url).str(); });
      if (!source.url.is_file() && opened > 0) {
        warn_of_unpinned_tree(source, static_cast<std::size_t>(opened), *m_trust, *m_fetcher);
      }
    }
    m_index.emplace(m_setup.indexes, readers, m_setup.find_public, *m_fetcher);
  }
  return m_index->sources().empty() ? nullptr : &*m_index;
}

bool Sources::is_public(const Source& source) {
  const std::scoped_lock lock(m_mutex);
  try {
    return source.kind() == Source::Kind::index &&
           source.url().as_folder().str() == m_setup.find_public().as_folder().str();
  } catch (const Error&) {
    throw_if_interrupted();  // With no pip to say which it is, none gives way.
    return false;
  }
}

Conda* Sources::conda() {
  if (m_base != this) {
    return m_base->conda();
  }
  const std::scoped_lock lock(m_mutex);
  if (!m_conda) {
    m_conda = m_setup.find_conda ? m_setup.find_conda() : nullptr;
  }
  return m_conda->get();
}

std::vector<CandidatePtr> Sources::makers_files(const std::string& name,
                                                const std::vector<Host>& hosts) {
  std::vector<CandidatePtr> files;
  if (downloads_ban() || holder_of(name) != nullptr) {
    return files;
  }
  for (const MakersDownload& row : downloads().table()) {
    if (row.build.name == name && row.sha256 && row.is_for(hosts)) {
      m_trust->refuse_if_pinned(name);
      files.push_back(downloads().candidate_of(row));
    }
  }
  return files;
}

const RegistryReader* Sources::holder_of(const std::string& name) {
  for (const auto& registry : registries()) {
    if (holds_family(*registry, name)) {
      return registry.get();
    }
  }
  return nullptr;
}

bool Sources::is_curated(const std::string& name) {
  const RegistryReader* holder = holder_of(name);
  return holder != nullptr && !is_administrators(*holder);
}

const std::optional<Inventory>& Sources::inventory_of(const RegistryReader& registry) {
  const std::scoped_lock lock(m_mutex);
  const auto [entry, is_new] = m_inventories.try_emplace(&registry);
  try {
    if (is_new) {
      entry->second = read_inventory(registry.address().url, *m_fetcher);
    }
  } catch (const Error&) {
    throw_if_interrupted();  // It only words a failure, so one that cannot be read is left aside.
  }
  return entry->second;
}

std::optional<Error> Sources::left_out(const Candidate& candidate) {
  const Url& url = candidate.file.url;
  if (candidate.registry == nullptr || (url.is_file() && is_file(url.file_path()))) {
    return std::nullopt;
  }
  const auto& inventory = inventory_of(*candidate.registry);
  if (!inventory || inventory->builds.contains(candidate.file.sha256.value())) {
    return std::nullopt;
  }
  constexpr std::size_t builds_listed = 6;
  Strings details;
  std::set<Version> versions;
  for (const CandidatePtr& other : candidates(candidate.build.name)) {
    if (other->registry == candidate.registry &&
        inventory->builds.contains(other->file.sha256.value())) {
      details.push_back("it does have " + label_of(*other));
      versions.insert(other->build.version);
    }
  }
  details.resize(std::min(details.size(), builds_listed));
  std::string hint = "have the mirror synced with --host and this machine's `tfget host --json`";
  if (versions.contains(candidate.build.version)) {
    hint += ", or take another build with --build";
  } else if (!versions.empty()) {
    hint = fmt::format("ask for {}=={}, or have the mirror synced for this version and machine",
                       candidate.build.name, versions.rbegin()->str());
  }
  return Error(ErrorKind::unreachable,
               fmt::format("{} is listed in {}, but was not mirrored", label_of(candidate),
                           candidate.registry_name),
               hint, details);
}

void Sources::expect_mirrored(const Candidate& candidate) {
  if (const auto error = left_out(candidate)) {
    throw Error(*error);
  }
}

std::optional<Error> Sources::absence_of(const Candidate& candidate) {
  auto error = left_out(candidate);
  // What came through a pack is kept under its manifest's digest.
  const auto is_cached = [&] {
    return m_cache->manifest_of(candidate.file.sha256.value()) ||
           (candidate.listed &&
            m_cache->manifest_of(candidate.listed->statement().manifest.sha256));
  };
  return error && is_cached() ? std::nullopt : std::move(error);
}

std::vector<CandidatePtr> Sources::list(const std::string& name) {
  Precedence rules{
      .indexes = [this] { return index() != nullptr ? index()->sources() : SourceList(); },
      .is_public = [this](const Source& source) { return is_public(source); },
      .trust = m_trust,
      .assigned = lookup(m_setup.indexes.index_for, name).value_or(Strings()),
      .hashes = lookup(m_setup.indexes.hashes, name).value_or(std::set<Digest>())};
  if (m_base->m_vendors.offers(name)) {
    rules.flavours = std::bind_front(&Vendors::flavours_of, &m_base->m_vendors, name);
  }
  SourcePtr named;
  if (m_setup.indexes.named_files.contains(name)) {
    named = file_source(name, m_setup.indexes.named_files.at(name));
    rules.owners.push_back(named.get());
  }
  registries();
  for (const SourcePtr& registry : m_base->m_registry_sources) {
    rules.owners.push_back(registry.get());
  }
  auto [files, note] = list_project(name, rules);
  apply_limits(m_setup.indexes.limits, files);
  // So that a request for it as a Python package is told what it is.
  if (files.empty() && holder_of(name) == nullptr) {
    for (const MakersDownload& row : pinned_downloads()) {
      if (row.build.name == name && row.build.kind == ArtifactKind::library && row.sha256) {
        files.push_back(shared(row.candidate()));
      }
    }
  }
  if (const std::scoped_lock lock(m_base->m_mutex);
      !note.empty() && m_base->m_notes.insert(note).second) {
    m_fetcher->reporter().note("note: " + note);
  }
  return std::move(files);
}

std::vector<CandidatePtr> Sources::candidates(const std::string& name) {
  {
    const std::scoped_lock lock(m_mutex);
    if (const auto known = m_listed.find(name); known != m_listed.end()) {
      return known->second;
    }
  }
  std::vector<CandidatePtr> found = list(name);
  thin_out(found, m_host);
  const std::scoped_lock lock(m_mutex);
  return m_listed.emplace(name, std::move(found)).first->second;
}

}  // namespace tfget::inline sources
