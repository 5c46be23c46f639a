#include "client/verify/verify.hpp"

#include <algorithm>

#include "client/env/records.hpp"
#include "client/sources/trees.hpp"
#include "registry/choose/family.hpp"
#include "registry/choose/flavour.hpp"
#include "schema/base/files.hpp"
#include "schema/base/parallel.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline verify {
namespace {

constexpr std::size_t parallel_requests = 8;

void check_signature(const Receipt& receipt) {
  if (!receipt.signature) {
    return;
  }
  const SignedStatement verified =
      SignedStatement::verify(receipt.signature->envelope.view(), receipt.signature->key);
  const Statement& statement = verified.statement();
  // Of a source archive only the archive is signed, and not what it was built into.
  const bool is_as_signed =
      statement.build.kind == ArtifactKind::sdist
          ? statement.build.name == receipt.build.name && receipt.trust == "built"
          : statement.manifest.sha256 == receipt.manifest_sha256 &&
                statement.build.to_json() == receipt.build.to_json();
  if (statement.artifact.sha256 != receipt.sha256 || !is_as_signed) {
    fail(ErrorKind::integrity, "its receipt does not match what its publisher signed");
  }
}

/// Runs one check, and records its failure against the package unless it is of another kind.
template <class Check>
void noting_broken_trust(Verification& result, Check check) {
  try {
    check();
  } catch (const Error& error) {
    if (error.is_refusal() ||
        (error.kind() != ErrorKind::integrity && error.kind() != ErrorKind::usage)) {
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
    return offered.statement().build.kind == ArtifactKind::sdist ||
           offered.statement().manifest.sha256 == receipt.manifest_sha256;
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

Judgement judge_installed(const Receipt& receipt, const Provides& provides, const Host& host,
                          std::set<Cause> ignored) {
  ignored.insert(receipt.ignored.begin(), receipt.ignored.end());
  // A library's support package has a runtime's name, and only its linked part is installed.
  if (receipt.build.kind == ArtifactKind::runtime ||
      receipt.build.name.starts_with(runtime_prefix) ||
      !is_held_strictly(receipt.build.name, receipt.requested, receipt.signature.has_value())) {
    ignored.insert(lenient_causes.begin(), lenient_causes.end());
  }
  return judge_all(with_supplied(receipt.build, provides, {}), {host},
                   receipt.build.uses_cuda() ? receipt.device : Device::cpu, ignored);
}

/// Null if they lack its file. A flavour from its maker's own index goes by its release.
CandidatePtr as_listed_in(const std::vector<IndexFile>& files, const Receipt& receipt) {
  const Version& version = receipt.build.version;
  Candidate listed = *candidate_from(receipt);
  const Vendor* maker = maker_of(receipt.build.name);
  const bool is_flavour = Flavour::of(version) || (maker != nullptr && maker->is_unlabelled);
  bool is_released = false;
  for (const IndexFile& file : files) {
    if (file.filename == receipt.filename &&
        file.sha256.value_or(receipt.sha256) == receipt.sha256) {
      listed.file.url = file.url;
      listed.file.yanked = file.yanked;
      return shared(std::move(listed));
    }
    const auto wheel = WheelName::try_parse(file.filename);
    const auto release =
        wheel ? wheel->version : version_of_sdist(file.filename, receipt.build.name);
    if (is_flavour && release == version.without_local() && (!is_released || !file.yanked)) {
      is_released = true;
      listed.file.yanked = file.yanked;
    }
  }
  return is_released ? shared(std::move(listed)) : nullptr;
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
  if (refusal) {
    return refusal->kind();
  }
  return is_newly_yanked() ? std::optional(ErrorKind::failure) : std::nullopt;
}

void expect_same_files(const Installed& package, const Unpacked& fetched) {
  if (Digest::of(fetched.manifest_text) != package.receipt.value().manifest_sha256) {
    throw Error(ErrorKind::integrity,
                fmt::format("{} cannot be repaired: its source no longer gives the same files",
                            package.title()),
                "install it again with --reinstall");
  }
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
    if (const auto deletion = found ? std::nullopt : lookup(registry.deletions(), receipt.sha256)) {
      if (!deletion->is_routine) {
        receipt.revoked =
            fmt::format("in the registry {}, it {}", registry.address().name, deletion->text());
      }
      receipt.yanked = deletion->yanked;
      receipt.yanks_checked = current_time();
      return nullptr;
    }
    // An administrator's tree lists a build only until it is pruned.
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
    const Indexes* index = m_sources->index();
    if (index == nullptr) {
      fail(ErrorKind::unreachable, "no Python index is in use");
    }
    found = as_listed_in(index->files_of(receipt.build.name), receipt);
    if (!found) {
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
  std::optional<Error> index_problem;
  const auto note = [](Verification& result, const Error& problem) {
    result.source_problem = problem.what();
    result.refusal = problem.is_refusal() ? std::optional(problem) : std::nullopt;
  };
  parallel_for(
      results.size(),
      [&](std::size_t index) {
        Verification& result = results[index];
        const auto& receipt = result.package.receipt;
        if (!receipt || !can_be_yanked(receipt->origin) || !result.broken_trust.empty()) {
          return;
        }
        if (const std::scoped_lock lock(mutex); receipt->origin == Origin::index && index_problem) {
          return note(result, *index_problem);
        }
        try {
          noting_broken_trust(result, [&] { listed[index] = ask_source(result); });
        } catch (const Error& error) {
          if (!error.is_refusal() && error.kind() != ErrorKind::unreachable &&
              error.kind() != ErrorKind::failure) {
            throw;
          }
          note(result, error);
          const std::scoped_lock lock(mutex);
          if (receipt->origin == Origin::index && !error.is_refusal() &&
              result.source_problem.starts_with("cannot read")) {
            index_problem = error;
          }
        }
      },
      parallel_requests);
}

std::vector<Verification> Verifier::verify(const VerifyTarget& site,
                                           const std::vector<const Installed*>& packages,
                                           const Host& host, const VerifyOptions& options) {
  std::vector<Verification> results;
  for (const Installed* package : packages) {
    Verification& result = results.emplace_back(Verification{*package});
    options.history.apply(result.package);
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
    for (int round = 0; round < 2 && options.repair &&
                        includes(result.damage, Damage::Kind::changed, &Damage::kind) &&
                        result.broken_trust.empty() && result.distrust.empty();
         ++round) {
      site.repair(result, listed[index] ? listed[index] : candidate_from(*result.package.receipt));
      site.find_damage(result);
    }
    Receipt wanted = *result.package.receipt;
    if (options.device != Device::automatic) {
      wanted.device = options.device;
    }
    result.judgement = judge_installed(wanted, site.provides, host, options.ignored);
  }

  // Nothing is run in an environment with a file that is not what it should be.
  const bool sound =
      site.check_imports(results) && std::ranges::none_of(results, [](const Verification& result) {
        return result.failure() == ErrorKind::integrity;
      });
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
    if (result.broken_trust.empty() && (result.smoke || !options.offline)) {
      site.is_locked ? result.package.save_receipt() : options.history.record(result.package);
    }
  }
  return results;
}

}  // namespace tfget::inline verify
