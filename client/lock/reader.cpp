#include <algorithm>
#include <array>

#include "client/config/toml.hpp"
#include "client/fetch/checkout.hpp"
#include "client/lock/lock.hpp"
#include "client/lock/markers.hpp"
#include "client/lock/uv_lock.hpp"
#include "registry/read/index_page.hpp"
#include "schema/base/encoding.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/name.hpp"

namespace tfget::inline lock {
namespace {

/// A lock for every platform lists thousands of wheels.
constexpr std::uint64_t largest_lock = 16 * limits::mib;

constexpr auto top_keys = std::to_array<std::string_view>(
    {"lock-version", "environments", "requires-python", "extras", "dependency-groups",
     "default-groups", "created-by", "packages", "tool"});
constexpr auto package_keys = std::to_array<std::string_view>(
    {"name", "version", "marker", "requires-python", "dependencies", "vcs", "directory", "archive",
     "index", "sdist", "wheels", "attestation-identities", "tool"});

std::string read_name(const JsonView& json) {
  if (!is_project_name(json.str())) {
    json.reject("is not a valid name");
  }
  return normal_name(json.str());
}

std::set<std::string> read_names(const JsonView& json) {
  return to_set(mapped(json.items(), read_name));
}

std::string read_marker(const JsonView& json) {
  if (!json.is_null()) {
    json.as<LockMarker>();
  }
  return json.str_or();
}

std::string read_pythons(const JsonView& json) {
  if (!json.is_null() && !Specifiers::try_parse_published(json.str())) {
    json.reject("is not a range of versions");
  }
  return json.str_or();
}

Url read_place(const JsonView& json, const Path& folder) {
  if (json["path"].is_null()) {
    if (json["url"].is_null()) {
      json.reject("needs a `url` or a `path`");
    }
    return json["url"].as<Url>();
  }
  const Url local = Url::from_path(folder / replace_all(json["path"].str(), "\\", "/"));
  return json["url"].is_null() || stamp_of(local.file_path()) ? local : json["url"].as<Url>();
}

LockedFile read_locked_file(const JsonView& json, const JsonView& name, const Path& folder) {
  LockedFile file{.url = read_place(json, folder)};
  file.filename = name.str_or(file.url.filename());
  if (file.filename.empty() || file.filename.starts_with('.') ||
      printable(file.filename) != file.filename ||
      file.filename.find_first_of("/\\") != std::string::npos) {
    json.reject("has no plain file name");
  }
  for (const auto& [algorithm, value] : json["hashes"].members()) {
    if (lower(algorithm) == "sha256") {
      file.sha256 = value.as<Digest>();
    }
  }
  file.hashes = hashes_in(json["hashes"], file.url);
  if (file.sha256) {
    file.hashes.erase({"sha256", file.sha256->hex()});
  }
  if (!json["size"].is_null()) {
    file.size = json["size"].size();
  }
  file.uploaded = parse_time(json["upload-time"].str_or());
  return file;
}

/// A wheel's name gives a version that the entry leaves out, and must not gainsay the entry.
void match_wheel(const JsonView& json, const LockedFile& file, LockedPackage& package) {
  const auto wheel = WheelName::try_parse(file.filename);
  if (!wheel) {
    json.reject(
        fmt::format("is called {}, which is not a wheel's name", quoted_input(file.filename)));
  }
  if (wheel->name != package.name ||
      wheel->version.without_local() != package.version.value_or(wheel->version).without_local()) {
    json.reject(fmt::format("is {}, which is not a wheel of {} {}", file.filename, package.name,
                            package.version.value_or(wheel->version).str()));
  }
  package.version = package.version.value_or(wheel->version);
}

ProjectSource read_directory(const JsonView& json, const Path& folder) {
  return {.kind = ProjectSource::Kind::directory,
          .url = Url::from_path(normal_path(read_place(json, folder).file_path() /
                                            json["subdirectory"].str_or(".")))
                     .str(),
          .is_editable = json["editable"].boolean()};
}

ProjectSource read_checkout(const JsonView& json, const Path& folder) {
  const std::string url =
      json["url"].is_null() ? read_place(json, folder).str() : json["url"].str();
  const auto named = ProjectSource::of_checkout(url.starts_with("git+") ? url : "git+" + url);
  if (!named) {
    json["url"].reject("is not the URL of a repository");
  }
  ProjectSource source = *named;
  source.subdirectory = json["subdirectory"].str_or();
  source.revision = json["requested-revision"].str_or();
  source.commit = json["commit-id"].str();
  if (!is_commit_hash(source.commit)) {
    json["commit-id"].reject("is not a full commit hash");
  }
  return source;
}

LockedPackage read_package(const JsonView& json, const Path& folder) {
  LockedPackage package{read_name(json["name"]), json["version"].as_optional<Version>(),
                        read_marker(json["marker"]), read_pythons(json["requires-python"])};
  const auto has = [&](std::string_view key) { return !json[key].is_null(); };
  const std::array sources{has("vcs"), has("directory"), has("archive"),
                           has("sdist") || !json["wheels"].items().empty()};
  if (std::ranges::count(sources, true) > 1) {
    json.reject(fmt::format(
        "({}) may have only one of `vcs`, `directory`, `archive`, and `sdist` with `wheels`",
        package.name));
  }
  package.is_direct = has("archive");
  if (has("vcs") && json["vcs"]["type"].str() != "git") {
    package.unsupported = fmt::format("a {} checkout", printable(json["vcs"]["type"].str()));
  } else if (has("vcs") || has("directory")) {
    package.source =
        has("vcs") ? read_checkout(json["vcs"], folder) : read_directory(json["directory"], folder);
  }
  for (const JsonView& wheel : json["wheels"].items()) {
    package.files.push_back(read_locked_file(wheel, wheel["name"], folder));
    match_wheel(wheel, package.files.back(), package);
  }
  for (const std::string_view key : {"sdist", "archive"}) {
    if (has(key)) {
      package.files.push_back(read_locked_file(json[key], json[key]["name"], folder));
      if (package.files.back().is_wheel()) {
        match_wheel(json[key], package.files.back(), package);
      } else if (package.is_direct) {
        package.source = {.url = package.files.back().url.str_with_credentials(),
                          .subdirectory = json[key]["subdirectory"].str_or()};
      }
    }
  }
  return package;
}

LockedArtifact read_artifact(const JsonView& json, const Path& folder) {
  LockedArtifact artifact{json["kind"].str(), read_name(json["name"]),
                          json["version"].as<Version>(), json["sha256"].as<Digest>()};
  if (!json["file"].is_null()) {
    artifact.file = read_locked_file(json["file"], json["file"]["name"], folder);
    artifact.file->sha256 = artifact.sha256;
    if (artifact.file->is_wheel()) {
      LockedPackage package{artifact.name, artifact.version};
      match_wheel(json["file"], *artifact.file, package);
    }
  }
  artifact.is_direct = json["direct"].boolean();
  artifact.is_vendors = json["vendor"].boolean();
  if (json["needs"].is_object()) {
    const Json build =
        json["needs"].copy().set("name", artifact.name).set("version", artifact.version);
    try {
      artifact.needs = Build::from_json(build.view());
    } catch (const Error& error) {
      json["needs"].reject(fmt::format("is wrong: {}", error.what()));
    }
  }
  if (const JsonView signer = json["signer"]; !signer.is_null()) {
    artifact.signer = {signer["publisher"].str(), signer["key"].str(),
                       read_place(signer["registry"], folder).as_folder(),
                       signer["root"].as<Digest>(), json["manifest"].as_optional<Digest>()};
  }
  return artifact;
}

std::set<Digest> read_artifact_digests(const JsonView& json, const Lock& lock) {
  std::set<Digest> digests;
  for (const JsonView& digest : json.items()) {
    const auto artifact = lock.artifacts.find(digest.as<Digest>());
    if (artifact == lock.artifacts.end() || !artifact->second.file) {
      digest.reject("is not the digest of an artifact with a `file`");
    }
    digests.insert(artifact->first);
  }
  return digests;
}

void read_tool_table(const JsonView& json, const Path& folder, Lock& lock) {
  json.expect_format(lock_tool_format);
  for (const JsonView& item : json["artifacts"].items()) {
    LockedArtifact artifact = read_artifact(item, folder);
    lock.artifacts.emplace(artifact.sha256, artifact);
  }
  for (const JsonView& item : json["hosts"].items()) {
    LockedHost host{item["name"].str(), read_marker(item["marker"]), read_names(item["requested"]),
                    read_names(item["gpu"]), read_names(item["without"])};
    host.with = read_artifact_digests(item["with"], lock);
    host.interpreter = read_artifact_digests(item["interpreter"], lock);
    host.hardware = item["hardware"].str_or();
    lock.hosts.push_back(std::move(host));
  }
}

void check_version(const JsonView& json, const Path& path) {
  if (json["lock-version"].is_null()) {
    throw Error(ErrorKind::usage,
                fmt::format("{} is not a pylock.toml: it has no `lock-version`", path.string()),
                "make one with `tfget lock`, `pip lock` or `uv export -o pylock.toml`");
  }
  if (json["lock-version"].as<Version>().part(0) != 1) {
    throw Error(ErrorKind::usage,
                fmt::format("{} has lock-version {}, and this tfget reads 1.x", path.string(),
                            json["lock-version"].str()),
                "upgrade tfget");
  }
}

Strings unknown_keys(const JsonView& json, const Path& path) {
  std::set<std::string> unknown;
  const auto note = [&](const JsonView& table, const auto& known) {
    for (const auto& [key, value] : table.members()) {
      if (!includes(known, key)) {
        unknown.insert(fmt::format("{} has the key {}, which this tfget does not know",
                                   path.string(), quoted_input(key)));
      }
    }
  };
  note(json, top_keys);
  for (const JsonView& package : json["packages"].items()) {
    note(package, package_keys);
  }
  return {unknown.begin(), unknown.end()};
}

}  // namespace

std::string read_lock_text(const Path& path) {
  return decode_text(read_file(path, largest_lock));
}

Lock Lock::parse(std::string_view text, const Path& path) {
  const Json document = parse_toml(text, path.string());
  return from_json(document.view(), path);
}

Lock Lock::from_json(const JsonView& json, const Path& path) {
  const Path folder = normal_path(path).parent_path();
  check_version(json, path);
  Lock lock{.created_by = json["created-by"].str_or(),
            .environments = mapped(json["environments"].items(), read_marker),
            .requires_python = read_pythons(json["requires-python"]),
            .extras = read_names(json["extras"]),
            .groups = read_names(json["dependency-groups"]),
            .default_groups = read_names(json["default-groups"]),
            .warnings = unknown_keys(json, path)};
  for (const JsonView& package : json["packages"].items()) {
    lock.packages.push_back(read_package(package, folder));
  }
  if (const JsonView ours = json["tool"]["tfget"]; !ours.is_null()) {
    read_tool_table(ours, folder, lock);
  }
  return lock;
}

Lock Lock::read(const Path& path) {
  return parse(read_lock_text(path), path);
}

bool is_lock_file(const Path& path) {
  if ((lower(path.extension().string()) == ".toml" && path.filename() != "pyproject.toml") ||
      is_uv_lock(path)) {
    return true;
  }
  // A pipe can be read only once, and is left to the reader of requirements.
  const std::string text = is_file(path) ? read_lock_text(path) : "";
  return std::ranges::any_of(lines(text), [](std::string_view line) {
    return consume(line, "lock-version") && trim(line).starts_with('=') &&
           !trim(line).starts_with("==");
  });
}

bool is_standard_lock_name(std::string_view filename) {
  const Strings parts = split(filename, '.');
  return parts.front() == "pylock" && parts.back() == "toml" &&
         (parts.size() == 2 || (parts.size() == 3 && !parts[1].empty()));
}

}  // namespace tfget::inline lock
