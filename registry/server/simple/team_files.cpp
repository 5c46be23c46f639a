#include "registry/server/simple/team_files.hpp"

#include "registry/choose/family.hpp"
#include "registry/server/simple/stand_in.hpp"
#include "schema/archive/wheel.hpp"

namespace tfget {
namespace {

constexpr std::size_t most_remembered = 50'000;

Reply lasting_bytes(std::string bytes) {
  return Reply::text("application/octet-stream", std::move(bytes))
      .set("Cache-Control", "public, max-age=31536000, immutable");
}

}  // namespace

BuildsOf builds_on(const Shelf& shelf) {
  return [&shelf](const std::string& project) { return *shelf.builds_of(project); };
}

std::optional<Digest> TeamFiles::metadata_digest(const Shelf& shelf, const Statement& statement) {
  // Without the wheel, its download should be what fails, as that says why.
  if (!shelf.path_of_blob(statement.artifact.sha256)) {
    return std::nullopt;
  }
  std::unique_lock lock(m_mutex);
  if (const auto known = m_metadata.find(statement.manifest.sha256); known != m_metadata.end()) {
    return known->second;
  }
  lock.unlock();
  const auto path = shelf.path_of_blob(statement.manifest.sha256);
  const std::string text = path ? shelf.files().read(*path, limits::manifest).value_or("") : "";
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

PageFile TeamFiles::describe(const Shelf& shelf, const Offered& offered, const std::string& root) {
  const Build& build = offered.build->build;
  PageFile entry{offered.build->file};
  IndexFile& file = entry.file;
  file.filename = offered.name.str();
  file.requires_python = build.requires_python;
  file.yanked = offered.yanked;
  entry.link = fmt::format("{}files/{}/{}/{}", root, build.name, file.sha256.value().hex(),
                           percent_encode(file.filename));
  if (offered.name.name == build.name) {
    file.metadata_sha256 = metadata_digest(shelf, offered.build->listed.value().statement());
  } else {
    const StandIn stand_in(offered.name.name, build);
    file.sha256 = Digest::of(stand_in.wheel);
    file.size = stand_in.wheel.size();
    file.metadata_sha256 = Digest::of(stand_in.metadata);
  }
  file.has_metadata = file.metadata_sha256.has_value();
  return entry;
}

Reply TeamFiles::serve(const Call& call, const std::string& project, const std::string& sha256,
                       std::string_view filename) {
  const auto shelf = call.service().shelf();
  const bool wants_metadata = consume_end(filename, ".metadata");
  const auto name = WheelName::try_parse(filename);
  const auto digest = Digest::try_parse(sha256);
  const CandidatePtr found = digest ? shelf->find(project, *digest) : nullptr;
  if (!found || !name || !found->build.tag.needs_python() ||
      name->version != found->build.version || family_names(name->name) != family_names(project)) {
    throw HttpError(
        404, fmt::format("this registry has no wheel {} with that digest", quoted_input(filename)));
  }
  if (name->name != project) {
    StandIn stand_in(name->name, found->build);
    return lasting_bytes(std::move(wants_metadata ? stand_in.metadata : stand_in.wheel));
  }
  const auto path = shelf->path_of_blob(*digest);
  if (path && wants_metadata) {
    return lasting_bytes(read_wheel_metadata(Zip(*shelf->files().open(*path))));
  }
  auto blob = path ? call.service().file(call.request(), split(*path, '/')) : std::nullopt;
  if (!blob) {
    // pip shows the reason phrase, and never the body.
    const std::string why =
        fmt::format("{} ({}) is not mirrored here", found->build.title(), digest->short_hex());
    Reply reply =
        Reply::text("text/plain; charset=utf-8",
                    why + "; `tfget mirror sync` with this machine's --host adds it\n", 404);
    reply.reason = why;
    return reply;
  }
  blob->reusable_seconds = 0;  // It would crowd out the pages.
  return std::move(*blob);
}

}  // namespace tfget
