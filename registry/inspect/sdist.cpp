#include "registry/inspect/sdist.hpp"

#include <set>

#include "schema/archive/members.hpp"
#include "schema/base/file.hpp"
#include "schema/base/limits.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline inspect {
namespace {

// Passing over a library's files would take seconds, and no source has one this large early on.
constexpr std::uint64_t library_size = 64 * limits::mib;

}  // namespace

bool is_source_archive(const Path& path) {
  const auto is_source = [&] {
    const File file = File::open(path);
    ExtractionLimit allowance(file.size());
    MemberReader reader(file, allowance);
    std::set<std::string> tops;
    bool has_project = false;
    for (auto member = reader.next(); member && member->size < library_size;
         member = reader.next()) {
      const std::string name = normal_member_path(member->name);
      const auto [top, rest] = cut(name, "/");
      if (!rest.empty() && top != "__MACOSX" && tops.emplace(top).second && tops.size() > 1) {
        return false;
      }
      has_project = has_project || includes(project_files, rest.empty() ? top : rest);
    }
    return has_project;
  };
  return path.extension() != ".whl" && unless_error(is_source).value_or(false);
}

std::optional<std::string> read_pkg_info(const ByteSource& source) {
  ExtractionLimit allowance(source.size());
  MemberReader reader(source, allowance);
  while (const auto member = reader.next()) {
    if (cut(normal_member_path(member->name), "/").second == "PKG-INFO" &&
        member->size <= limits::metadata_file) {
      std::string text;
      reader.content().drain([&](std::string_view piece) { text += piece; });
      return text;
    }
  }
  return std::nullopt;
}

}  // namespace tfget::inline inspect
