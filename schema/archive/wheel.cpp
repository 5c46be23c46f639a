#include "schema/archive/wheel.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "schema/archive/folders.hpp"
#include "schema/archive/record.hpp"
#include "schema/archive/unpack.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline archive {
namespace {

const ZipEntry& metadata_entry(const Zip& zip) {
  const ZipEntry* found = nullptr;
  for (const auto& entry : zip.entries()) {
    const auto [folder, name] = cut(entry.name, "/");
    if (folder.ends_with(".dist-info") && name == "METADATA" &&
        std::exchange(found, &entry) != nullptr) {
      fail(ErrorKind::usage, "it is not a valid wheel: it has two .dist-info folders");
    }
  }
  if (found == nullptr) {
    fail(ErrorKind::usage, "it is not a wheel: it has no .dist-info/METADATA");
  }
  return *found;
}

std::set<std::string> folders_of(const Zip& zip) {
  std::set<std::string> folders;
  for (const auto& entry : zip.entries()) {
    if (!entry.is_folder()) {
      add_with_those_above(folders, folder_holding(entry.name));
    }
  }
  return folders;
}

void check_paths(const Zip& zip) {
  const auto folders = folders_of(zip);
  for (const auto& entry : zip.entries()) {
    check_archive_path(
        std::string_view(entry.name).substr(0, entry.name.size() - (entry.is_folder() ? 1 : 0)));
    if (entry.is_link()) {
      fail(ErrorKind::usage, "{} is a symbolic link, which a wheel may not hold",
           quoted_input(entry.name));
    }
    if (folders.contains(entry.name)) {
      fail(ErrorKind::usage, "{} is both a file and a folder", quoted_input(entry.name));
    }
    if (!entry.is_folder()) {
      place_wheel_file(entry.name, Scheme::purelib);
    }
  }
}

Tag merged_tags(const Strings& lines) {
  Tag merged;
  const auto add = [](Strings& all, const Strings& more) {
    for (const std::string& value : more) {
      add_once(all, value);
    }
  };
  for (const auto& line : lines) {
    if (const auto tag = Tag::try_parse(line)) {
      add(merged.pythons, tag->pythons);
      add(merged.abis, tag->abis);
      add(merged.platforms, tag->platforms);
    }
  }
  return merged.pythons.empty() ? Tag{{"py2", "py3"}, {"none"}, {"any"}} : merged;
}

/// A wheel zipped back from an installed package lists its scripts as "../../../bin/x", which is
/// still inside an environment. Further out, an uninstaller would delete what is not its own.
void check_record_paths(std::string_view record) {
  constexpr int site_packages_depth = 3;
  for (const auto& row : parse_record(record)) {
    bool outside = row.path.starts_with('/') || row.path.starts_with('\\') ||
                   (row.path.size() > 1 && row.path[1] == ':');
    int depth = site_packages_depth;
    for (const auto& segment : words(row.path, "/\\")) {
      depth += segment == ".." ? -1 : static_cast<int>(segment != ".");
      outside = outside || depth < 0;
    }
    if (outside) {
      fail(ErrorKind::usage, "its RECORD names {}, which is outside the environment",
           quoted_input(row.path));
    }
  }
}

bool is_dotted_name(std::string_view text) {
  const auto is_identifier = [](const std::string& word) {
    return !word.empty() && !is_digit(word[0]) && std::ranges::all_of(word, [](char c) {
      return is_alnum(c) || c == '_' || static_cast<unsigned char>(c) >= 0x80;
    });
  };
  return std::ranges::all_of(split(text, '.'), is_identifier);
}

}  // namespace

Placement place_wheel_file(std::string_view path, Scheme root) {
  static const std::map<std::string_view, Scheme> schemes = {{"purelib", Scheme::purelib},
                                                             {"platlib", Scheme::platlib},
                                                             {"scripts", Scheme::scripts},
                                                             {"headers", Scheme::headers},
                                                             {"data", Scheme::data}};
  const auto [top, inside] = cut(path, "/");
  if (!top.ends_with(".data") || inside.empty()) {
    return {root, std::string(path)};
  }
  const auto [name, rest] = cut(inside, "/");
  const auto scheme = schemes.find(name);
  if (scheme == schemes.end() || rest.empty()) {
    fail(ErrorKind::usage,
         "{} is in none of the folders that .data may hold: purelib, platlib, scripts, headers, "
         "data",
         quoted_input(path));
  }
  check_archive_path(rest);
  return {scheme->second, std::string(rest)};
}

std::vector<EntryPoint> parse_entry_points(std::string_view text) {
  std::vector<EntryPoint> points;
  bool in_scripts = false;
  bool is_gui = false;
  for (const auto& raw : lines(text)) {
    const auto line = trim(raw);
    if (line.starts_with('[')) {
      is_gui = line == "[gui_scripts]";
      in_scripts = line == "[console_scripts]" || is_gui;
    } else if (in_scripts && !line.empty() && !line.starts_with('#') && !line.starts_with(';')) {
      const auto [name, target] = cut(line, "=");
      const auto [module, attribute] = cut(cut(target, "[").first, ":");
      EntryPoint point{std::string(trim(name)), std::string(trim(module)),
                       std::string(trim(attribute)), is_gui};
      if (point.name.find_first_of("/\\:") != std::string::npos ||
          point.name.find_first_not_of('.') == std::string::npos) {
        fail(ErrorKind::usage, "the entry point {} would be written outside the scripts folder",
             quoted_input(point.name));
      }
      check_archive_path(point.name);
      if (!is_dotted_name(point.module) || !is_dotted_name(point.attribute)) {
        fail(ErrorKind::usage, "the entry point {} must name `module:function`, not {}",
             quoted_input(point.name), quoted_input(trim(target)));
      }
      std::erase_if(points, [&](const EntryPoint& earlier) { return earlier.name == point.name; });
      points.push_back(std::move(point));
    }
  }
  return points;
}

std::string read_wheel_metadata(const Zip& zip) {
  return zip.read(metadata_entry(zip), limits::metadata_file);
}

Wheel::Wheel(const ByteSource& source, Gaps gaps) : m_zip(source) {
  if (gaps == Gaps::refused) {
    m_zip.check_layout();
  }
  check_paths(m_zip);
  m_dist_info = cut(metadata_entry(m_zip).name, "/").first;
  m_metadata = Metadata::parse(read_wheel_metadata(m_zip));
  if (!normal_name(m_dist_info).starts_with(m_metadata.name + "-")) {
    fail(ErrorKind::usage, "its folder {} is not named for the project in its METADATA, {}",
         quoted_input(m_dist_info), m_metadata.name);
  }
  Headers headers = parse_headers(read_info("WHEEL"));
  const std::string version = first_header(headers, "wheel-version");
  if (!version.starts_with("1.")) {
    fail(ErrorKind::usage, "its WHEEL file {}",
         version.empty()
             ? "is missing or has no Wheel-Version"
             : fmt::format("has Wheel-Version {}, and only 1.x is read", quoted_input(version)));
  }
  m_tag = merged_tags(headers["tag"]);
  parse_entry_points(read_info("entry_points.txt"));
  check_record_paths(read_info("RECORD"));
}

std::string Wheel::read_info(std::string_view name) const {
  const auto* entry =
      find_by(m_zip.entries(), fmt::format("{}/{}", m_dist_info, name), &ZipEntry::name);
  return entry != nullptr ? m_zip.read(*entry, limits::metadata_file) : std::string();
}

Manifest Wheel::unpack(const Path& folder) const {
  return unpack_zip(m_zip, folder);
}

Manifest Wheel::manifest() const {
  return unpack_zip(m_zip, {});
}

std::string Wheel::record_warning(const Manifest& manifest) const {
  std::map<std::string, std::string> recorded;
  for (auto& row : parse_record(read_info("RECORD"))) {
    recorded[row.path] = std::move(row.hash);
  }
  Strings wrong;
  for (const auto& file : manifest.files) {
    const auto found = recorded.find(file.path);
    const bool differs =
        found == recorded.end() || (found->second.starts_with("sha256=") &&
                                    !found->second.starts_with(record_hash(file.sha256)));
    if (differs && !file.path.starts_with(m_dist_info + "/RECORD")) {
      wrong.push_back(file.path);
    }
  }
  if (wrong.empty()) {
    return {};
  }
  return fmt::format(
      "the RECORD of {} {} omits or misstates {}, such as {}; tfget writes a correct RECORD when "
      "it installs the wheel",
      m_metadata.name, m_metadata.version.str(), count_of(wrong.size(), "file"),
      quoted_input(wrong.front()));
}

}  // namespace tfget::inline archive
