#include "client/conda/package.hpp"

#include <algorithm>
#include <array>

#include "schema/model/name.hpp"

namespace tfget::inline conda {
namespace {

struct PlatformNames {
  std::string_view os;
  std::string_view arch;
  std::string_view conda;
  std::string_view tag;
};

constexpr std::array<PlatformNames, 8> platforms{{
    {"linux", "x86_64", "linux-64", "linux_x86_64"},
    {"linux", "aarch64", "linux-aarch64", "linux_aarch64"},
    {"linux", "ppc64le", "linux-ppc64le", "linux_ppc64le"},
    {"linux", "x86", "linux-32", "linux_i686"},
    {"windows", "x86_64", "win-64", "win_amd64"},
    {"windows", "x86", "win-32", "win32"},
    {"macos", "x86_64", "osx-64", "macosx_10_9_x86_64"},
    {"macos", "aarch64", "osx-arm64", "macosx_11_0_arm64"},
}};

std::string platform_tag(std::string_view subdir) {
  const auto* found = std::ranges::find(platforms, subdir, &PlatformNames::conda);
  return std::string(found != platforms.end() ? found->tag : "any");
}

/// The least glibc that the package asks for.
std::optional<NumericVersion> glibc_of(const CondaPackage& package) {
  for (std::string_view need : package.depends) {
    if (consume(need, "__glibc >=")) {
      return NumericVersion::leading(need);
    }
  }
  return std::nullopt;
}

}  // namespace

Version version_from_conda(std::string_view text) {
  if (const auto version = Version::try_parse(text)) {
    return *version;
  }
  const auto release = NumericVersion::leading(text);
  Version version = Version::parse(release ? release->str() : "0");
  std::string rest = lower(text.substr(release ? release->str().size() : 0));
  std::ranges::replace_if(rest, std::not_fn(is_alnum), ' ');
  version.local = words(rest);
  return version;
}

std::string conda_platform(const Host& host) {
  if (host.libc && host.libc->family == "musl") {
    return "";
  }
  const auto* found = std::ranges::find_if(platforms, [&](const PlatformNames& names) {
    return names.os == host.os && (host.arch.empty() || names.arch == host.arch);
  });
  return std::string(found != platforms.end() ? found->conda : "");
}

CandidatePtr candidate_from(const CondaPackage& package, ArtifactKind kind) {
  std::string name = package.name;
  if (kind == ArtifactKind::runtime || kind == ArtifactKind::interpreter) {
    name.insert(0, kind == ArtifactKind::runtime ? runtime_prefix : interpreter_prefix);
  }
  return std::make_shared<Candidate>(
      Candidate{.origin = Origin::conda,
                .build = {.name = normal_name(name),
                          .version = version_from_conda(package.version),
                          .tag = {{"none"}, {"none"}, {platform_tag(package.subdir)}},
                          .kind = kind,
                          .licence = package.licence,
                          .glibc = glibc_of(package)},
                .dependencies_known = true,
                .file = package.file,
                .index_gave_digest = true,
                .build_tag = package.build});
}

}  // namespace tfget::inline conda
