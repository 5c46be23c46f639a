#include "client/resolve/sources.hpp"

#include <algorithm>

#include "client/mirror/trees.hpp"
#include "client/resolve/explain.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/files.hpp"
#include "schema/base/system.hpp"

namespace tfget {
namespace {

/// The table only spares downloads, and a file this small is cheaper to read than to misjudge.
constexpr std::uint64_t worth_guessing = 20 * limits::mib;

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

CandidatePtr from_index_file(IndexFile file, const std::string& name) {
  auto candidate = std::make_shared<Candidate>();
  if (const auto wheel = WheelName::try_parse(file.filename);
      wheel && wheel->name == name && wheel->variant.empty()) {
    const auto official =
        file.size.value_or(worth_guessing) >= worth_guessing && !file.url.is_file()
            ? official_needs(*wheel)
            : std::nullopt;
    candidate->build =
        official.value_or(Build{.name = name, .version = wheel->version, .tag = wheel->tag});
    candidate->knowledge = official ? Knowledge::table : Knowledge::name;
    candidate->build_tag = wheel->build;
  } else if (const auto version = version_of_sdist(file.filename, name)) {
    candidate->build = {
        .name = name, .version = *version, .tag = {{"py2", "py3"}, {"none"}, {"any"}}};
    candidate->is_sdist = true;
  } else {
    return nullptr;
  }
  candidate->build.requires_python = file.requires_python;
  candidate->is_small = file.size.value_or(worth_guessing) < worth_guessing;
  candidate->index_gave_digest = file.sha256.has_value();
  candidate->file = std::move(file);
  return candidate;
}

/// A name that it denies to later sources counts as its own.
bool holds_family(const RegistryReader& registry, const std::string& name) {
  return registry.policy().denied.contains(name) ||
         std::ranges::any_of(family_names(name),
                             [&](const std::string& member) { return registry.holds(member); });
}

}  // namespace

Sources::Sources(std::vector<RegistryAddress> registries, IndexOpener open_index,
                 const TrustStore& trust, Fetcher& fetcher, const Cache& cache)
    : m_addresses(std::move(registries)),
      m_open_index(std::move(open_index)),
      m_trust(&trust),
      m_fetcher(&fetcher),
      m_cache(&cache) {}

const std::vector<std::unique_ptr<RegistryReader>>& Sources::registries() {
  const std::scoped_lock lock(m_mutex);
  for (; m_opened < m_addresses.size(); ++m_opened) {
    Trees trees = open_trees(m_addresses[m_opened], *m_trust, *m_fetcher, current_time());
    std::ranges::move(trees, std::back_inserter(m_registries));
  }
  return m_registries;
}

const PythonIndex* Sources::index() {
  const auto& readers = registries();
  const std::scoped_lock lock(m_mutex);
  if (!m_index) {
    // Only now, when a name is about to be sought elsewhere, is it worth a request to a server.
    for (const RegistryAddress& source : m_addresses) {
      const auto opened =
          std::ranges::count(readers, source.url.as_folder().str(),
                             [](const auto& tree) { return top_of(tree->address().url).str(); });
      if (!source.url.is_file() && opened > 0) {
        warn_of_unpinned_tree(source, static_cast<std::size_t>(opened), *m_trust, *m_fetcher);
      }
    }
    m_index = PythonIndex::with_upstreams(m_open_index(), readers, *m_fetcher);
  }
  return m_index->get();
}

Conda* Sources::conda() {
  const std::scoped_lock lock(m_mutex);
  if (!m_conda) {
    m_conda = m_find_conda ? m_find_conda() : nullptr;
  }
  return m_conda->get();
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
  for (const CandidatePtr& other : candidates(candidate.build.name)) {
    if (other->registry == candidate.registry && details.size() < builds_listed &&
        inventory->builds.contains(other->file.sha256.value())) {
      details.push_back("it does have " + label_of(*other));
    }
  }
  return Error(ErrorKind::unreachable,
               fmt::format("{} is listed in {}, but was not mirrored", label_of(candidate),
                           candidate.registry_name),
               fmt::format("have the mirror synced with --host and this machine's `tfget host "
                           "--json`{}",
                           details.empty() ? "" : ", or take another build with --build"),
               details);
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
    return m_cache->find(candidate.file.sha256.value()) ||
           (candidate.listed && m_cache->find(candidate.listed->statement().manifest.sha256));
  };
  return error && is_cached() ? std::nullopt : std::move(error);
}

std::vector<CandidatePtr> Sources::list_index(const std::string& name, const Host* host) {
  std::vector<CandidatePtr> found;
  const PythonIndex* source = index();
  std::vector<IndexFile> files =
      source != nullptr ? source->files_of(name) : std::vector<IndexFile>();
  const bool thin_out = host != nullptr && !host->os.empty() && files.size() > long_listing;
  std::set<Version> foreign_versions;
  for (IndexFile& file : files) {
    const CandidatePtr candidate = from_index_file(std::move(file), name);
    if (!candidate || (thin_out && is_for_another_system(candidate->build.tag, *host) &&
                       !foreign_versions.insert(candidate->build.version).second)) {
      continue;
    }
    found.push_back(candidate);
  }
  return found;
}

std::vector<CandidatePtr> Sources::candidates(const std::string& name, const Host* host) {
  {
    const std::scoped_lock lock(m_mutex);
    if (const auto known = m_listed.find(name); known != m_listed.end()) {
      return known->second;
    }
  }
  std::vector<CandidatePtr> found;
  // An earlier source wins a clash of file names.
  const auto add = [&](std::vector<CandidatePtr> later) {
    std::erase_if(later, [&](const CandidatePtr& candidate) {
      return std::ranges::any_of(found, [&](const CandidatePtr& earlier) {
        return earlier->file.filename == candidate->file.filename;
      });
    });
    std::ranges::move(later, std::back_inserter(found));
  };
  bool held = false;
  bool open_to_later = true;
  for (const auto& registry : registries()) {
    if (open_to_later && holds_family(*registry, name)) {
      std::vector<CandidatePtr> builds;
      for (auto& listed : registry->builds_of(name, Distrusted::kept)) {
        builds.push_back(candidate_from(*registry, std::move(listed)));
      }
      add(std::move(builds));
      held = true;
      open_to_later = registry->policy().mixed.contains(name);
    }
  }
  if (!held) {
    m_trust->refuse_if_pinned(name);
  }
  if (open_to_later && !m_trust->is_pinned(name)) {
    try {
      add(list_index(name, host));
    } catch (const Error& error) {
      throw error.kind() == ErrorKind::unreachable && !held && !registries().empty()
          ? error.within(
                fmt::format("no registry or mirror has {}, so the Python index was asked", name))
          : error;
    }
  }
  const std::scoped_lock lock(m_mutex);
  return m_listed.emplace(name, std::move(found)).first->second;
}

}  // namespace tfget
