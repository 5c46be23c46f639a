#pragma once

#include <map>
#include <string>
#include <vector>

#include <atomic>
#include <span>

#include "client/install/environment.hpp"
#include "client/install/transaction.hpp"

namespace tfget {

/// A file of an installed wheel: one of its own, or one that installing makes.
struct WheelFile {
  std::string target;
  ManifestFile expected;
  /// The cached file to link, or else empty, and then `content` is written.
  std::string source;
  std::string content;
  bool is_script = false;
};

/// What to say in a package's .dist-info about how it came.
struct Provenance {
  bool requested = false;
  std::string direct_url;  ///< The text of direct_url.json; empty unless it was named by address.
  bool with_receipt = true;
  Preload preload;
};

struct WheelFiles {
  Path info;  ///< The .dist-info folder.
  std::vector<WheelFile> files;
};

/// Every file that installing a wheel or a runtime puts in the environment, apart from the receipt.
/// Refuses one that would write outside it, or over its interpreter or another package's records.
WheelFiles files_to_install(const Unpacked& unpacked, const Build& build, const Layout& layout,
                            const Provenance& provenance);

/// Puts packages into a transaction, and takes them out.
class Stager {
 public:
  Stager(Transaction& transaction, const Environment& environment)
      : m_transaction(&transaction), m_environment(&environment) {}

  /// For `add` alone.
  explicit Stager(Transaction& transaction) : m_transaction(&transaction) {}

  /// Files that a package outside `packages` also lists stay.
  void remove(const std::vector<const Installed*>& packages);
  /// On all cores. No two may have one target.
  void add(std::span<const WheelFile> files);
  /// Calls the transaction's `apply`.
  void apply();

 private:
  enum class Sharing { reflink, hard_link, copy };
  void add_one(const WheelFile& file);
  void share(const std::string& from, const std::string& to);

  Transaction* m_transaction;
  const Environment* m_environment = nullptr;

  std::atomic<Sharing> m_sharing = Sharing::reflink;
};

}  // namespace tfget
