#include "registry/server/api/upload_handler.hpp"

#include "registry/choose/report.hpp"
#include "registry/inspect/cross_check.hpp"
#include "registry/read/api_codes.hpp"
#include "registry/server/core/permit.hpp"
#include "registry/server/simple/hiding.hpp"
#include "registry/server/simple/routes.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline server {
namespace {

constexpr std::size_t longest_filename = 255;

SignedStatement verified(const ServerRequest& request, const JsonView& body) {
  const JsonView envelope = body["envelope"];
  const Strings ids = mapped(envelope["signatures"].items(),
                             [](const JsonView& signature) { return signature["keyid"].str_or(); });
  const bool is_keyless = !body["key"].is_null() && request.grant().value().is_by_identity();
  const PublicKey key = is_keyless ? PublicKey::from_pem(body["key"].str(), "the key")
                                   : enrolled_key(*request.registry(), ids).second;
  std::optional<SignedStatement> statement;
  try {
    statement = SignedStatement::verify(envelope, key);
  } catch (const Error& error) {
    throw HttpError(422, error.what(), {}, error.details());
  }
  return is_keyless ? statement->signed_again(request.registry()->own_key(current_time()))
                    : *statement;
}

Overrides overrides_in(const JsonView& body) {
  constexpr std::size_t longest_origin = 2000;
  const std::string use = body["upstream"].str_or();
  if (!use.empty() && use != "hide" && use != "beside") {
    body["upstream"].reject("must be hide or beside");
  }
  if (body["origin"].str_or().size() > longest_origin) {
    body["origin"].reject(fmt::format("is longer than the limit of {} bytes", longest_origin));
  }
  return {.restate = body["restate"].boolean(),
          .replace = body["replace"].boolean(),
          .upstream = use.empty() ? UpstreamUse::unasked
                                  : (use == "hide" ? UpstreamUse::hidden : UpstreamUse::beside),
          .origin = {body["origin"].is_null() ? "" : body["origin"].as<Url>().recorded()}};
}

void expect_same_file(const Digest& stated, const Digest& received) {
  if (stated != received) {
    throw HttpError(422, "the file that arrived does not have the digest that was given for it",
                    "send it again",
                    {"expected sha256:" + stated.hex(), "received sha256:" + received.hex()});
  }
}

void hold_against(const Statement& stated, const Inspection& inspection) {
  const Statement& read = inspection.statement;
  expect_same_file(stated.artifact.sha256, read.artifact.sha256);
  if (stated.pack) {
    expect_same_file(stated.pack->sha256, read.pack.value_or(BlobId()).sha256);
  }
  Strings problems = misstatements(stated.build, read.build);
  if (stated.filename != read.filename) {
    problems.push_back(fmt::format("the statement calls the file {}, but its proper name is {}",
                                   stated.filename, read.filename));
  }
  if (stated.manifest.sha256 != read.manifest.sha256 ||
      stated.manifest.size != read.manifest.size) {
    problems.emplace_back("the signed manifest does not match the file");
  }
  if (!inspection.pack_fault.empty()) {
    problems.push_back("the pack's contents differ from those of the uploaded file: " +
                       inspection.pack_fault);
  }
  if (stated.smoke_script.size() > limits::smoke_script) {
    problems.push_back(
        fmt::format("the smoke script is longer than the limit of {} bytes", limits::smoke_script));
  }
  if (!problems.empty()) {
    throw HttpError(422,
                    "the signed statement does not agree with what the server reads from the file",
                    stated.build.inspector == read.build.inspector
                        ? ""
                        : "publish with the release of tfget that the server runs",
                    problems);
  }
}

}  // namespace

std::pair<std::string, PublicKey> enrolled_key(Registry& registry, const Strings& ids) {
  const std::string ask =
      "ask the registry's administrator for a `tfget join` line, or to run `tfget registry "
      "publisher add`";
  for (const auto& [name, key] : registry.publishers()) {
    try {
      if (includes(ids, key.id())) {
        return {registry.publisher_of(key), key};
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::integrity) {
        throw;
      }
      throw HttpError(422, error.what(), ask);
    }
  }
  throw HttpError(422,
                  fmt::format("the key {} is not an enrolled publisher of this registry",
                              quoted_input(ids.empty() ? "" : ids[0].substr(0, 12))),
                  ask);
}

StagedUpload::StagedUpload(const Uploads& uploads, const std::string& filename)
    : m_folder(uploads.folder()), m_path(m_folder.path() / "file" / filename) {
  check_archive_path(filename);
  if (contains(filename, "/") || filename.size() > longest_filename) {
    fail(ErrorKind::usage, "{} is not a file's name of up to {} bytes", quoted_input(filename),
         longest_filename);
  }
  make_directories(m_path.parent_path());
}

std::optional<Json> UploadHandler::take_signed(const ServerRequest& request, const JsonView& body) {
  const Overrides overrides = overrides_in(body);
  const SignedStatement signed_statement = verified(request, body);
  request.require_project(signed_statement.statement().build.name);
  const Grant sender = *request.grant();
  const std::string name = fmt::format("{} {}", sender.name, Digest::of(body.copy().dump()).hex());
  return m_jobs.result_of(
      name, [=, this] { return check_and_list(sender, signed_statement, overrides); });
}

Inspection UploadHandler::inspect(const StagedUpload& upload, const ArtifactHints& hints) {
  const Permit permit(m_inspecting);
  return inspect_apart(upload.path(), hints, is_file(upload.pack()) ? upload.pack() : Path());
}

void UploadHandler::bring_in(const Grant& sender, const BlobId& blob, std::string_view what,
                             const Path& to) {
  const std::uint64_t held = m_uploads.received(sender, blob);
  if (held == blob.size && held > 0) {
    return m_uploads.copy_out(sender, blob, to);
  }
  // The answer to an earlier call may have been lost, and the file be in already.
  const auto tree = m_service->tree();
  const auto stored = tree->find(blob.path());
  if (!stored || stored->size != blob.size) {
    throw Error(ErrorKind::usage,
                fmt::format("the server has {} of the {}'s {} bytes", held, what, blob.size),
                fmt::format("upload the {} first", what))
        .with_code(upload_incomplete_code);
  }
  tree->copy_out(*stored, to);
}

Json UploadHandler::check_and_list(const Grant& sender, const SignedStatement& signed_statement,
                                   const Overrides& overrides) {
  const Statement& stated = signed_statement.statement();
  const StagedUpload upload(m_uploads, stated.filename);
  bring_in(sender, stated.artifact, "file", upload.path());
  if (stated.pack) {
    bring_in(sender, *stated.pack, "pack", upload.pack());
  }
  const auto discard_uploads = [&] {
    m_uploads.remove(sender, stated.artifact);
    if (stated.pack) {
      m_uploads.remove(sender, *stated.pack);
    }
  };
  try {
    const Inspection inspection =
        inspect(upload, stated.build.tag.needs_python()
                            ? ArtifactHints()
                            : ArtifactHints{stated.build.name, stated.build.version.str()});
    hold_against(stated, inspection);
    Json answer = list(sender, signed_statement, upload, inspection, overrides);
    discard_uploads();
    return answer;
  } catch (const Error& error) {
    // The same upload may go in once its publisher has said what becomes of the upstream's project.
    if (error.kind() != ErrorKind::usage || error.code() == hides_upstream_code) {
      throw;
    }
    discard_uploads();
    // Damage on the way is the likelier cause, and the more useful to name.
    expect_same_file(stated.artifact.sha256, digest_of(File::open(upload.path())));
    throw;
  }
}

Json UploadHandler::take_unsigned(const ServerRequest& request, const StagedUpload& wheel,
                                  const std::optional<Digest>& sha256) {
  Inspection inspection = inspect(wheel, {});
  Statement& statement = inspection.statement;
  expect_same_file(sha256.value_or(statement.artifact.sha256), statement.artifact.sha256);
  if (!statement.build.tag.needs_python()) {
    fail(ErrorKind::usage, "{} is neither a wheel nor a source archive with a PKG-INFO",
         wheel.path().filename().string());
  }
  request.require_project(statement.build.name);
  if (!inspection.secrets.empty()) {
    throw Error(ErrorKind::usage,
                fmt::format("{} seems to hold a secret: {}", statement.filename,
                            join_briefly(inspection.secrets)),
                "build it again without the secret, or use `tfget publish --allow-secrets`");
  }
  statement.build.leaks.clear();
  const SignedStatement signed_statement =
      SignedStatement::sign(statement, request.registry()->own_key(current_time()));
  Json answer = list(*request.grant(), signed_statement, wheel, inspection, {});
  if (inspection.is_worth_packing &&
      answer.view()["status"].str() == to_string(Registry::Outcome::added)) {
    const std::scoped_lock lock(m_mutex);
    m_pack_jobs.remove_if([](const auto& job) {
      return job.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    m_pack_jobs.push_back(std::async(std::launch::async, &UploadHandler::add_pack, this,
                                     std::move(statement), std::move(inspection.manifest)));
  }
  return answer;
}

void UploadHandler::add_pack(Statement statement, const std::string& manifest) {
  const Permit permit(m_packing);
  try {
    throw_if_interrupted();
    const StagedUpload upload(m_uploads, statement.filename);
    m_service->tree()->copy_out({statement.artifact.path(), statement.artifact.size},
                                upload.path());
    statement.pack = pack_apart(upload.path(), upload.pack());
    if (statement.pack) {
      const Service::Lease registry = m_service->registry();
      registry->publish_file(SignedStatement::sign(statement, registry->own_key(current_time())),
                             upload.path(), manifest, {.restate = true}, current_time(),
                             upload.pack());
    }
  } catch (const std::exception& error) {
    m_service->log().warn(
        fmt::format("no pack was made for {}: {}", statement.filename, error.what()));
  }
}

Json UploadHandler::list(const Grant& sender, const SignedStatement& signed_statement,
                         const StagedUpload& upload, const Inspection& inspection,
                         Overrides overrides) {
  const Statement& statement = signed_statement.statement();
  Strings warnings = settle_upstream_use(*m_service, m_chain, statement.build.name,
                                         {team_file_at(upload.path(), statement)}, overrides);
  expect_name_free(*m_service, m_chain, statement, overrides);
  const auto published = m_service->registry(sender.name)
                             ->publish_file(signed_statement, upload.path(), inspection.manifest,
                                            overrides, current_time(), upload.pack());
  extend(warnings, index_warnings(*m_service, statement.build));
  return publication_json(statement, to_string(published.outcome), published.listing)
      .set("replaced", published.replaced)
      .set("warnings", warnings);
}

}  // namespace tfget::inline server
