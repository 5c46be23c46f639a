#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "client/fetch/downloader.hpp"
#include "client/mirror/own_tree.hpp"
#include "client/mirror/update.hpp"

namespace tfget::inline mirror {

struct SyncOptions {
  UpdateOptions update;
  /// The administrator's keys and catalogue; empty in the dry run of a mirror that is not made yet.
  Path state;
  Path key_file;
  std::optional<int> lifetime_days;
  /// Whether a build that a source mirror lacks is a refusal in the result, and stops nothing.
  bool goes_on = false;
};

/// Brings a mirror up to date with the sources.
class MirrorSync {
 public:
  /// From here on the acquirer keeps what it downloads, so that choosing fetches nothing in vain.
  MirrorSync(const MirrorFolder& mirror, Path waiting, Sources& sources, Downloader& downloader,
             Fetcher& fetcher, Reporter& reporter);

  /// Copies the chosen builds, or with no choice all that the registries have.
  UpdateResult run(const std::optional<std::vector<CandidatePtr>>& chosen,
                   const SyncOptions& options);

 private:
  std::vector<TreeUpdate> from_registries(const std::optional<std::vector<CandidatePtr>>& chosen,
                                          std::vector<Error>& refusals);
  /// Signs the files that no registry did, and updates the mirror with them too.
  UpdateResult update_with_files(std::vector<TreeUpdate> trees,
                                 const std::vector<CandidatePtr>& files,
                                 const SyncOptions& options);

  /// Has the administrator's tree list `builds`, and updates the mirror with it as the last tree.
  UpdateResult update_with_own(std::vector<TreeUpdate> trees, const std::vector<OwnBuild>& builds,
                               const PrunedFiles& earlier, const SyncOptions& options);

  const MirrorFolder* m_mirror;
  Path m_waiting;
  Sources* m_sources;
  Downloader* m_downloader;
  Fetcher* m_fetcher;
  Reporter* m_reporter;
};

}  // namespace tfget::inline mirror
