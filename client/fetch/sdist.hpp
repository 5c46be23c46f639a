#pragma once

#include "client/plan/plan.hpp"
#include "schema/model/metadata.hpp"

namespace tfget::inline fetch {

/// What source is built for.
struct BuildContext {
  const Python* python = nullptr;
  /// Where the wheel is going, and what else has been chosen for there.
  const TargetEnv* env = nullptr;
  std::vector<CandidatePtr> chosen;

  /// The build of the framework that `source` would be built with; null if there is none.
  CandidatePtr framework_for(const Candidate& source) const;
  /// What tells that build from any other; empty if there is none.
  std::string framework_id(const Candidate& source) const;
};

/// Runs a project's build backend, on its source in `directory`.
class SdistBuilder {
 public:
  virtual ~SdistBuilder() = default;

  /// All that decides its wheel, beside the source and the Python; empty if nothing does.
  virtual std::string variant_of(const Candidate& source, const BuildContext& context) const = 0;
  virtual Metadata metadata_of(const Path& directory, const Candidate& source,
                               const BuildContext& context) = 0;
  /// Leaves one wheel in `output`, a directory that must not exist.
  virtual void build(const Path& directory, const Candidate& source, const BuildContext& context,
                     const Path& output) = 0;
};

}  // namespace tfget::inline fetch
