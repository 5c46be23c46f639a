// What can be learned of a candidate for less than it costs to unpack or to build it.

#include <algorithm>

#include "client/fetch/downloader.hpp"
#include "client/fetch/source_tree.hpp"
#include "registry/read/python_index.hpp"
#include "schema/model/metadata.hpp"

namespace tfget::inline fetch {
namespace {

CandidatePtr with_metadata(Candidate candidate, Metadata metadata) {
  candidate.build.requires_dist = std::move(metadata.requires_dist);
  candidate.build.licence = std::move(metadata.licence);
  if (!metadata.requires_python.empty()) {
    candidate.build.requires_python = std::move(metadata.requires_python);
  }
  candidate.dependencies_known = true;
  return shared(std::move(candidate));
}

}  // namespace

CandidatePtr Downloader::recalled(const CandidatePtr& candidate) const {
  auto reading = candidate->origin == Origin::index && !candidate->is_sdist &&
                         candidate->file.sha256 && candidate->knowledge != Knowledge::read
                     ? m_cache->reading(*candidate->file.sha256)
                     : std::nullopt;
  if (!reading || reading->name != candidate->build.name ||
      (reading->version != candidate->build.version &&
       reading->version != candidate->build.version.without_local())) {
    return candidate;
  }
  Draft draft = Draft::of(candidate);
  draft.learn(std::move(*reading));
  return draft.finish();
}

CandidatePtr Downloader::peeked(const CandidatePtr& candidate) {
  if (candidate->dependencies_known || candidate->is_sdist ||
      candidate->build.kind != ArtifactKind::wheel) {
    return candidate;
  }
  // Only as much is taken from the cache as the index would tell.
  if (const CandidatePtr read = recalled(candidate); read != candidate) {
    return with_metadata(revision_of(candidate), {.requires_python = read->build.requires_python,
                                                  .requires_dist = read->build.requires_dist,
                                                  .licence = read->build.licence});
  }
  const auto text = metadata_of(*m_fetcher, candidate->file);
  try {
    return with_metadata(revision_of(candidate), Metadata::parse(text.value_or("")));
  } catch (const Error&) {
    return candidate;  // There was none to be had; the wheel itself will say.
  }
}

CandidatePtr Downloader::with_dependencies(const CandidatePtr& candidate,
                                           const BuildContext& context,
                                           const HashesByFamily& hashes) {
  if (CandidatePtr known = peeked(candidate); known->dependencies_known) {
    return known;
  }
  Draft draft = Draft::of(candidate, hashes);
  if (draft.is_sdist && !is_built(draft, context)) {
    read_source_tree(open_source(draft), draft);
  }
  if (!draft.dependencies_known) {
    complete(draft, context);
  }
  return draft.finish();
}

}  // namespace tfget::inline fetch
