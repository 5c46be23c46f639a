#include "client/runtime/off_path.hpp"

#include <algorithm>

#include "schema/model/library.hpp"

namespace tfget::inline runtime {
namespace {

/// A pasted listing may give only the folder.
std::string folder_of(const OffPathLibrary& copy) {
  const auto last = copy.path.find_last_of("/\\");
  return LibraryName::parse(copy.path.substr(last + 1)).group == LibraryGroup::other
             ? copy.path
             : copy.path.substr(0, last);
}

std::string path_of(const OffPathLibrary& copy, const Host& host) {
  return folder_of(copy) + (host.os == "windows" ? "\\" : "/") + copy.name;
}

/// That of the toolkit in its folder or, failing that, of the host's only toolkit.
std::optional<NumericVersion> cuda_behind(const OffPathLibrary& copy, const Host& host) {
  std::set<NumericVersion> beside;
  std::set<NumericVersion> anywhere;
  for (const OffPathLibrary& other : host.off_path) {
    if (const auto cuda = cuda_of_library(other.name)) {
      (folder_of(other) == folder_of(copy) ? beside : anywhere).insert(*cuda);
    }
  }
  for (const auto& [name, version] : host.libraries) {
    if (const auto cuda = cuda_of_library(name)) {
      anywhere.insert(*cuda);
    }
  }
  const std::set<NumericVersion>& nearest = beside.empty() ? anywhere : beside;
  return nearest.size() == 1 ? std::optional(*nearest.begin()) : std::nullopt;
}

/// Until CUDA 10.0, each of the toolkit's libraries had the release in its name.
bool names_its_cuda(const std::string& library) {
  const LibraryName name = LibraryName::parse(library);
  return !name.is_gpu() || name.stem == "cudart" ||
         (name.group == LibraryGroup::cuda && contains(name.suffix, "."));
}

}  // namespace

std::optional<OffPathCopy> off_path_copy(const std::string& library, const Build& build,
                                         const std::vector<Host>& hosts) {
  const Host& first = hosts.front();
  std::optional<OffPathCopy> best;
  for (const OffPathLibrary& copy : first.off_path) {
    if (lower(copy.name) != lower(library)) {
      continue;
    }
    const std::string path = path_of(copy, first);
    const auto has_it = [&](const Host& host) {
      return std::ranges::any_of(
          host.off_path, [&](const OffPathLibrary& own) { return path_of(own, host) == path; });
    };
    const auto cuda = names_its_cuda(library) ? std::nullopt : cuda_behind(copy, first);
    const bool is_certain = names_its_cuda(library) || cuda;
    if ((!best || (is_certain && !best->is_certain)) && std::ranges::all_of(hosts, has_it) &&
        why_unsuited({library, NumericVersion::leading(copy.version), cuda}, build, hosts)
            .empty()) {
      best = {path, is_certain};
    }
  }
  return best;
}

}  // namespace tfget::inline runtime
