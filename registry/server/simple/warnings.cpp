// What a publish does to the pages that pip reads.

#include <algorithm>

#include "registry/read/api_codes.hpp"
#include "registry/server/simple/offer.hpp"
#include "registry/server/simple/routes.hpp"
#include "registry/server/simple/team_files.hpp"

namespace tfget::inline server {

Strings index_warnings(Service& service, const Build& build) {
  // The snapshot is read only for a wheel that may get libraries from its dependencies.
  const auto builds_of = [&](const std::string& name) {
    return *service.snapshot()->builds_of(name);
  };
  const std::string why = build.kind == ArtifactKind::wheel ? why_unsafe(build, builds_of) : "";
  if (why.empty()) {
    return {};
  }
  return {fmt::format(
      "/simple/ leaves this build out, as pip cannot tell where it runs: {}. pip and uv get it "
      "at the address that `tfget index-url` prints on a machine that it fits",
      why)};
}

void expect_name_free(Service& service, UpstreamChain& chain, const Statement& statement,
                      const Overrides& overrides) {
  const std::string& project = statement.build.name;
  if (overrides.replace || service.options().upstreams.empty() ||
      !statement.build.tag.needs_python() ||
      (overrides.upstream != UpstreamUse::beside && overrides.upstream != UpstreamUse::matched &&
       !service.registry()->catalog().policy().shares(project))) {
    return;
  }
  const auto snapshot = service.snapshot();
  if (snapshot->find(project, statement.artifact.sha256) ||
      (!overrides.origin.is_index && !why_unsafe(statement.build, builds_on(*snapshot)).empty())) {
    return;
  }
  if (service.registry()->catalog().database().is_shared()) {
    // Another server may have listed it.
    unless_error([&] { return chain.files_of(project, UpstreamChain::Asking::briefly); });
  }
  const Offer offer = safe_offer(project, builds_on(*snapshot));
  const Offered added{.filename = statement.filename};
  for (const auto& [file, upstream, is_added_flavour] :
       chain.files_of(project, UpstreamChain::Asking::never)) {
    const auto hides_it = [&, &filename = file.filename](const Offered& own) {
      return displaces(own, filename, project, false);
    };
    if (!file.yanked && file.sha256 != statement.artifact.sha256 && hides_it(added) &&
        std::ranges::none_of(offer.files, hides_it)) {
      throw Error(ErrorKind::usage,
                  fmt::format("/simple/ already lists the upstream's {}, which is a different file",
                              file.filename),
                  "give it a version of its own, such as one that ends in +team; or, to change "
                  "what users install, use `tfget publish --replace`")
          .with_code(build_exists_code);
    }
  }
}

}  // namespace tfget::inline server
