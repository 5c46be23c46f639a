#pragma once

#include <map>
#include <memory>
#include <string>

#include "registry/read/upstream_listing.hpp"
#include "registry/store/database.hpp"

namespace tfget::inline store {

/// What a registry's servers have read from their upstreams' wheels.
class ReadingStore {
 public:
  explicit ReadingStore(Database& database) : m_database(&database) {}

  void put(const Digest& sha256, const Build& build);
  Readings of(const std::string& project);

 private:
  Database* m_database;
};

}  // namespace tfget::inline store
