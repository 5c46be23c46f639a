#include "client/prefix/library_sources.hpp"

#include <algorithm>

#include "client/prefix/assemble.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline prefix {
namespace {

using DownloadRows = std::vector<const MakersDownload*>;

/// Those of the project's family for the hosts, pinned or not, the oldest first.
DownloadRows makers_rows(const std::string& project, Sources& sources,
                         const std::vector<Host>& hosts) {
  DownloadRows rows = addresses_in(sources.downloads().table());
  std::erase_if(rows, [&](const MakersDownload* row) {
    return row->build.kind != ArtifactKind::library ||
           family_key(row->build.name) != family_key(project) || !row->is_for(hosts);
  });
  std::ranges::stable_sort(rows, {}, [](const MakersDownload* row) { return row->build.version; });
  return rows;
}

bool is_cuda_download(const MakersDownload* row) {
  return row->candidate().build.uses_cuda();
}

/// The newest that meets the requirement, or else the newest of all; of those, one that suits the
/// hosts' GPUs or their lack of any.
const MakersDownload& nearest_download(const DownloadRows& rows, const Requirement& requirement,
                                       const Host& host) {
  const Family* family = family_of(requirement.name);
  const bool wants_gpu = family != nullptr && requirement.name != family->cpu &&
                         (requirement.name == family->gpu || !host.gpus.empty());
  return **std::ranges::max_element(rows, {}, [&](const MakersDownload* row) {
    return std::tuple(requirement.specifiers.contains(row->build.version),
                      is_cuda_download(row) == wants_gpu, row->build.version);
  });
}

std::string unpinned_advice(const MakersDownload& row) {
  return fmt::format(
      "its maker has {}{}, whose digest tfget does not know; to take it unchecked, give its URL in "
      "place of the name: {}",
      row.build.title(), is_cuda_download(&row) ? " for CUDA" : "", row.url.shown());
}

}  // namespace

std::vector<CandidatePtr> library_listing(const std::string& name, Sources& sources,
                                          const std::vector<Host>& hosts) {
  return sources.holder_of(name) != nullptr ? sources.candidates(name)
                                            : sources.makers_files(name, hosts);
}

std::vector<CandidatePtr> library_builds(const std::string& project, Sources& sources,
                                         const std::vector<Host>& hosts) {
  std::vector<CandidatePtr> all;
  for (const std::string& name : family_names(project)) {
    extend(all, library_listing(name, sources, hosts));
  }
  return all;
}

bool is_library_name(const std::string& project, Sources& sources) {
  if (sources.holder_of(project) == nullptr) {
    return !makers_rows(project, sources, {}).empty();
  }
  const auto builds = library_builds(project, sources, {});
  return !builds.empty() && std::ranges::all_of(builds, [](const CandidatePtr& candidate) {
    return candidate->build.kind == ArtifactKind::library;
  });
}

std::string not_a_library_hint(const std::string& name) {
  return family_of("lib" + name) != nullptr
             ? fmt::format("its C library is lib{}", name)
             : "publish its archive to a registry, or name the file or its URL; Python packages go "
               "in --env DIR or --target DIR";
}

Error no_source_has(const Requirement& requirement, Sources& sources,
                    const std::vector<Host>& hosts) {
  const std::string& name = requirement.name;
  const DownloadRows rows = makers_rows(name, sources, hosts);
  if (const auto ban = sources.downloads_ban();
      ban && !rows.empty() && sources.holder_of(name) == nullptr) {
    return {ErrorKind::no_fit,
            fmt::format("no registry has {}, and {} keeps tfget from its maker's downloads", name,
                        ban->setting),
            fmt::format("{}; or download {} yourself, and name the file", ban->remedy,
                        nearest_download(rows, requirement, hosts.front()).url.shown())};
  }
  const bool is_for_others = rows.empty() && !makers_rows(name, sources, {}).empty();
  return {ErrorKind::no_fit,
          fmt::format("no registry has {}, and {}", name,
                      is_for_others ? "tfget knows of no download from its maker for this platform"
                                    : "a Python index holds no C libraries"),
          not_a_library_hint(name), other_downloads(requirement, sources, hosts)};
}

Strings other_downloads(const Requirement& requirement, Sources& sources,
                        const std::vector<Host>& hosts) {
  const DownloadRows rows = makers_rows(requirement.name, sources, hosts);
  if (rows.empty() || sources.holder_of(requirement.name) != nullptr) {
    return {};
  }
  const MakersDownload& nearest = nearest_download(rows, requirement, hosts.front());
  if (!nearest.sha256) {
    return {unpinned_advice(nearest)};
  }
  return {
      fmt::format("tfget knows the digests of only some of its maker's archives; for another, give "
                  "a URL like this one in place of the name: {}",
                  nearest.url.shown())};
}

Strings download_warnings(const Plan& plan, const Request& request, Sources& sources) {
  const Build& chosen = library_step(plan).candidate->build;
  const std::vector<Host>& hosts = plan.env.hosts;
  Strings warnings;
  if (request.policy.exclude_newer && !library_step(plan).candidate->file.uploaded) {
    warnings.push_back(fmt::format(
        "no date is known for {}, so --exclude-newer could not be applied to it", chosen.title()));
  }
  if (!chosen.uses_cuda() && !hosts.front().gpus.empty() &&
      request.policy.device == Device::automatic &&
      request.requirements.front().name == chosen.name) {
    const auto others = filtered(makers_rows(chosen.name, sources, hosts), is_cuda_download);
    warnings.push_back(fmt::format("{} will not use this host's GPU", chosen.title()));
    if (!others.empty()) {
      warnings.back() +=
          "; " + (others.back()->sha256 ? others.back()->build.title() + " is built for CUDA"
                                        : unpinned_advice(*others.back()));
    }
  }
  return warnings;
}

}  // namespace tfget::inline prefix
