#pragma once

#include <future>
#include <list>
#include <mutex>
#include <optional>
#include <semaphore>

#include "registry/server/api/jobs.hpp"
#include "registry/server/api/uploads.hpp"
#include "registry/server/core/inspection.hpp"
#include "registry/server/simple/upstream_chain.hpp"
#include "schema/base/files.hpp"

namespace tfget::inline server {

/// The first publisher whose key has one of these ids and may still sign, or else a 422.
std::pair<std::string, PublicKey> enrolled_key(Registry& registry, const Strings& ids);

/// An uploaded file under the name that its sender gave it, in a folder that goes with this object.
class StagedUpload {
 public:
  /// A 400 if `filename` is not one that a file can have. The file is not made.
  StagedUpload(const Uploads& uploads, const std::string& filename);
  const Path& path() const { return m_path; }
  /// Where its pack goes.
  Path pack() const { return m_folder.path() / "pack"; }

 private:
  TempDir m_folder;
  Path m_path;
};

/// Takes uploaded files into the registry. Each answer is what `tfget publish --json` prints.
class UploadHandler {
 public:
  explicit UploadHandler(Service& service)
      : m_service(&service), m_uploads(service), m_chain(service), m_jobs(service) {}

  Uploads& uploads() { return m_uploads; }

  /// Checks the signature, inspects the sender's upload, holds the statement against that, and
  /// lists it. Nothing if that takes longer than a proxy would wait: it goes on, and the same call
  /// again waits for more of it.
  /// A caller who came by an identity may sign with any key, and the registry signs in its place.
  std::optional<Json> take_signed(const ServerRequest& request, const JsonView& body);
  /// Inspects a wheel or a source archive, and signs what it found as the registry. `sha256` is
  /// what the sender expects. A large one gets its pack afterwards, as twine and its proxies would
  /// not wait.
  Json take_unsigned(const ServerRequest& request, const StagedUpload& wheel,
                     const std::optional<Digest>& sha256);

 private:
  Inspection inspect(const StagedUpload& upload, const ArtifactHints& hints);
  void bring_in(const Grant& sender, const BlobId& blob, std::string_view what, const Path& to);
  void add_pack(Statement statement, const std::string& manifest);
  Json check_and_list(const Grant& sender, const SignedStatement& signed_statement,
                      const Overrides& overrides);
  Json list(const Grant& sender, const SignedStatement& signed_statement,
            const StagedUpload& upload, const Inspection& inspection, Overrides overrides);

  Service* m_service;
  Uploads m_uploads;
  UpstreamChain m_chain;
  std::counting_semaphore<> m_inspecting{2};
  std::mutex m_mutex;
  std::counting_semaphore<> m_packing{1};
  // Last, so that they end before what they use.
  Jobs m_jobs;
  std::list<std::future<void>> m_pack_jobs;
};

}  // namespace tfget::inline server
