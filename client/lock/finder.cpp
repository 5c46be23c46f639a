#include "client/lock/finder.hpp"

#include <algorithm>

#include "registry/choose/built_from.hpp"
#include "registry/choose/select.hpp"
#include "schema/base/files.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline lock {
namespace {

CandidatePtr in_registry(const RegistryReader& registry, const Candidate& locked,
                         const std::vector<Host>& hosts) {
  const Digest& sha256 = locked.file.sha256.value();
  for (ListedBuild& listed : registry.builds_of(locked.build.name, Distrusted::kept)) {
    CandidatePtr found = candidate_from(registry, std::move(listed));
    if (found->file.sha256 == sha256 ||
        (locked.is_sdist && has_digest_among(*found, {sha256}) &&
         judge_all(found->build, hosts, Device::cpu, {lenient_causes.begin(), lenient_causes.end()})
                 .verdict() != Verdict::fails)) {
      return found;
    }
  }
  return nullptr;
}

Error not_listed(const RegistryReader& registry, const Candidate& locked) {
  if (const auto deletion = lookup(registry.deletions(), locked.file.sha256.value())) {
    return {ErrorKind::integrity,
            fmt::format("in the registry {}, the locked {} {}", registry.address().name,
                        locked.file.filename, deletion->text()),
            "lock again"};
  }
  return {ErrorKind::integrity,
          fmt::format("the registry {} does not list the locked {}", registry.address().name,
                      locked.file.filename),
          "use the source that the lock was made from, or lock again",
          {"locked sha256:" + locked.file.sha256.value().hex(),
           fmt::format("a project that is in a registry is taken from no other source, unless its "
                       "administrator runs `tfget registry upstream allow DIR {}`",
                       locked.build.name)}};
}

void expect_signer(const Candidate& found, const LockedSigner& signer) {
  const ListedBuild& listed = found.listed.value();
  const std::string key = listed.signed_statement.signer().id();
  if (key != signer.key) {
    throw Error(ErrorKind::integrity,
                fmt::format("{} is not signed by the key that the lock names", found.file.filename),
                "if the change is expected, lock again",
                {fmt::format("locked   {} ({})", signer.key, signer.publisher),
                 fmt::format("received {} ({})", key, listed.listing.publisher)});
  }
}

}  // namespace

CandidatePtr Finder::in_signers_registry(const Candidate& locked, const LockedSigner& signer,
                                         bool only_configured) {
  if (only_configured) {
    throw Error(ErrorKind::no_fit,
                fmt::format("no configured registry lists {}, and with --require-signed tfget does "
                            "not trust a root that only the lock file names",
                            locked.file.filename),
                "if you trust it: " +
                    shell_command({"tfget", "source", "add", "NAME", signer.registry.shown(),
                                   "--root", signer.root.hex()}));
  }
  const RegistryReader& registry = m_open_registry(signer);
  CandidatePtr found = in_registry(registry, locked, {});
  if (!found) {
    throw not_listed(registry, locked);
  }
  return found;
}

CandidatePtr Finder::in_index(const Candidate& locked) {
  const IndexFile& wanted = locked.file;
  if (m_index_is_down || (wanted.url.is_file() && is_file(wanted.url.file_path()))) {
    return nullptr;
  }
  try {
    for (const CandidatePtr& listed : m_sources->candidates(locked.build.name)) {
      const IndexFile& file = listed->file;
      // A folder of wheels gives no digests.
      const bool same =
          file.sha256 ? file.sha256 == wanted.sha256
                      : file.filename == wanted.filename &&
                            (!listed->variant || file.url.recorded() == wanted.url.recorded()) &&
                            (!file.url.is_file() ||
                             digest_of(File::open(file.url.file_path())) == wanted.sha256);
      if (same && listed->origin == Origin::index) {
        Candidate found = *listed;
        found.file.sha256 = wanted.sha256;
        found.file.size = wanted.size ? wanted.size : file.size;
        found.index_gave_digest = true;
        return shared(std::move(found));
      }
    }
  } catch (const Error& error) {
    if (error.code() == disputed_code) {
      return nullptr;  // The lock's own digest and URL settle it.
    }
    if (error.kind() != ErrorKind::unreachable) {
      throw;
    }
    m_index_is_down = true;
  }
  return nullptr;
}

CandidatePtr Finder::find(const Candidate& locked, const LockedSigner* signer,
                          const std::vector<Host>& hosts, bool only_configured) {
  CandidatePtr found;
  for (const auto& registry : m_sources->registries()) {
    found = found ? found : in_registry(*registry, locked, hosts);
  }
  const RegistryReader* holder = m_sources->holder_of(locked.build.name);
  if (!found && signer == nullptr && locked.origin == Origin::index) {
    found = in_index(locked);
  }
  const bool is_shared =
      holder != nullptr && signer == nullptr && holder->policy().shares(locked.build.name);
  if (!found && holder != nullptr && !is_shared && locked.origin != Origin::direct) {
    throw not_listed(*holder, locked);
  }
  if (!found && signer != nullptr) {
    found = in_signers_registry(locked, *signer, only_configured);
  }
  if (signer != nullptr) {
    expect_signer(*found, *signer);
  }
  Candidate result = found ? *found : locked;
  // A wheel that stands for a source archive has none of its hashes.
  if (result.file.sha256 == locked.file.sha256) {
    result.file.hashes.insert(locked.file.hashes.begin(), locked.file.hashes.end());
  }
  result.avoids_pack =
      result.listed &&
      (signer == nullptr || signer->manifest != result.listed->statement().manifest.sha256);
  return shared(std::move(result));
}

}  // namespace tfget::inline lock
