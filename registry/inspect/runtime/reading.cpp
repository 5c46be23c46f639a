#include "registry/inspect/runtime/reading.hpp"

#include <algorithm>
#include <array>

#include "registry/inspect/inspect.hpp"
#include "registry/inspect/leaks.hpp"
#include "registry/inspect/library_facts.hpp"
#include "registry/inspect/needs.hpp"
#include "registry/inspect/pattern.hpp"
#include "registry/inspect/runtime/versions.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/library.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline inspect {
namespace {

struct Product {
  std::string_view name;
  std::string_view stems;  ///< A pattern for the libraries that show it.
  std::string_view licence;
};

constexpr std::string_view cuda_licence = "NVIDIA CUDA Toolkit End User License Agreement";
constexpr std::string_view intel_licence = "Intel Simplified Software License";

/// An archive is named after the first of these that it holds.
constexpr auto products = std::to_array<Product>({
    {"cuda", "cudart", cuda_licence},
    {"tensorrt", "nvinfer*", "NVIDIA TensorRT Software License Agreement"},
    {"cudnn", "cudnn*", "NVIDIA cuDNN Software License Agreement"},
    {"nccl", "nccl", "NVIDIA NCCL Software License Agreement"},
    {"mklml", "mklml*", intel_licence},
    {"mkl", "mkl_*", intel_licence},
    {"intel-openmp", "iomp5*", intel_licence},
});

/// The product that a runtime is, and the library whose version is the product's.
struct Lead {
  std::string name;
  std::string library;
  std::string_view licence = cuda_licence;
};

Lead lead_of(const Build& build) {
  std::map<std::string, std::string> by_stem;
  for (const auto& library : build.provides) {
    by_stem.emplace(LibraryName::parse(library).stem, library);
  }
  for (const Product& product : products) {
    for (const auto& [stem, library] : by_stem) {
      if (fits_pattern(stem, product.stems)) {
        return {std::string(product.name), library, product.licence};
      }
    }
  }
  return by_stem.empty() ? Lead{"nvcc"} : Lead{by_stem.begin()->first, by_stem.begin()->second};
}

std::string library_of(const Part& part) {
  return std::string(base_name(part.module.path));
}

/// These link what few machines have, such as MPI or InfiniBand, and frameworks do without them.
bool is_side(const Part& part) {
  static const Strings stems = {"nvblas",     "cufile*",   "cupti",     "nvperf_*",    "nvshmem*",
                                "mkl_blacs*", "mkl_sycl*", "mkl_cdft*", "mkl_*_thread"};
  return !part.module.path.starts_with("lib/") ||
         matches_any(stems, LibraryName::parse(library_of(part)).stem);
}

void add_needs(const Contents& contents, Parts& parts, Build& build) {
  link_parts(contents, parts);
  for (Part& part : parts) {
    part.role = is_side(part) ? Role::side : Role::core;
  }
  const Framework none;
  const RecordedSettings settings(contents, none);
  const Providers providers(build);
  const Survey survey{parts, none, settings, providers};
  add_runtime_versions(survey, build);
  add_linked_libraries(survey, build);
  std::ranges::sort(build.libraries, {}, &LibraryNeed::name);
  build.provides.clear();
}

void add_provided(const GatheredRuntime& runtime, const Parts& parts, Build& build) {
  for (const Part& part : parts) {
    if (!part.module.path.starts_with("lib/")) {
      continue;
    }
    const std::string library = library_of(part);
    build.provides.insert(library);
    if (auto reading = library_version(part, runtime.origins.at(part.module.path))) {
      build.provided_versions[library] = reading->version.str();
      reading->evidence.fact = "provided_versions:" + library;
      build.evidence.push_back(reading->evidence);
      if (LibraryName::parse(library).group == LibraryGroup::cudnn && !build.cudnn) {
        build.cudnn = reading->version.major_minor();
        reading->evidence.fact = "cudnn";
        build.evidence.push_back(reading->evidence);
      }
    }
  }
}

/// The best first: the CUDA runtime's own version, what a library says it was built for, and the
/// names of the libraries that it holds and links.
std::vector<VersionReading> cuda_in_binaries(const Parts& parts, const Build& build) {
  std::vector<VersionReading> readings;
  for (const auto& [library, version] : build.provided_versions) {
    if (LibraryName::parse(library).stem == "cudart") {
      readings.push_back(
          {NumericVersion::parse(version).major_minor(), {"", "lib/" + library, "", version}});
    }
  }
  for (const Part& part : parts) {
    if (const auto reading = cuda_built_for(part)) {
      readings.push_back(*reading);
    }
  }
  for (const Part& part : parts) {
    if (const auto version = cuda_in_soname(library_of(part))) {
      readings.push_back({*version, {"", part.module.path, "", "from its name"}});
    }
    for (const auto& name : part.outside) {
      if (const auto version = cuda_in_soname(name)) {
        readings.push_back({*version, {"", part.module.path, "", "links " + name}});
      }
    }
  }
  return readings;
}

void add_cuda(const Parts& parts, const RuntimeLabels& labels, Build& build) {
  std::vector<VersionReading> readings = cuda_in_binaries(parts, build);
  readings.insert(readings.end(), labels.cuda.begin(), labels.cuda.end());
  if (const auto best = most_exact({readings.begin(), readings.end()})) {
    build.cuda = best->version;
    build.evidence.emplace_back(best->evidence).fact = "cuda";
  } else {
    build.unknown.emplace("cuda");
  }
}

void add_name(const Lead& lead, const RuntimeLabels& labels, const std::string& given,
              Build& build) {
  build.name =
      parse_project_name(!given.empty() ? given : (labels.name.empty() ? lead.name : labels.name));
  if (!build.name.starts_with(runtime_prefix)) {
    build.name.insert(0, runtime_prefix);
  }
  if (given.empty()) {
    build.evidence.push_back(labels.name.empty()
                                 ? Evidence{"name", "", "", "after the libraries that it holds"}
                                 : Evidence{"name", labels.file, "", "the package's name"});
  }
}

/// A file's name often adds a build number to the version that the library itself gives.
void add_version(const Lead& lead, const RuntimeLabels& labels, const std::string& filename,
                 Build& build) {
  if (labels.version) {
    build.version = *labels.version;
    build.evidence.push_back({"version", labels.file, "", "the package's version"});
    return;
  }
  const std::string own = lookup(build.provided_versions, lead.library).value_or("");
  const auto named = versions_in(filename);
  const auto fuller = std::ranges::find_if(named, [&](const NumericVersion& version) {
    return own.empty() ? version != build.cuda || named.size() == 1
                       : version.str().starts_with(own + ".");
  });
  if (fuller != named.end()) {
    build.version = Version::parse(fuller->str());
    build.evidence.push_back({"version", filename, "", "guessed from the file's name"});
  } else if (!own.empty()) {
    build.version = Version::parse(own);
    build.evidence.push_back({"version", "lib/" + lead.library, "", "that library's version"});
  } else {
    build.unknown.emplace("version");
  }
}

void add_licence(const Contents& contents, const Lead& lead, const RuntimeLabels& labels,
                 Build& build) {
  if (!labels.licence.empty()) {
    build.licence = labels.licence;
    build.evidence.push_back({"licence", labels.file, "license"});
    return;
  }
  // NCCL's source was opened at 2.3, and only some of its packages carry that licence.
  for (const ContentFile& file : contents.files) {
    if (lead.name == "nccl" && file.path.starts_with("licences/") &&
        contains(contents.read_text(file), "Redistribution and use in source and binary forms")) {
      build.licence = "BSD-3-Clause";
      build.evidence.push_back({"licence", file.path});
      return;
    }
  }
  build.licence = lead.licence;
  build.evidence.push_back({"licence", "", "", "the one that its vendor publishes it under"});
}

}  // namespace

Build inspect_runtime(const GatheredRuntime& runtime, const std::string& filename,
                      const ArtifactHints& hints) {
  Build build{.version = Version::parse(hints.version.empty() ? "0" : hints.version),
              .tag = {{"none"}, {"none"}, {"any"}},
              .kind = ArtifactKind::runtime,
              .inspector = inspector_version};
  Contents contents{runtime.folder};
  for (const auto& file : runtime.manifest.files) {
    contents.files.push_back({file.path, file.size, file.executable});
  }
  Parts parts = read_parts(contents, build);
  if (!parts.empty()) {
    add_needs(contents, parts, build);
  }
  add_provided(runtime, parts, build);
  add_vendor_code(parts, build);
  const RuntimeLabels labels = read_labels(runtime, filename);
  const Lead lead = lead_of(build);
  if (lead.licence != intel_licence) {
    add_cuda(parts, labels, build);
  }
  add_name(lead, labels, hints.name, build);
  if (hints.version.empty()) {
    add_version(lead, labels, filename, build);
  }
  add_licence(contents, lead, labels, build);
  for (auto& evidence : build.evidence) {
    evidence.file = without_user_names(evidence.file);
  }
  return build;
}

}  // namespace tfget::inline inspect
