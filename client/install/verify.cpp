#include "client/install/verify.hpp"

#include <algorithm>

#include "client/install/records.hpp"
#include "client/install/staging.hpp"
#include "client/mirror/trees.hpp"
#include "registry/choose/family.hpp"
#include "schema/base/files.hpp"
#include "schema/base/parallel.hpp"

namespace tfget {
namespace {

constexpr std::size_t parallel_requests = 8;

void check_signature(const Receipt& receipt) {
  if (!receipt.signature) {
    return;
  }
  const SignedStatement verified =
      SignedStatement::verify(receipt.signature->envelope.view(), receipt.signature->key);
  const Statement& statement = verified.statement();
  if (statement.artifact.sha256 != receipt.sha256 ||
      statement.manifest.sha256 != receipt.manifest_sha256 ||
      !(statement.build.to_json() == receipt.build.to_json())) {
    fail(ErrorKind::integrity, "its receipt does not match what its publisher signed");
  }
}

/// Runs one check, and records its failure against the package unless it is of another kind.
template <class Check>
void noting_broken_trust(Verification& result, Check check) {
  try {
    check();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::integrity && error.kind() != ErrorKind::usage) {
      throw;
    }
    result.broken_trust.emplace_back(error.what());
    result.remedy = error.hint();
  }
}

/// Whether the registry vouches for what the receipt has. Where another key has come to sign the
/// very same statement, as after a rotation or a revocation, the receipt takes that signature.
bool follow_signer(Receipt& receipt, const ListedBuild& listed) {
  const SignedStatement& offered = listed.signed_statement;
  Receipt::Signature& held = receipt.signature.value();
  if (offered.signer() == held.key) {
    return offered.statement().manifest.sha256 == receipt.manifest_sha256;
  }
  if (offered.envelope().view()["payload"].str() != held.envelope.view()["payload"].str()) {
    return false;
  }
  held = {listed.listing.publisher, offered.signer(), offered.envelope(), held.root};
  return true;
}

std::string distrust_of(const Receipt& receipt, const TrustStore& trust) {
  const std::string& name = receipt.build.name;
  if (!receipt.revoked.empty()) {
    return receipt.revoked;
  }
  if (receipt.signature) {
    return trust.broken_pin(name, receipt.signature->publisher, receipt.signature->key);
  }
  return receipt.origin == Origin::index && trust.is_pinned(name)
             ? name + " is pinned to its publishers, and this came from a Python index"
             : "";
}

Judgement judge_installed(const Receipt& receipt, const Supplies& supplies, const Host& host,
                          std::set<Cause> ignored) {
  ignored.insert(receipt.ignored.begin(), receipt.ignored.end());
  if (receipt.build.kind == ArtifactKind::runtime ||
      !is_held_strictly(receipt.build.name, receipt.requested, receipt.signature.has_value())) {
    ignored.insert(lenient_causes.begin(), lenient_causes.end());
  }
  return judge_all(with_supplied(receipt.build, supplies, {}), {host},
                   receipt.build.uses_cuda() ? receipt.device : Device::cpu, ignored);
}

}  // namespace

std::optional<ErrorKind> Verification::failure() const {
  if (!broken_trust.empty() || !damage.empty() || !distrust.empty()) {
    return ErrorKind::integrity;
  }
  if (judgement.verdict() == Verdict::fails) {
    return ErrorKind::no_fit;
  }
  if (smoke && smoke->failed()) {
    return ErrorKind::smoke;
  }
  return is_newly_yanked() ? std::optional(ErrorKind::failure) : std::nullopt;
}

CandidatePtr Verifier::ask_source(Verification& result) {
  Receipt& receipt = *result.package.receipt;
  CandidatePtr found;
  if (receipt.signature) {
    const RegistryReader& registry = m_open_registry(receipt);
    for (auto& listed : registry.builds_of(receipt.build.name, Distrusted::kept)) {
      if (listed.statement().artifact.sha256 == receipt.sha256) {
        found = tfget::candidate_from(registry, std::move(listed));
      }
    }
    receipt.revoked = registry.revocation_of(receipt.signature->key);
    // A registry lists a build for good, but an administrator's tree only until it is pruned.
    if (const auto pruned = found ? std::nullopt : find_pruned(registry, receipt.sha256)) {
      receipt.yanked = pruned->yanked;
      receipt.yanks_checked = current_time();
      return nullptr;
    }
    if (!found && is_mirror_publisher(receipt.signature->publisher)) {
      fail(ErrorKind::unreachable, "the mirror {} no longer has the file", registry.address().name);
    }
    if (!found) {
      fail(ErrorKind::integrity, "the registry {} does not list this build",
           registry.address().name);
    }
    if (!follow_signer(receipt, *found->listed)) {
      fail(ErrorKind::integrity,
           "the registry {} lists this build with another signature than its receipt has",
           registry.address().name);
    }
    receipt.revoked = registry.revocation_of(receipt.signature->key);
  } else {
    const PythonIndex* index = m_sources->index();
    if (index == nullptr) {
      fail(ErrorKind::unreachable, "no Python index is in use");
    }
    for (IndexFile& file : index->files_of(receipt.build.name)) {
      if (file.filename == receipt.filename &&
          file.sha256.value_or(receipt.sha256) == receipt.sha256) {
        found = candidate_from(receipt);
        found->file.url = std::move(file.url);
        found->file.yanked = std::move(file.yanked);
      }
    }
    if (!found) {
      index->expect_admitted(receipt.build.name);
      fail(ErrorKind::unreachable, "the Python index in use does not list this file");
    }
  }
  receipt.yanked = found->file.yanked;
  receipt.yanks_checked = current_time();
  return found;
}

void Verifier::ask_sources(std::vector<Verification>& results, std::vector<CandidatePtr>& listed) {
  // An index that cannot be reached is not waited for once for each package.
  std::mutex mutex;
  std::string index_problem;
  parallel_for(
      results.size(),
      [&](std::size_t index) {
        Verification& result = results[index];
        const auto& receipt = result.package.receipt;
        if (!receipt || !can_be_yanked(receipt->origin) || !result.broken_trust.empty()) {
          return;
        }
        if (const std::scoped_lock lock(mutex);
            receipt->origin == Origin::index && !index_problem.empty()) {
          result.source_problem = index_problem;
          return;
        }
        try {
          noting_broken_trust(result, [&] { listed[index] = ask_source(result); });
        } catch (const Error& error) {
          if (error.kind() != ErrorKind::unreachable && error.kind() != ErrorKind::failure) {
            throw;
          }
          result.source_problem = error.what();
          const std::scoped_lock lock(mutex);
          if (receipt->origin == Origin::index &&
              result.source_problem.starts_with("cannot read")) {
            index_problem = result.source_problem;
          }
        }
      },
      parallel_requests);
}

void Verifier::repair(Verification& result, CandidatePtr candidate, const Environment& environment,
                      const EnvironmentLock& lock) {
  const Receipt& receipt = *result.package.receipt;
  const Provenance provenance{
      std::ranges::any_of(
          receipt.generated,
          [](const ManifestFile& file) { return file.path.ends_with("/REQUESTED"); }),
      receipt.origin == Origin::direct ? direct_url_json(candidate->file) : "", true,
      receipt.preload};
  const auto replacements = [&] {
    if (receipt.origin == Origin::direct && receipt.build.kind == ArtifactKind::wheel &&
        !candidate->file.url.filename().ends_with(".whl")) {
      candidate = m_acquirer->direct(
          candidate->file.url,
          std::nullopt);  // The wheel is inside it, and its manifest is checked below.
    }
    m_acquirer->acquire({candidate}, &environment.python());
    std::vector<WheelFile> files =
        files_to_install(*candidate->unpacked, receipt.build, environment.layout(), provenance)
            .files;
    std::set<Path> damaged;
    for (const Damage& damage : result.damage) {
      damaged.insert(damage.path);
    }
    std::erase_if(files, [&](const WheelFile& file) { return !damaged.contains(file.target); });
    return files;
  };
  // The cached file may be the damaged one itself, under another name and with its time put back.
  const auto is_sound = [](const WheelFile& file) {
    return file.source.empty() || digest_of(File::open(file.source)) == file.expected.sha256;
  };
  std::vector<WheelFile> files = replacements();
  if (!std::ranges::all_of(files, is_sound)) {
    m_acquirer->refetch(*candidate);
    files = replacements();
  }
  if (Digest::of(candidate->unpacked->manifest_text) != receipt.manifest_sha256) {
    throw Error(ErrorKind::integrity,
                fmt::format("{} cannot be repaired: its source no longer gives the same files",
                            result.package.title()),
                "install it again with --reinstall");
  }
  Transaction transaction(lock, *m_reporter);
  Stager stager(transaction, environment);
  stager.add(files);
  Strings targets;
  for (const WheelFile& file : files) {
    targets.push_back(file.target);
  }
  for (const auto& bytecode : bytecode_of(targets)) {
    transaction.remove(bytecode);
  }
  stager.apply();
  transaction.commit();
  result.files_repaired += files.size();
}

std::vector<Verification> Verifier::verify(const Environment& environment,
                                           const std::vector<const Installed*>& packages,
                                           const Host& host, const EnvironmentLock* lock,
                                           const VerifyOptions& options) {
  const Site site{environment.supplies(), lock != nullptr,
                  [&](Verification& result) {
                    result.damage = find_damage(result.package, environment, result.files_checked);
                  },
                  [&](Verification& result, CandidatePtr candidate) {
                    repair(result, std::move(candidate), environment, *lock);
                  },
                  [&](const Installed& package) {
                    return smoke_test(package, {environment, host, false}, *m_reporter);
                  }};
  return verify(site, packages, host, options);
}

std::vector<Verification> Verifier::verify(const Site& site,
                                           const std::vector<const Installed*>& packages,
                                           const Host& host, const VerifyOptions& options) {
  std::vector<Verification> results;
  for (const Installed* package : packages) {
    Verification& result = results.emplace_back(Verification{*package});
    if (package->receipt) {
      noting_broken_trust(result, [&] { check_signature(*package->receipt); });
    } else {
      result.broken_trust.push_back(package->receipt_problem);
    }
  }
  std::vector<CandidatePtr> listed(results.size());
  if (!options.offline) {
    ask_sources(results, listed);
  }

  for (std::size_t index = 0; index < results.size(); ++index) {
    Verification& result = results[index];
    if (!result.package.receipt) {
      continue;
    }
    result.distrust = distrust_of(*result.package.receipt, m_sources->trust());
    site.find_damage(result);
    // A damaged manifest hides any other damage, so that may take a second round.
    for (int round = 0; round < 2 && options.repair && !result.damage.empty() &&
                        result.broken_trust.empty() && result.distrust.empty();
         ++round) {
      site.repair(result, listed[index] ? listed[index] : candidate_from(*result.package.receipt));
      site.find_damage(result);
    }
    Receipt wanted = *result.package.receipt;
    if (options.device != Device::automatic) {
      wanted.device = options.device;
    }
    result.judgement = judge_installed(wanted, site.supplies, host, options.ignored);
  }

  // Nothing is run in an environment with a file that is not what it should be.
  const bool sound = std::ranges::none_of(
      results, [](const Verification& result) { return result.failure() == ErrorKind::integrity; });
  for (Verification& result : results) {
    if (!result.package.receipt) {
      continue;
    }
    Receipt& receipt = *result.package.receipt;
    if (options.smoke && sound && result.judgement.verdict() != Verdict::fails &&
        (is_smoke_tested(receipt.build.name, receipt.requested) || options.smoke_all)) {
      Installed subject = result.package;
      if (options.device != Device::automatic) {
        subject.receipt->device = options.device;
      }
      subject.receipt->ignored.insert(options.ignored.begin(), options.ignored.end());
      result.smoke = site.smoke_test(subject);
      if (subject.receipt->device == receipt.device) {
        result.smoke->record_in(receipt);
      }
    }
    if (site.is_locked && result.broken_trust.empty() && is_writable(result.package.info) &&
        (result.smoke || !options.offline)) {
      result.package.save_receipt();
    }
  }
  return results;
}

}  // namespace tfget
