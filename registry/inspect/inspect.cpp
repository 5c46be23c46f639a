#include "registry/inspect/inspect.hpp"

#include <algorithm>

#include "registry/inspect/leaks.hpp"
#include "registry/inspect/needs.hpp"
#include "registry/inspect/package_needs.hpp"
#include "schema/model/variant.hpp"

namespace tfget::inline inspect {
namespace {

/// NVIDIA's libraries choose their code at run time, and would take long to decode.
std::vector<Module> modules_to_decode(const Parts& parts) {
  std::vector<Module> modules;
  for (const auto& part : parts) {
    if (part.role <= Role::side && !part.is_vendor()) {
      modules.push_back(part.module);
    }
  }
  return modules;
}

void add_needs(const Contents& contents, Parts& parts, Build& build) {
  const Framework& framework = framework_of(contents);
  const RecordedSettings settings(contents, framework);
  const Providers providers(build);
  const Survey survey{parts, framework, settings, providers};
  add_backends(survey, parts, build);
  add_loading_needs(survey, build);
  add_vendor_wheel(parts, build);
  if (!build.tag.needs_python()) {
    add_exports(survey, build);
  }
}

/// All the variants of a release share their metadata, and markers tell which needs what.
void apply_variant(const Contents& contents, Build& build) {
  const auto file = std::ranges::find_if(contents.files, is_variant_file, &ContentFile::path);
  if (file == contents.files.end()) {
    return;
  }
  const auto variants = Variant::parse_all(contents.read_text(*file), file->path);
  if (variants.size() == 1) {
    for (std::string& requirement : build.requires_dist) {
      requirement = variants.begin()->second.applied_to(requirement);
    }
  }
}

}  // namespace

Parts parts_with_roles(const Contents& contents, Build& build) {
  Parts parts = read_parts(contents, build);
  if (!parts.empty()) {
    link_parts(contents, parts);
    read_kernels(parts);
    assign_roles(contents, build.tag, framework_of(contents), parts);
  }
  return parts;
}

Parts survey_parts(const Contents& contents, Build& build) {
  Parts parts = parts_with_roles(contents, build);
  if (!parts.empty()) {
    add_needs(contents, parts, build);
  }
  return parts;
}

Build inspect_contents(Build build, const Contents& contents) {
  build.inspector = inspector_version;
  apply_variant(contents, build);
  const Parts parts = survey_parts(contents, build);
  add_package_needs(parts, build);
  if (const auto modules = modules_to_decode(parts); !modules.empty()) {
    read_isa_needs(modules, build);
  }
  std::ranges::sort(build.libraries, {}, &LibraryNeed::name);
  for (auto& evidence : build.evidence) {
    for (std::string* text : {&evidence.file, &evidence.where, &evidence.detail}) {
      *text = without_user_names(*text);
    }
  }
  if (build.exports) {
    build.exports->file = without_user_names(build.exports->file);
  }
  return build;
}

Build inspect_unpacked(const Metadata& metadata, const Tag& tag, const Manifest& manifest,
                       const Path& folder) {
  return inspect_contents({metadata.name, metadata.version, tag, metadata.requires_python,
                           metadata.requires_dist, ArtifactKind::wheel, metadata.licence},
                          inspected_contents(manifest, folder));
}

}  // namespace tfget::inline inspect
