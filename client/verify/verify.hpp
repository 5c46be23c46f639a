#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/env/damage.hpp"
#include "client/env/transaction.hpp"
#include "client/fetch/downloader.hpp"
#include "client/smoke/smoke.hpp"

namespace tfget::inline verify {

/// What `verify` found about one package.
struct Verification {
  Installed package;
  /// What is wrong with its receipt, signature or manifest.
  Strings broken_trust;
  /// Why its signer will not do, being revoked or not pinned; empty if it will.
  std::string distrust;
  std::size_t files_checked = 0;
  std::vector<Damage> damage;
  std::size_t files_repaired = 0;
  /// What would mend `broken_trust`, where its cause says.
  std::string remedy;
  /// Why its source could not be asked about yanks; empty if it was, or if it has none.
  std::string source_problem;
  /// That problem, if it is that the source would not let this user in.
  std::optional<Error> refusal;
  Judgement judgement;
  std::optional<SmokeResult> smoke;

  bool is_newly_yanked() const {
    return package.receipt && package.receipt->yanked && !package.receipt->yank_accepted &&
           distrust.empty();
  }
  /// The gravest of its problems.
  std::optional<ErrorKind> failure() const;
};

struct VerifyOptions {
  bool smoke = true;
  /// Tests dependencies too, as when the user has named them.
  bool smoke_all = false;
  bool repair = false;
  bool offline = false;
  /// Replaces the device in the receipts of requested packages.
  Device device = Device::automatic;
  std::set<Cause> ignored;
  /// Takes what was learned, where the receipts are not to be written.
  CheckHistory history;
};

/// What differs between the places that packages are verified in.
struct VerifyTarget {
  Provides provides;
  /// Whether receipts may be written, as they are by a repair.
  bool is_locked = false;
  /// Fills in `damage` and `files_checked`.
  std::function<void(Verification&)> find_damage;
  /// The candidate is the package as its source lists it now, or as its receipt does.
  std::function<void(Verification&, CandidatePtr)> repair;
  std::function<SmokeResult(const Installed&)> smoke_test;
  /// Once the files are checked, adds to `damage` what Python would load in place of them. Returns
  /// whether anything may be run.
  std::function<bool(std::vector<Verification>&)> check_imports = [](auto&) { return true; };
};

/// For a repair: an integrity Error unless `fetched` has the manifest in the package's receipt.
void expect_same_files(const Installed& package, const Unpacked& fetched);

class Verifier {
 public:
  /// Opens the registry that a receipt names. Throws if it cannot be read.
  using RegistryOpener = std::function<const RegistryReader&(const Receipt&)>;

  Verifier(Sources& sources, RegistryOpener open_registry)
      : m_sources(&sources), m_open_registry(std::move(open_registry)) {}

  std::vector<Verification> verify(const VerifyTarget& site,
                                   const std::vector<const Installed*>& packages, const Host& host,
                                   const VerifyOptions& options);

 private:
  CandidatePtr ask_source(Verification& result);
  void ask_sources(std::vector<Verification>& results, std::vector<CandidatePtr>& listed);

  Sources* m_sources;
  RegistryOpener m_open_registry;
};

}  // namespace tfget::inline verify
