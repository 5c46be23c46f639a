#include "client/builder/build_environment.hpp"

#include <algorithm>

#include "client/env/external.hpp"
#include "client/env/venv.hpp"
#include "client/host/detect.hpp"
#include "client/install/environment_writer.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline builder {

BuildEnvironment::BuildEnvironment(const Python& python, const Python* sees, BuildSupplies supplies,
                                   Request base, Reporter& reporter)
    : m_supplies(std::move(supplies)),
      m_request(std::move(base)),
      m_reporter(&reporter),
      m_folder(m_supplies.downloader->cache().beside_files()),
      m_python(create_venv(real_path(m_folder.path()) / "env", python)),
      m_sites{m_python.paths.at("purelib")},
      m_programs{m_python.paths.at("scripts")},
      m_planner(*m_supplies.sources, *m_supplies.downloader) {
  if (sees == nullptr) {
    return;
  }
  const Environment target(*sees);
  std::string hooks;
  for (const Path& site : target.layout().package_folders()) {
    m_sites.push_back(site);
    hooks += fmt::format("import site; site.addsitedir({})\n", Json(site.string()).dump());
  }
  extend(m_sites, external_directories(target));
  const Strings directories = mapped(m_sites, [](const Path& site) { return site.string(); });
  write_file(m_sites.front() / "tfget-target.pth", join(directories, "\n") + "\n" + hooks,
             FileMode::plain, Durability::casual);
  m_programs.push_back(sees->paths.at("scripts"));
}

void BuildEnvironment::add(const Strings& requirements) {
  Request request = m_request;
  for (const std::string& text : requirements) {
    Requirement need = Requirement::parse_published(text);
    const std::string key = family_key(need.name);
    if (!need.url.empty() && need.applies(m_python.markers)) {
      const auto checkout = ProjectSource::of_checkout(need.url);
      const CandidatePtr named =
          checkout ? shared(candidate_from(*checkout, need.name, std::nullopt))
                   : m_supplies.downloader->direct(Url::parse(need.url), std::nullopt);
      request.direct[key] =
          named->source ? m_supplies.downloader->described(named, {&m_python}) : named;
    }
    need.url.clear();
    // Like a dependency, it is met by whatever is there and is not tested.
    request.roles[key] = {"the build", Device::cpu};
    request.requirements.push_back(std::move(need));
  }
  if (request.requirements.size() == m_request.requirements.size()) {
    return;
  }
  const TargetEnv env = Environment(m_python).env({local_host_for(m_supplies.host, m_python)});
  const EnvironmentLock lock(m_python.prefix, *m_reporter);
  const InstallOptions options{
      .smoke = false,
      .link_mode = request.direct.empty() ? LinkMode::clone : LinkMode::hardlink,
      .compile = Compile::none};
  EnvironmentWriter writer(m_python.prefix, 0, m_supplies.host, options, *m_supplies.downloader,
                           *m_reporter);
  const InstallResult result = Installer(writer, lock, options, *m_supplies.sources, *m_reporter)
                                   .install(request, [&](const Request& wanted) {
                                     return Plans{m_planner.plan(wanted, {env}, PlanDepth::full)};
                                   });
  extend(m_packages,
         mapped(filtered(result.plan.steps, std::not_fn(&Step::is_kept)), &Step::candidate));
  m_request = std::move(request);
}

void BuildEnvironment::add_if_listed(const Strings& requirements) {
  add(filtered(requirements, [&](const std::string& text) {
    const auto files = m_supplies.sources->candidates(Requirement::parse_published(text).name);
    return includes(files, false, &Candidate::is_sdist);
  }));
}

void BuildEnvironment::restore_linked() const {
  for (const CandidatePtr& package :
       m_request.direct.empty() ? std::vector<CandidatePtr>() : m_packages) {
    const Unpacked& files = *package->unpacked;
    if (!files.is_disposable) {
      continue;
    }
    const Path record = m_sites.front() / dist_info_of(files.manifest) / "RECORD";
    const std::int64_t installed = stamp_of(record).value_or(FileStamp()).mtime_ns;
    const auto was_changed = [&](const ManifestFile& file) {
      const auto stamp = stamp_of(files.folder / file.path);
      return !stamp || stamp->mtime_ns > installed;
    };
    if (std::ranges::any_of(files.manifest.files, was_changed)) {
      m_supplies.downloader->cache().refill(files);
    }
  }
}

}  // namespace tfget::inline builder
