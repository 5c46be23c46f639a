#pragma once

#include "registry/admin/transfer.hpp"

// Moving a registry to other storage while it is in use. The old copy is left, and takes no more
// writes. A move that is cut short is finished by making it again. Each takes a registry that was
// opened for a move, and does nothing to one that is where it should be.

namespace tfget::inline admin {

/// To a bucket, or with none to the registry's own folder. Nothing if they are there already.
std::optional<Copied> move_files(Registry& registry, std::optional<BucketAddress> bucket,
                                 Reporter& reporter, Time now);

/// The database that `postgres` names, or with none the state's SQLite file.
class CatalogMove {
 public:
  /// Sees that the destination can take it.
  CatalogMove(Registry& registry, std::string postgres);
  /// False if it is there already. Afterwards the registry must be opened again.
  bool carry_out(Time now);

 private:
  void expect_vacant();

  Registry* m_registry;
  std::string m_postgres;
  std::optional<Catalog> m_destination;
};

}  // namespace tfget::inline admin
