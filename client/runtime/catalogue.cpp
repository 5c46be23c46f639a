#include "client/runtime/catalogue.hpp"

#include <algorithm>

#include "embedded/runtime_sources_json.hpp"
#include "schema/base/json.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"

namespace tfget::inline runtime {
namespace {

constexpr std::uint32_t first_unsuffixed_major = 13;

JsonView table() {
  static const Json json = Json::parse(embedded::runtime_sources_json, "runtime_sources.json");
  return json.view();
}

std::optional<JsonView> entry_of(const LibraryName& name) {
  for (const JsonView& entry : table()["libraries"].items()) {
    for (const std::string& stem : entry["stems"].strings()) {
      if (stem.ends_with('*') ? name.stem.starts_with(cut(stem, "*").first) : name.stem == stem) {
        return entry;
      }
    }
  }
  return std::nullopt;
}

/// The table's range where the library's name implies one, or else the build's own.
std::string range_of(const JsonView& entry, const std::string& library, const Build& build,
                     const std::vector<Host>& hosts) {
  return entry["versions"][LibraryName::parse(library).suffix].str_or(
      versions_for(build, library, hosts).str());
}

/// From CUDA 11 any later minor will do, and not every minor was packaged.
std::string cuda_range(const NumericVersion& cuda) {
  const bool one_minor = cuda.size() > 1 && !is_same_cuda_series(cuda, {cuda[0], cuda[1] + 1});
  return VersionRange{cuda.major_minor(), one_minor ? NumericVersion(cuda[0], cuda[1] + 1)
                                                    : NumericVersion(cuda[0] + 1, 0)}
      .str();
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
  const JsonView download = table()["downloads"][download_key(name.group)];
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

}  // namespace

std::optional<Requirement> wheel_for(const std::string& library, const Build& build,
                                     const std::vector<Host>& hosts) {
  const LibraryName name = LibraryName::parse(library);
  const auto entry = entry_of(name);
  if (!entry || (*entry)["wheel"].is_null()) {
    return std::nullopt;
  }
  std::string project = (*entry)["wheel"].str();
  Strings ranges{range_of(*entry, library, build, hosts)};
  if (contains(project, "{}")) {
    // Only the names that NVIDIA is known to hold: anyone may register another.
    const std::uint32_t major = cuda_of(build).value_or(NumericVersion())[0];
    if (!includes(table()["wheel_majors"].items(), major, &JsonView::size)) {
      return std::nullopt;
    }
    project = replace_all(project, "{}", std::to_string(major));
    if (major >= first_unsuffixed_major && !(*entry)["from_13"].is_null()) {
      project = (*entry)["from_13"].str();
      const bool is_numbered = name.suffix.size() == 2 && parse_uint(name.suffix);
      ranges.push_back(fmt::format("=={}.*", is_numbered ? name.suffix : std::to_string(major)));
    }
  }
  std::erase(ranges, "");
  return Requirement::parse(project + join(ranges, ","));
}

CondaQuery conda_query_for(const std::string& library, const Build& build,
                           const std::vector<Host>& hosts) {
  const LibraryName name = LibraryName::parse(library);
  const auto entry = entry_of(name);
  const auto cuda = name.is_gpu() ? cuda_of(build) : std::nullopt;
  if (!entry || (*entry)["conda"].is_null() || (name.is_gpu() && !cuda)) {
    return {};
  }
  const JsonView toolkit = table()["conda_toolkit"];
  const bool is_whole = cuda && *cuda < toolkit["before"].as<NumericVersion>();
  CondaQuery query;
  if (cuda) {
    query.specs.push_back(toolkit[is_whole ? "name" : "marker"].str() + cuda_range(*cuda));
  }
  if (is_whole && !(*entry)["apart"].boolean()) {
    query.holders = {toolkit["name"].str()};
  } else {
    query.holders = (*entry)["conda"].strings();
    query.specs.push_back(query.holders.front() + range_of(*entry, library, build, hosts));
  }
  return query;
}

bool is_conda_runtime(const std::string& package) {
  return package == table()["conda_toolkit"]["name"].str() ||
         std::ranges::any_of(table()["libraries"].items(), [&](const JsonView& entry) {
           return includes(entry["conda"].strings(), package);
         });
}

bool is_conda_cuda(const std::string& package) {
  const JsonView toolkit = table()["conda_toolkit"];
  return package == toolkit["name"].str() || package == toolkit["marker"].str();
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
