#pragma once

#include "client/builder/backend.hpp"

namespace tfget::inline builder {

/// Builds wheels from source, one at a time, each in an environment of its own.
class WheelBuilder final : public SdistBuilder {
 public:
  /// Gives the sources as a build with this Python is to see them.
  using SuppliesFor = std::function<BuildSupplies(const Python&)>;

  WheelBuilder(FileLimits limits, SuppliesFor supplies, Reporter& reporter)
      : m_limits(std::move(limits)), m_supplies(std::move(supplies)), m_reporter(&reporter) {}

  std::string variant_of(const Candidate& source, const BuildContext& context) const override;
  Metadata metadata_of(const Path& directory, const Candidate& source,
                       const BuildContext& context) override;
  void build(const Path& directory, const Candidate& source, const BuildContext& context,
             const Path& output) override;

  /// What the builds of directories have needed, which a mirror must hold for them to be repeated.
  const std::vector<CandidatePtr>& tools_for_readers() const { return m_tools; }

 private:
  /// Calls `work` with a backend that has all that it needs for `kind`, "wheel" or "editable".
  void with_backend(const Path& directory, const Candidate& source, const BuildContext& context,
                    const std::string& kind,
                    const std::function<void(BuildBackend&, const Path&)>& work);
  Request request_for(const Candidate& source, const BuildContext& context) const;
  void add_requirements(Strings requirements, const Candidate& source, const BuildContext& context,
                        BuildEnvironment& environment) const;
  void set_up_compiler(const BuildContext& context, BuildEnvironment& environment,
                       BuildBackend& backend) const;

  FileLimits m_limits;
  SuppliesFor m_supplies;
  Reporter* m_reporter;
  /// The sdists whose builds are waiting for this one.
  Exclusions m_begun;
  std::vector<CandidatePtr> m_tools;
};

}  // namespace tfget::inline builder
