#pragma once

#include <atomic>
#include <functional>

#include "client/lock/lock.hpp"
#include "client/sources/sources.hpp"

namespace tfget::inline lock {

/// Finds where a locked file is to be had: in the configured sources if they list its digest, and
/// otherwise where the lock says. Safe from several threads.
class Finder {
 public:
  /// Opens a registry that is not configured. The reader must outlive the candidates.
  using RegistryOpener = std::function<const RegistryReader&(const LockedSigner&)>;
  Finder(Sources& sources, RegistryOpener open_registry)
      : m_sources(&sources), m_open_registry(std::move(open_registry)) {}

  /// `locked` is the file as the lock gives it, and `signer` may be null. With `only_configured`,
  /// no root is taken from the lock.
  CandidatePtr find(const Candidate& locked, const LockedSigner* signer,
                    const std::vector<Host>& hosts, bool only_configured);

 private:
  CandidatePtr in_signers_registry(const Candidate& locked, const LockedSigner& signer,
                                   bool only_configured);
  CandidatePtr in_index(const Candidate& locked);

  Sources* m_sources;
  RegistryOpener m_open_registry;
  std::atomic<bool> m_index_is_down = false;
};

}  // namespace tfget::inline lock
