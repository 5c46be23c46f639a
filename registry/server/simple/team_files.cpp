#include "registry/server/simple/team_files.hpp"

#include "registry/choose/family.hpp"
#include "registry/server/simple/shim_wheel.hpp"
#include "schema/archive/wheel.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline server {
namespace {

constexpr std::size_t most_remembered = 50'000;

ServerResponse lasting_bytes(std::string bytes) {
  return ServerResponse::text("application/octet-stream", std::move(bytes))
      .set("Cache-Control", "public, max-age=31536000, immutable");
}

}  // namespace

BuildsOf builds_on(const RegistrySnapshot& snapshot) {
  return [&snapshot](const std::string& project) { return *snapshot.builds_of(project); };
}

std::optional<Digest> TeamFiles::metadata_digest(const RegistrySnapshot& snapshot,
                                                 const Statement& statement) {
  // Without the wheel, its download should be what fails, as that says why.
  if (!snapshot.path_of_blob(statement.artifact.sha256)) {
    return std::nullopt;
  }
  std::unique_lock lock(m_mutex);
  if (const auto known = m_metadata.find(statement.manifest.sha256); known != m_metadata.end()) {
    return known->second;
  }
  lock.unlock();
  const auto path = snapshot.path_of_blob(statement.manifest.sha256);
  const std::string text = path ? snapshot.files().read(*path, limits::manifest).value_or("") : "";
  if (Digest::of(text) != statement.manifest.sha256) {
    return std::nullopt;
  }
  lock.lock();
  if (m_metadata.size() >= most_remembered) {
    m_metadata.clear();
  }
  for (const ManifestFile& file : Manifest::parse(text, "a manifest").files) {
    if (const auto [folder, rest] = cut(file.path, "/");
        folder.ends_with(".dist-info") && rest == "METADATA") {
      return m_metadata[statement.manifest.sha256] = file.sha256;
    }
  }
  return std::nullopt;
}

PageFile TeamFiles::describe(const RegistrySnapshot& snapshot, const Offered& offered,
                             const std::string& root) {
  const Build& build = offered.build->build;
  PageFile entry{offered.build->file};
  IndexFile& file = entry.file;
  file.filename = offered.filename;
  file.requires_python = build.requires_python;
  file.yanked = offered.yanked;
  entry.link = fmt::format("{}files/{}/{}/{}", root, build.name, file.sha256.value().hex(),
                           percent_encode(file.filename));
  const auto name = WheelName::try_parse(offered.filename);
  if (!name) {
    return entry;
  }
  if (name->name == build.name) {
    file.metadata_sha256 = metadata_digest(snapshot, offered.build->listed.value().statement());
  } else {
    const ShimWheel stand_in(name->name, build);
    file.sha256 = Digest::of(stand_in.wheel);
    file.size = stand_in.wheel.size();
    file.metadata_sha256 = Digest::of(stand_in.metadata);
  }
  file.has_metadata = file.metadata_sha256.has_value();
  return entry;
}

ServerResponse TeamFiles::serve(const ServerRequest& request, const std::string& project,
                                const std::string& sha256, std::string_view filename) {
  const auto snapshot = request.service().snapshot();
  const bool wants_metadata = consume_end(filename, ".metadata");
  const auto name = WheelName::try_parse(filename);
  const auto digest = Digest::try_parse(sha256);
  const CandidatePtr found = digest ? snapshot->find(project, *digest) : nullptr;
  const bool is_listed =
      found && (found->is_sdist ? filename == found->file.filename && !wants_metadata
                                : name && found->build.tag.needs_python() &&
                                      name->version == found->build.version &&
                                      family_names(name->name) == family_names(project));
  if (!is_listed) {
    const auto deletion = digest && !found ? lookup(*snapshot->deletions(), *digest) : std::nullopt;
    throw deletion ? HttpError(410, fmt::format("{} {}", deletion->filename, deletion->text()))
                   : HttpError(404, fmt::format("this registry has no file {} with that digest",
                                                quoted_input(filename)));
  }
  if (name && name->name != project) {
    ShimWheel stand_in(name->name, found->build);
    return lasting_bytes(std::move(wants_metadata ? stand_in.metadata : stand_in.wheel));
  }
  const auto path = snapshot->path_of_blob(*digest);
  if (path && wants_metadata) {
    return lasting_bytes(read_wheel_metadata(Zip(*snapshot->files().open(*path))));
  }
  auto blob = path ? request.service().file(request.http(), split(*path, '/')) : std::nullopt;
  if (!blob) {
    // pip shows the reason phrase, and never the body.
    const std::string why =
        fmt::format("{} ({}) is not mirrored here", found->build.title(), digest->short_hex());
    ServerResponse reply = ServerResponse::text(
        "text/plain; charset=utf-8",
        why + "; `tfget mirror sync` with this machine's --host adds it\n", 404);
    reply.reason = why;
    return reply;
  }
  blob->reusable_seconds = 0;  // It would crowd out the pages.
  return std::move(*blob);
}

}  // namespace tfget::inline server
