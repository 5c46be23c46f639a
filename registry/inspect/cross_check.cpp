#include "registry/inspect/cross_check.hpp"

#include "schema/base/ranges.hpp"

#include <algorithm>

namespace tfget::inline inspect {
namespace {

bool is_waived(const Build& stated, const std::string& fact) {
  return std::ranges::any_of(stated.evidence, [&](const Evidence& evidence) {
    return evidence.fact == "waived:" + fact && !evidence.detail.empty();
  });
}

bool covers(const LibraryNeed& stated, const LibraryNeed& read) {
  return read.use == LibraryUse::optional ||
         std::tie(stated.use, stated.provider, stated.extra, stated.system) ==
             std::tie(read.use, read.provider, read.extra, read.system);
}

/// A field may list hundreds of libraries or symbols.
std::string brief_value(const Json& build, const std::string& field) {
  constexpr std::size_t longest = 160;
  const std::string text = build.view()[field].copy().dump();
  return text.size() > longest ? text.substr(0, longest) + "..." : text;
}

/// The fields that a publisher cannot change, or can only raise.
Strings differing_fields(const Build& stated, const Build& read) {
  const auto same_release = [](const std::optional<NumericVersion>& ours,
                               const std::optional<NumericVersion>& theirs) {
    return !theirs || (ours >= theirs && (*ours)[0] == (*theirs)[0]);
  };
  const bool has_gpu_code = !read.sass.empty() || !read.ptx.empty();
  Strings fields;
  for (const auto& [field, agrees] : std::initializer_list<std::pair<const char*, bool>>{
           {"name", stated.name == read.name},
           {"version", stated.version == read.version},
           {"tag", stated.tag == read.tag},
           {"requires_python", stated.requires_python == read.requires_python},
           {"requires_dist", stated.requires_dist == read.requires_dist},
           {"provides", stated.provides == read.provides},
           {"imports", std::ranges::includes(read.imports.symbols, stated.imports.symbols)},
           {"numpy", stated.numpy.empty() || stated.numpy == read.numpy},
           {"glibc", stated.glibc >= read.glibc},
           {"glibcxx", stated.glibcxx >= read.glibcxx},
           {"cuda", same_release(stated.cuda, read.cuda)},
           {"cudnn", same_release(stated.cudnn, read.cudnn)},
           {"sass", !has_gpu_code || stated.sass == read.sass},
           {"ptx", stated.ptx == read.ptx},
           {"ptx_version", stated.ptx_version >= read.ptx_version},
           {"unknown", std::ranges::includes(read.unknown, stated.unknown)}}) {
    if (!agrees) {
      fields.emplace_back(field);
    }
  }
  return fields;
}

}  // namespace

Strings misstatements(const Build& stated, const Build& read) {
  const Json stated_json = stated.to_json();
  const Json read_json = read.to_json();
  Strings found;
  for (const auto& field : differing_fields(stated, read)) {
    found.push_back(fmt::format("`{}` is stated as {}, and the file has {}", field,
                                brief_value(stated_json, field), brief_value(read_json, field)));
  }
  for (const auto& set : read.isa) {
    if (!stated.isa.contains(set) && !is_waived(stated, "isa:" + set)) {
      found.push_back(
          fmt::format("the file needs {}, which is neither stated nor waived", isa_label(set)));
    }
  }
  for (const LibraryNeed& need : read.libraries) {
    const LibraryNeed* same = find_by(stated.libraries, need.name, &LibraryNeed::name);
    if ((same == nullptr || !covers(*same, need)) && !is_waived(stated, "libraries:" + need.name)) {
      found.push_back(fmt::format(
          "the file needs {}, which is not waived, and is either not stated or stated differently",
          need.name));
    }
  }
  return found;
}

}  // namespace tfget::inline inspect
