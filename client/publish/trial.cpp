#include "client/publish/trial.hpp"

#include <fmt/format.h>

#include "client/flow/planning.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/files.hpp"

namespace tfget::inline publish {

std::vector<SmokeResult> test_build(const Config& config, const Artifact& artifact,
                                    const SignedStatement& signed_statement) {
  const Build& build = signed_statement.statement().build;
  if (build.kind != ArtifactKind::wheel && build.kind != ArtifactKind::library) {
    fail(ErrorKind::usage, "--test is for wheels and libraries, and {} is neither", build.title());
  }
  const TempDir folder;
  const std::string root = (folder.path() / "trial").string();
  try {
    const Target target(config,
                        build.kind == ArtifactKind::wheel ? TargetOptions{.env = root}
                                                          : TargetOptions{.prefix = root},
                        Target::Access::create);
    Session session(target.config());
    Candidate candidate = *session.downloader().direct(
        Url::from_path(artifact.file()), signed_statement.statement().artifact.sha256);
    candidate.build = build;
    candidate.listed = {{"you"}, signed_statement};
    const UserRequirements none;
    Planning planning(session, none, possible_envs_for(target, true, {}, Purpose::install));
    planning.request.requirements = {Requirement::parse(build.name + "==" + build.version.str())};
    planning.request.direct = {{family_key(build.name), shared(std::move(candidate))}};
    planning.request.policy.device = build.uses_cuda() ? Device::gpu : Device::cpu;
    return planning.install(target, {}).smoke;
  } catch (const Error& error) {
    throw error.within("nothing was published");
  }
}

}  // namespace tfget::inline publish
