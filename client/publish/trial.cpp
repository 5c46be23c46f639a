#include "client/publish/trial.hpp"

#include <fmt/format.h>

#include "client/flow/library_choice.hpp"
#include "client/prefix/library_installer.hpp"
#include "client/session/prefix_target.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/files.hpp"

namespace tfget {
namespace {

InstallResult try_wheel(Session& session, const Request& request, const std::string& folder) {
  const Target target(session, {.env = folder}, Target::Access::create);
  return Installer(session.planner(), session.acquirer(), session.sources(), session.local_host(),
                   session.reporter())
      .install(*target.lock(), request,
               destinations_for(session, target, true, {}, Purpose::install), {});
}

InstallResult try_library(Session& session, const Request& request, const std::string& folder) {
  const PrefixTarget target(session, folder, {}, Target::Access::create);
  LibraryPlanner planner = library_planner(session, {}, request, {}, "", &target.prefix());
  return LibraryInstaller(planner, session.sources(), session.local_host(), session.reporter())
      .install(*target.lock(), target.prefix(), {}, Overwrite::nothing);
}

}  // namespace

std::vector<SmokeResult> test_build(Session& session, const Artifact& artifact,
                                    const SignedStatement& signed_statement) {
  const Build& build = signed_statement.statement().build;
  if (build.kind != ArtifactKind::wheel && build.kind != ArtifactKind::library) {
    fail(ErrorKind::usage, "--test is for wheels and libraries, and {} is neither", build.title());
  }
  const CandidatePtr candidate = session.acquirer().direct(
      Url::from_path(artifact.file()), signed_statement.statement().artifact.sha256);
  candidate->build = build;
  candidate->listed = {{"you"}, signed_statement};
  Request request{.requirements = {Requirement::parse(build.name + "==" + build.version.str())},
                  .direct = {{family_key(build.name), candidate}}};
  request.policy.device = build.uses_cuda() ? Device::gpu : Device::cpu;
  request.policy.runtimes = true;

  const TempDir folder;
  const auto install = build.kind == ArtifactKind::wheel ? try_wheel : try_library;
  try {
    return install(session, request, (folder.path() / "trial").string()).smoke;
  } catch (const Error& error) {
    throw error.within("nothing was published");
  }
}

}  // namespace tfget
