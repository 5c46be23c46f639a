#include <algorithm>

#include "registry/choose/family.hpp"
#include "registry/read/api_codes.hpp"
#include "registry/server/simple/routes.hpp"
#include "registry/server/simple/team_files.hpp"
#include "registry/server/simple/upstream.hpp"

namespace tfget::inline server {
namespace {

UpstreamPages pages_of(Service& service) {
  const Url upstream = service.options().upstream.value().as_folder();
  return {upstream, upstream_folder(service.state_folder(), upstream), service.options().network,
          service.log()};
}

/// What the server of a folder was last given; nothing if it has no upstream.
std::optional<ServiceOptions> as_last_served(Registry& registry, const NetworkSettings& network) {
  const auto upstream = last_upstream(registry.state_folder());
  if (!upstream || !registry.catalog().policy().upstream) {
    return std::nullopt;
  }
  return ServiceOptions{.folder = registry.folder(),
                        .state = registry.state_folder(),
                        .upstream = upstream,
                        .network = network};
}

/// For a project that has just got its first build.
Strings hiding_warnings(Service& service, const std::string& project) {
  const auto snapshot = service.snapshot();
  const Strings family = family_names(project);
  if (std::ranges::any_of(family, [&](const std::string& name) {
        return name != project && snapshot->holds(name);
      })) {
    return {};
  }
  UpstreamPages pages = pages_of(service);
  Strings hidden;
  bool answers = true;
  for (const auto& name : family) {
    if (!answers || snapshot->policy().mixed.contains(name) || snapshot->denies(name)) {
      continue;
    }
    const std::optional<bool> known = pages.has(name);
    answers = known.has_value();
    if (known.value_or(true)) {
      hidden.push_back(name);
    }
  }
  if (hidden.empty()) {
    return {};
  }
  return {fmt::format(
      "this publish hides the upstream index's {}{}: readers now get only what is published here. "
      "To offer both, an administrator runs `tfget registry upstream allow DIR {}`",
      join(hidden, ", "), answers ? "" : ", if it has any (it could not be asked)",
      join(hidden, " "))};
}

}  // namespace

Strings index_warnings(Service& service, const Build& build, bool may_hide) {
  Strings warnings = may_hide ? hiding_warnings(service, build.name) : Strings();
  const auto builds_of = [&](const std::string& name) {
    return *service.snapshot()->builds_of(name);
  };
  if (const std::string why = build.tag.needs_python() ? why_unsafe(build, builds_of) : "";
      !why.empty()) {
    warnings.push_back(fmt::format(
        "/simple/ leaves this build out, as pip cannot tell where it runs: {}. pip and uv get it "
        "at the address that `tfget index-url` prints on a machine that it fits",
        why));
  }
  return warnings;
}

Strings first_publish_warnings(Registry& registry, const std::string& project,
                               const NetworkSettings& network) {
  const auto options = as_last_served(registry, network);
  if (!options) {
    return {};
  }
  Reporter silent;
  Service service(*options, silent);
  return hiding_warnings(service, project);
}

void expect_name_free(Service& service, const Statement& statement) {
  const std::string& project = statement.build.name;
  const auto name = WheelName::try_parse(statement.filename);
  if (!name || !service.options().upstream ||
      !service.snapshot()->policy().mixed.contains(project)) {
    return;
  }
  const auto snapshot = service.snapshot();
  if (snapshot->find(project, statement.artifact.sha256) ||
      !why_unsafe(statement.build, builds_on(*snapshot)).empty()) {
    return;
  }
  UpstreamPages pages = pages_of(service);
  if (service.registry()->catalog().database().is_shared()) {
    pages.has(project);  // Another server may have listed it.
  }
  const Offer offer = safe_offer(project, builds_on(*snapshot));
  const UpstreamPages::Files files = pages.last_listed(project);
  for (const IndexFile& file : *files) {
    const auto hides_it = [&](const Offered& own) { return displaces(own, file.filename, false); };
    if (!file.yanked && file.sha256 != statement.artifact.sha256 && hides_it({.name = *name}) &&
        std::ranges::none_of(offer.files, hides_it)) {
      throw Error(
          ErrorKind::usage,
          fmt::format("/simple/ already lists the upstream's {}, with other bytes", file.filename),
          "give it a version of its own, such as one that ends in +team; or, to change "
          "what readers get, use `tfget publish --replace`")
          .with_code(build_exists_code);
    }
  }
}

void expect_name_free(Registry& registry, const Statement& statement,
                      const NetworkSettings& network) {
  if (const auto options = as_last_served(registry, network);
      options && registry.catalog().policy().mixed.contains(statement.build.name)) {
    Reporter silent;
    Service service(*options, silent);
    expect_name_free(service, statement);
  }
}

}  // namespace tfget::inline server
