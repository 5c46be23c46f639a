// The Downloader's work on what has to be built: sdists, checkouts and directories.

#include <algorithm>

#include "client/fetch/checkout.hpp"
#include "client/fetch/downloader.hpp"
#include "client/fetch/source_tree.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline fetch {
namespace {

void set_commit(Candidate& candidate, std::string commit) {
  ProjectSource exact = *candidate.source;
  exact.commit = std::move(commit);
  candidate.file.sha256 = exact.identity();
  candidate.source = std::make_shared<ProjectSource>(std::move(exact));
}

void take_metadata(Candidate& source, Metadata metadata) {
  Build& build = source.build;
  build.name = std::move(metadata.name);
  build.version = std::move(metadata.version);
  build.requires_python = std::move(metadata.requires_python);
  build.requires_dist = std::move(metadata.requires_dist);
  source.lacks_version = false;
  source.dependencies_known = true;
}

/// A commit's version may change when it is tagged.
bool holds_wheel_of(const Path& folder, const Candidate& source) {
  return std::ranges::any_of(list_folder(folder), [&](const Path& wheel) {
    const auto name = WheelName::try_parse(wheel.filename().string());
    return name && (source.lacks_version || !is_source_tree(source) ||
                    name->version.without_local() == source.build.version.without_local());
  });
}

}  // namespace

const Path& Downloader::scratch_directory() {
  return m_opened->scratch.emplace_back(m_cache->folder("builders")).path();
}

Path Downloader::open_source(Draft& candidate) {
  if (is_source_directory(candidate)) {
    return project_directory(candidate.file.url.file_path(), candidate);
  }
  const bool is_checkout = is_source_tree(candidate);
  auto root = lookup(m_opened->roots, key_of(candidate));
  if (!root && is_checkout) {
    m_reporter->note("fetching " + candidate.source->str());
    root = scratch_directory() / "source";
    set_commit(candidate, check_out(*candidate.source, *root, m_fetcher->settings()));
  } else if (!root) {
    const Digest key = key_of(candidate);
    const FileLock lock = m_cache->lock(key, *m_reporter);
    const std::string validator =
        candidate.file.sha256 ? "" : m_fetcher->validator_of(candidate.file.url);
    const Path archive = download(candidate, key);
    note_seen(candidate, validator);
    root = in_context(candidate.file.filename,
                      [&] { return extract_source(archive, scratch_directory()); });
    // Under its own digest it waits for the build, which may be in a later run.
    if (key != candidate.file.sha256) {
      discard(archive);
    }
  }
  m_opened->roots[key_of(candidate)] = *root;
  return project_directory(*root, candidate);
}

CandidatePtr Downloader::named_archive(const Path& path, Draft& candidate) {
  const Url url = candidate.file.url;
  const ProjectSource source{.url = url.str_with_credentials(),
                             .subdirectory = fragment_value(url.fragment, "subdirectory")};
  candidate.file.sha256 = digest_of(File::open(path));
  candidate.file.size = size_of(path);
  m_opened->roots[*candidate.file.sha256] =
      in_context(url.shown(), [&] { return extract_source(path, scratch_directory()); });
  return shared(candidate_from(source, "", std::nullopt, candidate.file));
}

CandidatePtr Downloader::described(const CandidatePtr& source, const BuildContext& context) {
  Draft draft{*source};
  const Path directory = open_source(draft);
  read_source_tree(directory, draft);
  const bool says_all =
      !draft.lacks_version && draft.dependencies_known && !draft.build.name.empty();
  if (!says_all && !draft.compiles_extension() && context.python != nullptr) {
    try {
      take_metadata(draft, m_builder->metadata_of(directory, draft, context));
    } catch (const Error& error) {
      // With the rest of the plan, or for its dependencies alone, it may yet do.
      if (!draft.dependencies_known || draft.build.name.empty() ||
          error.kind() != ErrorKind::failure) {
        throw;
      }
    }
  }
  if (draft.build.name.empty()) {
    throw Error(ErrorKind::usage,
                fmt::format("the name of the project in {} is not known until it is built",
                            draft.source->str()),
                "write it as NAME @ " + draft.source->str());
  }
  return draft.finish();
}

Path Downloader::built_folder(const Candidate& source, const BuildContext& context) const {
  const std::string variant = m_builder->variant_of(source, context);
  return m_cache->folder("built") /
         fmt::format("{}-{}{}", key_of(source).hex(), context.python->interpreter.abi,
                     variant.empty() ? "" : "-" + Digest::of(variant).short_hex());
}

bool Downloader::is_built_afresh(const Candidate& source) const {
  return is_source_directory(source) || (source.listed && !m_originals.empty());
}

bool Downloader::is_built(Draft& source, const BuildContext& context) const {
  if (context.python == nullptr || is_built_afresh(source)) {
    return false;
  }
  const auto seen =
      source.file.sha256 ? std::nullopt : seen_at(source, m_fetcher->validator_of(source.file.url));
  Candidate known = source;
  known.file.sha256 = seen ? seen->sha256 : source.file.sha256;
  if (!known.file.sha256 || !holds_wheel_of(built_folder(known, context), known)) {
    return false;
  }
  source.file.sha256 = known.file.sha256;
  return true;
}

std::shared_ptr<Unpacked> Downloader::open_built(Draft& candidate, const Path& wheel) {
  const WheelName name = WheelName::try_parse(wheel.filename().string()).value();
  candidate.build.tag = name.tag;
  // A backend may put a date or a commit in the version of a checkout.
  if (candidate.lacks_version || is_source_tree(candidate)) {
    candidate.build.version = name.version;
  }
  candidate.built_wheel = wheel;
  const Digest sha256 = digest_of(File::open(wheel));
  const FileLock lock = m_cache->lock(sha256, *m_reporter);
  auto unpacked = m_cache->find(sha256);
  return unpacked ? unpacked : unpack(wheel, sha256, candidate);
}

std::shared_ptr<Unpacked> Downloader::build_sdist(Draft& candidate, const BuildContext& context) {
  if (context.python == nullptr) {
    throw Error(
        ErrorKind::no_fit,
        fmt::format("{} has only an sdist, and building it needs the same Python as that host has",
                    candidate.build.title()),
        "run this where such a Python is installed, or give --no-deps");
  }
  Path output;
  if (!is_built(candidate, context)) {
    const Path directory = open_source(candidate);
    read_source_tree(directory, candidate);
    const FileLock lock = m_cache->lock(key_of(candidate), *m_reporter);
    output = is_built_afresh(candidate) ? scratch_directory() / "wheel"
                                        : built_folder(candidate, context);
    if (!holds_wheel_of(output, candidate)) {
      m_opened->roots.erase(
          key_of(candidate));  // What a build leaves there would mislead the next.
      m_builder->build(directory, candidate, context, output);
      discard(m_cache->download_path(key_of(candidate)));
    }
  }
  candidate.built_with = context.framework_id(candidate);
  return open_built(candidate,
                    list_folder(output.empty() ? built_folder(candidate, context) : output).at(0));
}

CandidatePtr Downloader::built_before(const CandidatePtr& source, const Digest& manifest) {
  for (const Path& folder : list_folder(m_cache->folder("built"))) {
    for (const Path& wheel : folder.filename().string().starts_with(key_of(*source).hex())
                                 ? list_folder(folder)
                                 : std::vector<Path>()) {
      Draft draft = Draft::of(source);
      draft.unpacked = open_built(draft, wheel);
      if (Digest::of(draft.unpacked->manifest_text) == manifest) {
        return draft.finish();
      }
    }
  }
  return source;
}

}  // namespace tfget::inline fetch
