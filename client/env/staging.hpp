#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/env/claims.hpp"
#include "client/env/copier.hpp"
#include "client/env/owners.hpp"
#include "client/env/transaction.hpp"
#include "client/env/wheel_files.hpp"

namespace tfget::inline env {

/// Writes `files` into a transaction, on all cores. No two may have one target.
void stage_copies(std::span<const WheelFile> files, const std::string& project, Copier& copier,
                  Transaction& transaction);

/// The same, and takes out the bytecode of the files that they replace.
void stage_without_bytecode(std::span<const WheelFile> files, const std::string& project,
                            Copier& copier, Transaction& transaction);

/// Puts the packages of an environment into a transaction, and takes them out.
class Stager {
 public:
  /// Takes `leaving` out. A file that someone has edited is kept, and one that another package also
  /// lists stays, as that package's version.
  Stager(Transaction& transaction, const Environment& environment,
         const std::vector<const Installed*>& leaving, LinkMode mode, Reporter& reporter);

  /// `receipts` has one for each wheel that is to have one. Where two wheels may share a path, the
  /// earlier gets it. Returns notes on what was shared. Throws PathConflict.
  Strings add(const std::vector<WheelLister>& wheels, std::vector<std::optional<Receipt>> receipts);
  /// Replaces some files of an installed package, with their bytecode.
  void replace(std::span<const WheelFile> files, const std::string& name);
  /// Calls the transaction's `apply`.
  void apply();

 private:
  void remove(const Installed& package, const Owners& going);
  /// As `replace`, but it moves the files that keep their names.
  void move_in(WheelFiles wheel, const std::string& name);
  void hand_over(const std::string& path, const Installed& from);

  Transaction* m_transaction;
  const Layout* m_layout;
  Reporter* m_reporter;
  Owners m_staying;
  Copier m_copier;
  /// The files that are a leaving package's version, at a path that one which stays also holds.
  std::map<Path, const Installed*> m_handed_over;
  /// Those for which the one that stays has no copy of its own.
  std::map<const Installed*, Strings> m_without_own;
};

}  // namespace tfget::inline env
