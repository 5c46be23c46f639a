#include "registry/read/trust_store.hpp"

#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"
#include "schema/model/manifest.hpp"
#include "schema/trust/policy.hpp"

namespace tfget::inline read {
namespace {

std::string remembered(const Path& path) {
  return is_file(path) ? read_file(path, limits::tuf_targets) : std::string();
}

void remember(const Path& path, std::string_view bytes) {
  if (remembered(path) != bytes) {
    write_file(path, bytes);
  }
}

}  // namespace

void TrustStore::warn(std::string_view message) const {
  if (m_reporter != nullptr) {
    m_reporter->warn(message);
  }
}

Digest TrustStore::pin(const std::string& root) const {
  if (const auto fingerprint = Digest::try_parse(trim(root))) {
    return *fingerprint;
  }
  if (!stamp_of(root)) {
    fail(ErrorKind::usage, "the root {} is neither a file nor a fingerprint of 64 hex digits",
         quoted_input(root));
  }
  const std::string bytes = read_json(root, limits::tuf_root).pretty();
  in_context(root + " is not a valid root.json", [&] { self_signed_root(bytes); });
  if (remembers()) {
    remember(root_file(root_fingerprint(bytes)), bytes);
  }
  return root_fingerprint(bytes);
}

std::string TrustStore::pinned_root(const Digest& fingerprint) const {
  return remembers() ? remembered(root_file(fingerprint)) : std::string();
}

Path TrustStore::memory_of(const Url& url, const Digest& fingerprint) const {
  const std::string name = Digest::of(fingerprint.hex() + url.as_folder().str()).hex();
  return remembers() ? m_folder / "seen" / name.substr(0, 32) : Path();
}

std::string TrustStore::broken_pin(const std::string& project, std::string_view publisher,
                                   const PublicKey& key) const {
  const auto pin = m_pins.find(project);
  if (pin == m_pins.end()) {
    return {};
  }
  if (publisher == registry_publisher) {
    return fmt::format(
        "{} is pinned to its publishers, and this build was uploaded without a publisher's "
        "signature",
        project);
  }
  return pin->second.contains(key.id())
             ? ""
             : fmt::format("it is signed by {} with key {}, which is not pinned for {}", publisher,
                           key.id().substr(0, 12), project);
}

void TrustStore::refuse_if_pinned(const std::string& project) const {
  if (is_pinned(project)) {
    throw Error(ErrorKind::integrity,
                fmt::format("{} is pinned to its publishers, so it is never taken from a Python "
                            "index",
                            project),
                fmt::format("add a registry that has it, or run `tfget pin remove {}`", project));
  }
}

std::optional<std::string> FetchedMetadata::fetch(const std::string& file, std::uint64_t limit) {
  const Url url = m_url.resolve(percent_encode(file));
  // The next root and the timestamp are the two answers that change.
  const bool is_root = file.ends_with(".root.json");
  const HttpHeaders fresh{{"cache-control", "no-cache"}};
  if (url.is_file() && contains(file, "/")) {
    return std::nullopt;  // No file has such a name, and as a path it could leave the folder.
  }
  auto document =
      m_fetcher->fetch(url, limit, is_root || file == "timestamp.json" ? fresh : HttpHeaders(),
                       is_root ? Fetcher::Forbidden::is_missing : Fetcher::Forbidden::is_error);
  return document ? std::optional(std::move(document->bytes)) : std::nullopt;
}

std::string FetchedMetadata::recall(const std::string& role) {
  return m_memory.empty() ? std::string() : remembered(path_of(role));
}

void FetchedMetadata::keep(const std::string& role, const std::string& bytes) {
  if (!m_memory.empty()) {
    remember(path_of(role), bytes);
  }
}

Url url_under(const Url& folder, std::string_view path) {
  check_archive_path(path);
  return folder.as_folder().resolve(join(mapped(split(path, '/'), percent_encode), "/"));
}

}  // namespace tfget::inline read
