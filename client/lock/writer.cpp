#include <algorithm>

#include "client/config/toml.hpp"
#include "client/lock/lock.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline lock {
namespace {

std::string written(const Json& value) {
  return toml_value(value.view());
}

bool says_nothing(const JsonView& value) {
  return value.is_null() || (value.is_string() && value.str().empty()) ||
         (value.is_boolean() && !value.boolean()) || (value.is_array() && value.items().empty()) ||
         (value.is_object() && value.members().empty());
}

Json without_empty_members(const JsonView& json) {
  if (!json.is_object()) {
    return json.is_array() ? Json::array(json.items(), without_empty_members) : json.copy();
  }
  Json kept = Json::object();
  for (const auto& [key, member] : json.members()) {
    const Json value = without_empty_members(member);
    if (!says_nothing(value.view())) {
      kept.set(key, value);
    }
  }
  return kept;
}

/// What the judge reads of a build.
Json needs_json(const Build& build) {
  const Json whole = build.to_json();
  Json needs = Json::object();
  for (const std::string_view key : {"tag",
                                     "requires_python",
                                     "isa",
                                     "isa_usable",
                                     "glibc",
                                     "glibcxx",
                                     "cuda",
                                     "cudnn",
                                     "sass",
                                     "ptx",
                                     "ptx_version",
                                     "libraries",
                                     "library_details",
                                     "provides",
                                     "provided_versions",
                                     "licence",
                                     "unknown",
                                     "msvc",
                                     "executable_stack",
                                     "backends"}) {
    needs.set(key, whole.view()[key].copy());
  }
  return without_empty_members(needs.view());
}

class Writer {
 public:
  explicit Writer(const Path& folder) : m_folder(normal_path(folder)) {}

  std::string text_of(const Lock& lock) && {
    m_text = "# Written by `tfget lock`. Install it with `tfget install -r FILE`.\n";
    field("lock-version", "1.0");
    list("environments", lock.environments,
         [](const std::string& marker) { return written(marker); });
    field("requires-python", lock.requires_python);
    field("created-by", lock.created_by);
    if (lock.packages.empty()) {
      m_text += "packages = []\n";
    }
    for (const LockedPackage& package : lock.packages) {
      add(package);
    }
    m_text += "\n[tool.tfget]\n";
    field("format", lock_tool_format);
    for (const LockedHost& host : lock.hosts) {
      add(host);
    }
    auto artifacts = mapped(lock.artifacts, [](const auto& entry) { return &entry.second; });
    std::ranges::stable_sort(artifacts, {}, [](const LockedArtifact* artifact) {
      return std::tie(artifact->name, artifact->version);
    });
    for (const LockedArtifact* artifact : artifacts) {
      add(*artifact);
    }
    return std::move(m_text);
  }

 private:
  void field(std::string_view key, const Json& value) {
    if (!says_nothing(value.view())) {
      m_text += fmt::format("{} = {}\n", key, written(value));
    }
  }

  /// One item to a line, which keeps differences small.
  template <class Range, class Write>
  void list(std::string_view key, const Range& items, Write write) {
    if (items.empty()) {
      return;
    }
    m_text += fmt::format("{} = [\n", key);
    for (const auto& item : items) {
      m_text += fmt::format("  {},\n", write(item));
    }
    m_text += "]\n";
  }

  std::string place(const Url& url) const {
    if (!url.is_file()) {
      return "url = " + written(url.recorded());
    }
    const Path path = normal_path(url.file_path());
    return "path = " +
           written((is_within(path, m_folder) ? path.lexically_relative(m_folder) : path).string());
  }

  std::string file_table(const LockedFile& file, bool named, bool hashed) const {
    return "{ " + join(file_fields(file, named, hashed), ", ") + " }";
  }

  Strings file_fields(const LockedFile& file, bool named, bool hashed) const {
    Strings parts;
    if (named) {
      parts.push_back("name = " + written(file.filename));
    }
    parts.push_back(place(file.url));
    if (file.uploaded) {
      parts.push_back("upload-time = " + format_time(*file.uploaded));
    }
    if (file.size) {
      parts.push_back(fmt::format("size = {}", *file.size));
    }
    if (hashed) {
      parts.push_back("hashes = " + written(Json::object({{"sha256", file.sha256.value().hex()}})));
    }
    return parts;
  }

  void add_source(const LockedPackage& package) {
    const ProjectSource& source = package.source.value();
    std::string key = "archive";
    Strings parts;
    if (source.kind == ProjectSource::Kind::directory) {
      // Projects that lie side by side move together, so their paths are always relative.
      const Path path = Url::parse(source.url).file_path();
      const std::string relative = path.lexically_relative(m_folder).string();
      key = "directory";
      parts = {"path = " + written(relative.empty() ? path.string() : relative),
               "editable = " + written(source.is_editable)};
    } else if (source.kind == ProjectSource::Kind::git) {
      key = "vcs";
      parts = {"type = " + written("git"), "url = " + written(source.recorded_url()),
               "commit-id = " + written(source.commit)};
    } else {
      parts = file_fields(package.files.front(), false, true);
    }
    for (const auto& [name, value] : {std::pair{"requested-revision", source.revision},
                                      std::pair{"subdirectory", source.subdirectory}}) {
      if (!value.empty()) {
        parts.push_back(fmt::format("{} = {}", name, written(value)));
      }
    }
    m_text += fmt::format("{} = {{ {} }}\n", key, join(parts, ", "));
  }

  void add(const LockedPackage& package) {
    m_text += "\n[[packages]]\n";
    field("name", package.name);
    field("version", package.version);
    field("marker", package.marker);
    if (package.source) {
      return add_source(package);
    }
    const LockedFile& first = package.files.front();
    if (package.is_direct || !first.is_wheel()) {
      m_text += fmt::format("{} = {}\n", package.is_direct ? "archive" : "sdist",
                            file_table(first, !package.is_direct, true));
    } else {
      list("wheels", package.files,
           [&](const LockedFile& file) { return file_table(file, true, true); });
    }
  }

  void add(const LockedHost& host) {
    m_text += "\n[[tool.tfget.hosts]]\n";
    field("name", host.name);
    field("marker", host.marker);
    field("hardware", host.hardware);
    field("requested", host.requested);
    field("gpu", host.gpu);
    field("without", host.without);
    const auto in_hex = [](const Digest& digest) { return written(digest.hex()); };
    list("with", host.with, in_hex);
    list("interpreter", host.interpreter, in_hex);
  }

  void add(const LockedArtifact& artifact) {
    m_text += "\n[[tool.tfget.artifacts]]\n";
    field("kind", artifact.kind);
    field("name", artifact.name);
    field("version", artifact.version);
    field("sha256", artifact.sha256.hex());
    if (artifact.file) {
      m_text += fmt::format("file = {}\n", file_table(*artifact.file, true, false));
      field("direct", artifact.is_direct);
      field("vendor", artifact.is_vendors);
    }
    if (artifact.needs) {
      field("needs", needs_json(*artifact.needs));
    }
    if (const auto& signer = artifact.signer) {
      field("manifest", signer->manifest ? signer->manifest->hex() : "");
      m_text +=
          fmt::format("signer = {{ publisher = {}, key = {}, root = {}, registry = {{ {} }} }}\n",
                      written(signer->publisher), written(signer->key), written(signer->root.hex()),
                      place(signer->registry));
    }
  }

  Path m_folder;
  std::string m_text;
};

}  // namespace

std::string Lock::str(const Path& folder) const {
  return Writer(folder).text_of(*this);
}

}  // namespace tfget::inline lock
