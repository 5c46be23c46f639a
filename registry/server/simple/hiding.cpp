#include "registry/server/simple/hiding.hpp"

#include <algorithm>

#include "registry/choose/family.hpp"
#include "registry/read/api_codes.hpp"
#include "registry/server/simple/offer.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline server {
namespace {

/// Of a great many files, the descriptions of the first few will do.
constexpr std::size_t most_compared = 3;

/// The upstream that is shown to have the team's project: by a common file, or by a release that
/// both describe in the same words. Other bytes under one of its file names make the team's a fork.
std::optional<std::size_t> upstream_with(UpstreamChain& chain, const std::string& project,
                                         const std::vector<UpstreamFile>& listed,
                                         const std::vector<TeamFile>& files) {
  std::optional<std::size_t> found;
  for (const TeamFile& own : files) {
    const auto is_namesake = [&](const UpstreamFile& each) {
      return each.file.sha256 &&
             displaces({.filename = own.filename}, each.file.filename, project, false);
    };
    if (const auto* same = find_by(listed, std::optional(own.sha256),
                                   [](const UpstreamFile& each) { return each.file.sha256; })) {
      found = same->upstream;
    } else if (std::ranges::any_of(listed, is_namesake)) {
      return std::nullopt;
    }
  }
  std::set<Version> compared;
  for (const TeamFile& own : files) {
    const Version release = own.version.without_local();
    const auto same = std::ranges::find_if(listed, [&](const UpstreamFile& each) {
      return each.file.filename.ends_with(".whl") &&
             version_in(each.file.filename, project) == release;
    });
    if (found || same == listed.end() || compared.size() == most_compared ||
        !compared.insert(release).second) {
      continue;
    }
    if (const auto metadata = chain.pages(same->upstream).wheel_metadata(same->file);
        metadata && own.description().is_same_as(Description::of_metadata(*metadata))) {
      found = same->upstream;
    }
  }
  return found;
}

struct Overlap {
  /// The names of its family that an upstream has, and that the policy does not speak of.
  Strings names;
  /// Those of them that are the team's project too, each with its upstream's id.
  std::map<std::string, std::string> matches;
};

/// An Error if an upstream cannot be asked.
Overlap overlap_of(UpstreamChain& chain, const RegistryPolicy& policy, const std::string& project,
                   const std::vector<TeamFile>& files) {
  Overlap overlap;
  for (const std::string& name : family_names(project)) {
    const auto listed = policy.mixed.contains(name) || policy.denies(name)
                            ? std::vector<UpstreamFile>()
                            : chain.files_of(name, UpstreamChain::Asking::briefly);
    if (listed.empty()) {
      continue;
    }
    overlap.names.push_back(name);
    // Nobody takes a framework's name for a private project.
    if (const auto upstream = family_of(project) != nullptr
                                  ? listed.front().upstream
                                  : upstream_with(chain, project, listed, files)) {
      overlap.matches[name] = chain.id_of(*upstream);
    }
  }
  return overlap;
}

}  // namespace

std::string allow_command(const Strings& names) {
  return fmt::format("`tfget registry upstream allow DIR {}`", join(names, " "));
}

TeamFile team_file_at(const Path& path, const Statement& statement) {
  return {
      statement.filename, statement.artifact.sha256, statement.build.version,
      [path, kind = statement.build.kind] { return Description::of_file(File::open(path), kind); }};
}

Strings settle_upstream_use(Service& service, UpstreamChain& chain, const std::string& project,
                            const std::vector<TeamFile>& files, Overrides& overrides) {
  overrides.family = family_names(project);
  RegistryPolicy policy;
  {
    const Service::Lease registry = service.registry();
    policy = registry->catalog().policy();
    // Offering a stranger's files beside builds that people already take is for an administrator.
    if (std::ranges::any_of(overrides.family, [&](const std::string& name) {
          return registry->catalog().holds(name);
        })) {
      const bool is_ignored = overrides.upstream == UpstreamUse::beside && !policy.shares(project);
      overrides.upstream = UpstreamUse::unasked;
      return is_ignored ? Strings{fmt::format(
                              "--beside-upstream was ignored, because the registry already offers "
                              "only its own {}; to offer both, an administrator can run {}",
                              project, allow_command({project}))}
                        : Strings();
    }
  }
  if (overrides.upstream != UpstreamUse::unasked || policy.denies(project)) {
    return {};
  }
  const bool has_upstream = !service.options().upstreams.empty();
  const auto overlap = has_upstream
                           ? unless_error([&] { return overlap_of(chain, policy, project, files); })
                           : std::nullopt;
  if (!overlap) {
    overrides.upstream = UpstreamUse::undecided;
    return has_upstream
               ? Strings{fmt::format("the upstream could not be reached, so any project that it "
                                     "has under the name {} is hidden until the server can check",
                                     project)}
               : Strings();
  }
  if (overlap->names.empty()) {
    return {};
  }
  if (!overlap->matches.empty()) {
    overrides.upstream = UpstreamUse::matched;
    overrides.matches = overlap->matches;
    return {fmt::format(
        "the upstream's {} is still offered beside this build; to offer only the team's, an "
        "administrator runs `tfget registry upstream deny DIR {}`",
        join(overlap->names, ", "), join(overlap->names, " "))};
  }
  throw Error(
      ErrorKind::usage,
      fmt::format("publishing this would hide the upstream's {}, and nothing shows that they are "
                  "the same project",
                  project),
      fmt::format(
          "to offer both, give --beside-upstream or have an administrator run {}; to offer only "
          "yours, give --hide-upstream or have them run `tfget registry upstream deny DIR {}`",
          allow_command({project}), project))
      .with_code(hides_upstream_code);
}

void settle_undecided(Service& service, UpstreamChain& chain,
                      const std::function<bool()>& goes_on) {
  Strings projects = service.registry()->undecided_projects();
  const RegistryPolicy policy = service.registry()->catalog().policy();
  for (const auto& [name, upstream] : policy.beside) {
    if (!includes(service.options().upstreams, upstream, upstream_id)) {
      add_once(projects, name);
    }
  }
  for (const std::string& project : projects) {
    if (!goes_on()) {
      return;
    }
    const auto snapshot = service.snapshot();
    const auto files = mapped(*snapshot->builds_of(project), [&](const CandidatePtr& build) {
      const Statement& statement = build->listed.value().statement();
      return TeamFile{statement.filename, statement.artifact.sha256, statement.build.version,
                      [&snapshot, path = statement.artifact.path(), kind = statement.build.kind] {
                        return Description::of_file(*snapshot->files().open(path), kind);
                      }};
    });
    const Overlap overlap = snapshot->denies(project)
                                ? Overlap()
                                : overlap_of(chain, snapshot->policy(), project, files);
    service.registry()->decide_upstream(project, overlap.matches, current_time());
    if (!overlap.matches.empty()) {
      service.log().note(
          fmt::format("the upstream has the same {} as the team, so both are offered", project));
    } else if (!overlap.names.empty() && snapshot->holds(project)) {
      service.log().warn(
          fmt::format("the team's {} hides the upstream's, since nothing shows that they are the "
                      "same project; {} offers both",
                      project, allow_command({project})));
    }
  }
}

}  // namespace tfget::inline server
