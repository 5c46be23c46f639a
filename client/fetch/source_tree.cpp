#include "client/fetch/source_tree.hpp"

#include <algorithm>

#include "client/config/pyproject.hpp"
#include "client/env/environment.hpp"
#include "registry/choose/flavour.hpp"
#include "registry/inspect/sdist.hpp"
#include "schema/archive/library_archive.hpp"
#include "schema/archive/members.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline fetch {
namespace {

/// Links are made last, so that nothing is written through one. One that leads out is left out.
void make_inner_links(const std::vector<Member>& links, const Path& into) {
  const Path root = real_path(into);
  for (const Member& link : links) {
    const Path path = into / link.name;
    if (!is_within(real_path(path.parent_path()), root) || stamp_of(path)) {
      continue;
    }
    make_directories(path.parent_path());
    if (link.type == Member::Type::link) {
      unless_error([&] { return make_link(link.target, path), true; });
    } else if (const Path from = real_path(into / link.target);
               is_within(from, root) && is_file(from)) {
      link_or_copy(from, path);
    }
  }
  for (const Member& link : links) {
    if (const Path path = into / link.name;
        is_within(real_path(path.parent_path()), root) && !is_within(real_path(path), root)) {
      discard(path);
    }
  }
}

/// PEP 643: from version 2.2, a field that is not marked dynamic is the same in any wheel.
bool fixes_dependencies(Headers headers) {
  return NumericVersion::leading(first_header(headers, "metadata-version")) >=
             NumericVersion(2, 2) &&
         std::ranges::none_of(headers["dynamic"], [](const std::string& field) {
           return lower(field) == "requires-dist";
         });
}

void note_framework(const Pyproject& project, const std::string& script, Candidate& source) {
  const std::string& framework = flavoured_framework();
  bool is_optional = !contains(script, "cpp_extension");
  for (const std::string& line : lines(script)) {
    const Strings start = words(line, " \t.,;");
    if (start.size() > 1 && (start[0] == "import" || start[0] == "from") && start[1] == framework) {
      source.builds_with = Requirement{framework};
      is_optional = is_optional && is_space(line.front());
    }
  }
  for (const std::string& text : project.build_requires()) {
    if (auto need = Requirement::try_parse_published(text); need && need->name == framework) {
      source.builds_with = need->marker ? Requirement{framework} : std::move(*need);
      is_optional = false;
    }
  }
  source.may_build_alone = source.builds_with && is_optional;
}

/// The last `name="..."` of a setup.py that holds a project's name; empty if there is none.
std::string name_in_script(std::string_view script) {
  const std::size_t call = script.rfind("setup(");
  script.remove_prefix(call == std::string_view::npos ? script.size() : call);
  for (const std::string& argument : words(replace_all(script, " ", ""), "(,\r\n\t")) {
    if (const Strings parts = words(argument, "=\"'"); parts.size() == 2 && parts[0] == "name" &&
                                                       contains_any(argument, {"\"", "'"}) &&
                                                       is_project_name(parts[1])) {
      return normal_name(parts[1]);
    }
  }
  return {};
}

/// What setuptools wrote when the sdist was made, on some other machine.
Strings dependencies_when_made(const Path& directory, const Candidate& source) {
  for (const Path& place : {directory, directory / "src"}) {
    for (Installed& package : packages_in(place)) {
      if (package.metadata.name == source.build.name) {
        return std::move(package.metadata.requires_dist);
      }
    }
  }
  return {};
}

}  // namespace

Path extract_source(const Path& archive, const Path& into) {
  const File file = File::open(archive);
  ExtractionLimit allowance(file.size());
  MemberReader reader(file, allowance);
  std::vector<Member> links;
  while (auto member = reader.next()) {
    member->name = normal_member_path(member->name);
    if (member->name.empty() || member->name == "." || member->name.starts_with("__MACOSX")) {
      continue;
    }
    check_archive_path(member->name);
    const Path path = into / member->name;
    if (member->type == Member::Type::folder) {
      make_directories(path);
    } else if (member->type == Member::Type::file) {
      make_directories(path.parent_path());
      discard(path);
      File copy = File::create(path, member->executable ? FileMode::executable : FileMode::plain);
      reader.content().drain([&](std::string_view piece) { copy.write(piece); });
      copy.close();
    } else if (member->type != Member::Type::special) {
      links.push_back(std::move(*member));
    }
  }
  make_inner_links(links, into);
  const std::vector<Path> tops = list_folder(into);
  return tops.size() == 1 && is_folder(tops.front()) ? tops.front() : into;
}

Path project_directory(const Path& root, const Candidate& source) {
  const std::string inside = source.source ? source.source->subdirectory : "";
  Path directory = normal_path(root / inside);
  if (!is_within(real_path(directory), real_path(root))) {
    fail(ErrorKind::usage, "the subdirectory {} is outside the project", quoted_input(inside));
  }
  if (std::ranges::none_of(project_files, [&](auto name) { return is_file(directory / name); })) {
    throw Error(
        source.source ? ErrorKind::usage : ErrorKind::failure,
        fmt::format("{} is not a Python project: it has neither a pyproject.toml nor a setup.py",
                    is_source_directory(source) ? directory.string() : source.file.filename),
        is_file(directory / "requirements.txt") ? "give its requirements.txt after -r" : "");
  }
  return directory;
}

void read_source_tree(const Path& directory, Candidate& source) {
  Build& build = source.build;
  const Pyproject project = Pyproject::in(directory);
  const Path script_file = directory / "setup.py";
  const std::string script = is_file(script_file) ? read_text(script_file) : "";
  note_framework(project, script, source);

  // In a checkout, one that is there may be left from another version.
  const std::string info = !is_source_tree(source) && is_file(directory / "PKG-INFO")
                               ? read_file(directory / "PKG-INFO", limits::metadata_file)
                               : "";
  const auto stated = unless_error([&] { return Metadata::parse(info); });
  if (const std::string name = stated ? stated->name : project.name();
      source.source && !name.empty()) {
    build.name = name;
  } else if (build.name.empty() && source.builds_with) {
    build.name = name_in_script(script);
  }
  if (const auto version = stated ? stated->version : project.version();
      version && source.lacks_version) {
    build.version = *version;
    source.lacks_version = false;
  }
  if (const std::string pythons = stated ? stated->requires_python : project.requires_python();
      !pythons.empty()) {
    build.requires_python = pythons;
  }
  const bool is_its_own = stated && stated->name == build.name && stated->version == build.version;
  auto needs = is_its_own && fixes_dependencies(parse_headers(info))
                   ? std::optional(stated->requires_dist)
                   : unless_error([&] { return project.requires_dist(); }).value_or(std::nullopt);
  if (!needs && source.builds_with) {
    needs = is_its_own && !stated->requires_dist.empty()
                ? stated->requires_dist
                : dependencies_when_made(directory, source);
  }
  if (needs) {
    build.requires_dist = std::move(*needs);
    build.licence = stated ? stated->licence : "";
    source.dependencies_known = true;
  }
}

}  // namespace tfget::inline fetch
