#include "client/linker/agreement.hpp"

#include <algorithm>

#include "client/plan/plan.hpp"
#include "registry/choose/family.hpp"
#include "registry/choose/flavour.hpp"
#include "registry/inspect/library_facts.hpp"
#include "registry/inspect/providers.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline linker {
namespace {

/// A patch keeps the layouts of its series.
bool allows_another_patch(const Specifiers& specifiers, const Version& version) {
  constexpr int most_patches = 20;
  return std::ranges::any_of(std::views::iota(0, most_patches), [&](int patch) {
    const std::string release = fmt::format("{}.{}.{}", version.part(0), version.part(1), patch);
    return specifiers.contains(Version::parse(release));
  });
}

bool is_below(const Requirement& requirement, const Version& version) {
  const auto floor = Dependency{requirement}.floor();
  return floor && numeric_release(version).major_minor() < floor->major_minor();
}

/// The other packages whose libraries `package` is compiled against.
std::vector<const NativePackage*> suppliers_of(const NativePackage& package,
                                               const BinaryIndex& files) {
  std::vector<const NativePackage*> suppliers;
  for (const std::string& library : package.build.imports.libraries) {
    auto holders = files.holders_of(library);
    extend(holders, mapped(provider_rule(library).packages,
                           [&](const std::string& name) { return files.package(name); }));
    for (const NativePackage* holder : holders) {
      if (holder != nullptr && holder != &package) {
        add_once(suppliers, holder);
      }
    }
  }
  return suppliers;
}

/// Why a version that `requirement` rules out will not work; empty if it may.
std::string why_pin_binds(const NativePackage& package, const Requirement& requirement,
                          const NativePackage& other, const BinaryIndex& files) {
  const Build& build = package.build;
  if (checks_at_import(build, requirement.name)) {
    return "and checks that as it is imported";
  }
  if (requirement.name == "numpy") {
    return !build.numpy.empty() && is_below(requirement, other.build.version)
               ? "and is compiled against it"
               : "";
  }
  // One that takes only C names keeps to a stable interface, where the symbols tell all.
  return includes(suppliers_of(package, files), &other) &&
                 std::ranges::any_of(build.imports.symbols, is_cpp_symbol) &&
                 !allows_another_patch(requirement.specifiers, other.build.version)
             ? "and is compiled against its C++ classes, which change from one release to the next"
             : "";
}

Mismatch mismatch_of(Mismatch::Kind kind, const NativePackage& package, InstallRequirement need,
                     std::string message) {
  need.extras.clear();
  need.marker.reset();
  return {.kind = kind,
          .package = package.build.name,
          .dependent = package.build.name,
          .message = std::move(message),
          .need = std::move(need)};
}

}  // namespace

std::optional<InstallRequirement> numpy_need_of(const Build& build) {
  if (build.numpy.empty()) {
    return std::nullopt;
  }
  const Specifiers releases = Specifiers::parse(build.numpy);
  return InstallRequirement{{.name = "numpy", .specifiers = releases},
                            build.title(),
                            true,
                            releases.contains(Version::parse("2"))
                                ? "it is compiled to need no older one"
                                : "it is compiled for NumPy 1",
                            true};
}

std::vector<Mismatch> version_mismatches(const NativePackage& package, const BinaryIndex& files,
                                         const MarkerEnvironment& markers) {
  std::vector<Mismatch> found;
  const auto breaker_of = [&](const Requirement& requirement) -> const NativePackage* {
    const NativePackage* other = files.package(requirement.name);
    const bool is_new = !includes(found, requirement.name,
                                  [](const Mismatch& each) { return each.need.value().name; });
    return is_new && other != nullptr && other != &package &&
                   !requirement.specifiers.contains(other->build.version)
               ? other
               : nullptr;
  };
  const auto add = [&](Mismatch::Kind kind, const Requirement& requirement, const std::string& why,
                       const NativePackage& other) {
    found.push_back(mismatch_of(kind, package, {requirement},
                                fmt::format("it needs {}{}, but it has {} beside it",
                                            requirement.str(), why, other.build.title())));
  };
  if (const auto need = numpy_need_of(package.build); need && breaker_of(*need) != nullptr) {
    add(Mismatch::Kind::numpy, *need, ", since " + need->why, *breaker_of(*need));
  }
  for (const Bound& bound : known_bounds(package.build)) {
    if (const NativePackage* other = bound.stops_import ? breaker_of(bound.requirement) : nullptr) {
      add(Mismatch::Kind::bound, bound.requirement, ", since " + bound.why, *other);
    }
  }
  for (const std::string& text : package.build.requires_dist) {
    const auto requirement = Requirement::try_parse_published(text);
    const NativePackage* other =
        requirement && requirement->applies(markers) ? breaker_of(*requirement) : nullptr;
    if (const std::string why =
            other != nullptr ? why_pin_binds(package, *requirement, *other, files) : "";
        !why.empty()) {
      add(Mismatch::Kind::pin, *requirement, " " + why, *other);
    }
  }
  return found;
}

std::vector<Mismatch> label_mismatches(const NativePackage& package, const BinaryIndex& files,
                                       const MarkerEnvironment& markers) {
  const NativePackage* framework = files.package(flavoured_framework());
  const auto need = FlavourNeed::on_framework(package.build, markers);
  if (framework == nullptr || !need || need->is_met_by(framework->build)) {
    return {};
  }
  Mismatch mismatch =
      mismatch_of(Mismatch::Kind::label, package, {{flavoured_framework()}},
                  fmt::format("it is made for {} {}, but it has {} beside it",
                              flavoured_framework(), need->str(), framework->build.title()));
  mismatch.need.value().flavour = need;
  // Code for the CPU runs beside any flavour, and so does most code for another minor of CUDA.
  FlavourNeed least{need->flavour};
  least.flavour.label = need->flavour.is_cpu() ? "" : need->flavour.label;
  mismatch.is_fatal = !least.is_met_by(framework->build) ||
                      (need->flavour.cuda && checks_at_import(package.build, "cuda"));
  return {mismatch};
}

}  // namespace tfget::inline linker
