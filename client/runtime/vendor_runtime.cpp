#include "client/runtime/vendor_runtime.hpp"

#include "client/runtime/catalogue.hpp"
#include "embedded/vendor_downloads_json.hpp"
#include "schema/base/json.hpp"
#include "schema/base/ranges.hpp"
#include "schema/compat/framework.hpp"
#include "schema/compat/runtime.hpp"
#include "schema/compat/trial.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline runtime {
namespace {

JsonView downloads_table() {
  static const Json json = Json::parse(embedded::vendor_downloads_json, "vendor_downloads.json");
  return json.view();
}

std::string_view download_key(LibraryGroup group) {
  switch (group) {
    case LibraryGroup::cuda:
      return "cuda";
    case LibraryGroup::cudnn:
      return "cudnn";
    case LibraryGroup::nccl:
      return "nccl";
    case LibraryGroup::tensorrt:
      return "tensorrt";
    default:
      return "mkl";
  }
}

std::string download_for(const std::string& library, const Build& build,
                         const std::vector<Host>& hosts) {
  const LibraryName name = LibraryName::parse(library);
  const JsonView download = downloads_table()["downloads"][download_key(name.group)];
  const auto cuda = name.is_gpu() ? cuda_of(build) : std::nullopt;
  const VersionRange range =
      name.group == LibraryGroup::cuda ? VersionRange() : versions_for(build, library, hosts);
  Strings parts{download["product"].str(), range.str()};
  if (cuda) {
    parts.push_back((name.group == LibraryGroup::cuda ? "" : "for CUDA ") + cuda->str());
  }
  const auto example_version = download["version"].as_optional<NumericVersion>();
  if (const std::string file = cuda ? download["files"][cuda->major_minor().str()].str_or() : "";
      !file.empty() && hosts.front().os == "linux" && hosts.front().arch == "x86_64" &&
      (!example_version || range.holds(*example_version))) {
    parts.push_back("(" + file + ")");
  }
  if (!download["page"].is_null()) {
    parts.push_back("from " + download["page"].str());
  }
  std::erase(parts, "");
  return join(parts, " ");
}

bool download_suits(const Build& runtime, const std::string& library, const Build& build,
                    const std::vector<Host>& hosts) {
  // One name of cuDNN is for several CUDAs, so the build must tell its own.
  const auto cuda = cuda_of(build);
  const bool is_told = cuda && (cuda->size() > 1 || (*cuda)[0] >= first_stable_cuda);
  return includes(runtime.provides, lower(library), lower) && (is_told || !runtime.cuda) &&
         why_unsuited({library, NumericVersion::leading(runtime.version.str()), runtime.cuda},
                      build, hosts)
             .empty();
}

/// The newest that suits. But TensorFlow before 1.8 takes no cuDNN minor except its own, and does
/// not tell it; its official builds were made with the first.
const MakersDownload* best_download(const DownloadTable& table, const std::string& library,
                                    const Build& build, const std::vector<Host>& hosts) {
  const bool wants_oldest = LibraryName::parse(library).group == LibraryGroup::cudnn &&
                            (!build.cudnn || build.cudnn->size() <= 1) &&
                            has_trait(build, hosts.front().os, Trait::same_cudnn_minor);
  const MakersDownload* best = nullptr;
  for (const MakersDownload& row : table) {
    if (row.sha256 && row.is_for(hosts) && download_suits(row.build, library, build, hosts) &&
        (best == nullptr || (wants_oldest ? row.build.version <= best->build.version
                                          : row.build.version >= best->build.version))) {
      best = &row;
    }
  }
  return best;
}

std::vector<const MakersDownload*> best_downloads(const DownloadTable& table,
                                                  const Strings& libraries, const Build& build,
                                                  const std::vector<Host>& hosts) {
  std::vector<const MakersDownload*> rows;
  for (const std::string& library : libraries) {
    if (const MakersDownload* row = best_download(table, library, build, hosts)) {
      add_once(rows, row);
    }
  }
  return rows;
}

}  // namespace

std::vector<CandidatePtr> vendor_runtimes(Sources& sources, const Strings& libraries,
                                          const Build& build, const std::vector<Host>& hosts) {
  Downloads& downloads = sources.downloads();
  std::vector<CandidatePtr> runtimes;
  for (const MakersDownload* row : best_downloads(downloads.table(), libraries, build, hosts)) {
    const CandidatePtr runtime = downloads.candidate_of(*row);
    if (includes(sources.makers_files(row->build.name, hosts), runtime)) {
      runtimes.push_back(downloads.measured(runtime));
    }
  }
  return runtimes;
}

std::string vendor_advice(Sources& sources, const Strings& libraries, const Build& build,
                          const std::vector<Host>& hosts) {
  const auto rows = best_downloads(sources.downloads().table(), libraries, build, hosts);
  Strings parts;
  for (const MakersDownload* row : rows) {
    if (const RegistryReader* holder = sources.holder_of(row->build.name)) {
      parts.push_back(fmt::format("; the registry {} has {}, so it was not taken from {}",
                                  holder->address().name, row->build.name, row->url.shown()));
    }
  }
  if (const auto ban = sources.downloads_ban(); ban && parts.size() < rows.size()) {
    const auto titles = mapped(rows, [](const MakersDownload* row) { return row->build.title(); });
    parts.push_back(fmt::format("; or {}: it is {} that keeps tfget from fetching {} itself",
                                ban->remedy, ban->setting, join(titles, " and ")));
  }
  for (const std::string& library : libraries) {
    if (const auto wheel = wheel_for(library, build, hosts);
        wheel && !vendor_index_for(library).empty()) {
      parts.push_back(fmt::format("; or add NVIDIA's index, {}, for {}", vendor_index_for(library),
                                  wheel->name));
      break;
    }
  }
  return join(parts, "");
}

Strings downloads_for(const Strings& libraries, const Build& build,
                      const std::vector<Host>& hosts) {
  std::map<LibraryGroup, std::string> by_maker;
  for (const std::string& library : libraries) {
    by_maker.emplace(LibraryName::parse(library).group, download_for(library, build, hosts));
  }
  Strings downloads;
  for (auto& [group, text] : by_maker) {
    downloads.push_back(std::move(text));
  }
  return downloads;
}

}  // namespace tfget::inline runtime
