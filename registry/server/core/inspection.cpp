#include "registry/server/core/inspection.hpp"

#include "registry/inspect/packing.hpp"
#include "registry/inspect/secrets.hpp"
#include "registry/server/core/limits.hpp"
#include "registry/server/http/message.hpp"
#include "schema/archive/pack/reader.hpp"
#include "schema/base/files.hpp"
#include "schema/base/process.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline server {
namespace {

constexpr std::string_view inspect_job = "inspect";
constexpr std::string_view pack_job = "pack";

std::optional<BlobId> blob_in(const JsonView& json) {
  return json.is_null() ? std::nullopt : std::optional(BlobId::from_json(json));
}

Json describe(const File& file) {
  return BlobId{digest_of(file), file.size()}.to_json();
}

std::string fault_of(const File& pack, const std::string& manifest) {
  try {
    read_pack(pack, {pack.size(), Digest::of(manifest), manifest.size()});
    return {};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::integrity) {
      throw;
    }
    return error.what();
  }
}

Json inspect_here(const Path& name, const ArtifactHints& hints, const Path& pack,
                  const Path& results) {
  const Artifact artifact = Artifact::open(name, hints);
  if (normal_path(artifact.file()) != normal_path(name)) {
    fail(ErrorKind::usage, "{} only wraps {}; upload that file instead", name.string(),
         artifact.filename());
  }
  Reporter silent;
  const Manifest files = artifact.manifest(silent);
  const std::string manifest = files.str();
  write_file(results / "manifest", manifest, FileMode::plain, Durability::casual);
  Json result = Json::object(
      {{"filename", artifact.filename()},
       {"file", describe(File::open(name))},
       {"build", artifact.inspect().to_json()},
       {"worth_packing", artifact.kind() != ArtifactKind::sdist && is_worth_packing(files)},
       {"secrets", mapped(filtered(secrets_in(artifact), std::not_fn(&PackedSecret::is_doubtful)),
                          &PackedSecret::text)}});
  if (!pack.empty()) {
    const File packed = File::open(pack);
    result.set("pack", describe(packed)).set("pack_fault", fault_of(packed, manifest));
  }
  return result;
}

Json pack_here(const Path& name, const Path& pack) {
  Reporter silent;
  const auto made = make_pack(Artifact::open(name), pack, silent);
  return Json::object({{"pack", made ? made->to_json() : Json()}});
}

/// Runs a job in the child, which leaves its answer in `results`.
Json run_apart(std::string_view job, const Path& file, const ArtifactHints& hints, const Path& pack,
               const Path& results) {
  // It runs in the file's folder, so that its messages name the file as the publisher did.
  const ProcessResult ended =
      run_process({.arguments = {own_executable().string(), std::string(inspection_command),
                                 file.filename().string(), results.string(), hints.name,
                                 hints.version, pack.string(), std::string(job)},
                   .environment = {{"TMPDIR", results.string()}},
                   .folder = file.parent_path(),
                   .time_limit_seconds = limits::inspection_seconds});
  if (ended.exit_code == 127) {
    fail(ErrorKind::failure, "cannot start the inspector: {}", trim(ended.errors));
  }
  if (!ended.succeeded()) {
    fail(ErrorKind::usage,
         "the inspection of the file {}; it is limited to {} seconds and {} bytes of memory",
         ended.ending(), limits::inspection_seconds, limits::inspection_memory);
  }
  Json document = Json::parse(read_file(results / "result", limits::metadata_file),
                              "the inspection", ErrorKind::failure);
  if (const JsonView result = document.view(); !result["error"].is_null()) {
    throw Error(result["ours"].boolean() ? ErrorKind::failure : ErrorKind::usage,
                result["error"].str(), result["hint"].str_or(), result["details"].strings());
  }
  return document;
}

}  // namespace

int run_inspection(const Strings& arguments) {
  limit_own_resources(limits::inspection_memory, limits::unpacked);
  const Path results = arguments.at(1);
  const Path pack = arguments.at(4);
  Json result;
  try {
    result = arguments.at(5) == pack_job
                 ? pack_here(arguments.at(0), pack)
                 : inspect_here(
                       arguments.at(0),
                       {.name = arguments.at(2), .version = arguments.at(3), .may_be_sdist = true},
                       pack, results);
  } catch (const Error& error) {
    result = Json::object({{"error", error.what()},
                           {"hint", error.hint()},
                           {"details", error.details()},
                           {"ours", error.kind() == ErrorKind::failure}});
  } catch (const std::bad_alloc&) {
    result = Json::object(
        {{"error", fmt::format("inspecting the file takes more memory than the limit of {} bytes",
                               limits::inspection_memory)}});
  }
  write_file(results / "result", result.dump(), FileMode::plain, Durability::casual);
  return 0;
}

Inspection inspect_apart(const Path& file, const ArtifactHints& hints, const Path& pack) {
  const TempDir results(file.parent_path().parent_path());
  const Json document = run_apart(inspect_job, file, hints, pack, results.path());
  const JsonView result = document.view();
  std::string manifest = read_file(results.path() / "manifest", limits::manifest);
  Statement statement{.filename = result["filename"].str(),
                      .artifact = blob_in(result["file"]).value(),
                      .manifest = BlobId::of(manifest),
                      .build = Build::from_json(result["build"]),
                      .pack = blob_in(result["pack"])};
  return {std::move(statement), std::move(manifest), result["pack_fault"].str_or(),
          result["worth_packing"].boolean(), result["secrets"].strings()};
}

std::optional<BlobId> pack_apart(const Path& file, const Path& pack) {
  const TempDir results(file.parent_path().parent_path());
  const Json document = run_apart(pack_job, file, {}, pack, results.path());
  return blob_in(document.view()["pack"]);
}

}  // namespace tfget::inline server
