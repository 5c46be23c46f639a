#include "registry/store/catalog_copy.hpp"

#include <fmt/core.h>

#include <array>
#include <ranges>

#include "schema/base/system.hpp"

namespace tfget::inline store {
namespace {

struct CatalogTable {
  const char* name;
  /// Its first column. A page ends with all rows of one value.
  const char* key;
};

// Each comes after those that it refers to.
constexpr std::array<CatalogTable, 16> catalog_tables{{{"numbers", "name"},
                                                       {"settings", "name"},
                                                       {"publishers", "name"},
                                                       {"builds", "id"},
                                                       {"targets", "name"},
                                                       {"retired_files", "path"},
                                                       {"tokens", "sha256"},
                                                       {"invitations", "sha256"},
                                                       {"audit", "id"},
                                                       {"reports", "sha256"},
                                                       {"requests", "spec"},
                                                       {"summaries", "project"},
                                                       {"deletions", "sha256"},
                                                       {"hosts", "name"},
                                                       {"readings", "sha256"},
                                                       {"spent_identities", "sha256"}}};

/// Old SQLite takes 999 parameters in a statement.
constexpr std::size_t rows_at_once = 100;

void insert_rows(Database& to, const CatalogTable& table, const std::vector<SqlRow>& rows) {
  const std::string one = "(" + join(Strings(rows.front().values().size(), "?"), ", ") + ")";
  for (std::size_t start = 0; start < rows.size(); start += rows_at_once) {
    const std::size_t count = std::min(rows_at_once, rows.size() - start);
    std::vector<SqlValue> values;
    for (std::size_t i = start; i < start + count; ++i) {
      values.insert(values.end(), rows[i].values().begin(), rows[i].values().end());
    }
    to.run(fmt::format("INSERT INTO {} VALUES {}", table.name, join(Strings(count, one), ", ")),
           values);
  }
}

void copy_table(Database& from, Database& to, const CatalogTable& table) {
  // Keys are paged in the source's own order, and the limit only says where a page ends.
  for (std::vector<SqlValue> after;;) {
    throw_if_interrupted();
    const std::string later = after.empty() ? "1 = 1" : fmt::format("{} > ?", table.key);
    const auto keys = from.run(fmt::format("SELECT {0} FROM {1} WHERE {2} ORDER BY {0} LIMIT {3}",
                                           table.key, table.name, later, rows_at_once),
                               after);
    if (keys.empty()) {
      return;
    }
    after.push_back(keys.back().values().front());
    insert_rows(
        to, table,
        from.run(fmt::format("SELECT * FROM {} WHERE {} AND {} <= ?", table.name, later, table.key),
                 after));
    after = keys.back().values();
  }
}

}  // namespace

void clear_catalog(Database& database) {
  for (const CatalogTable& table : std::views::reverse(catalog_tables)) {
    database.run(fmt::format("DELETE FROM {}", table.name));
  }
  if (database.is_shared()) {
    database.run_script("DELETE FROM sealed_keys; DELETE FROM verdicts");
  }
}

void copy_catalog(Database& from, Database& to) {
  clear_catalog(to);
  for (const CatalogTable& table : catalog_tables) {
    copy_table(from, to, table);
    if (to.is_shared() && std::string_view(table.key) == "id") {
      to.run(fmt::format("SELECT setval(pg_get_serial_sequence('{0}', 'id'), max(id)) FROM {0}",
                         table.name));
    }
  }
}

}  // namespace tfget::inline store
