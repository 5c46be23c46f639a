#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

struct sqlite3;

#include "schema/base/path.hpp"

namespace tfget {

using SqlValue = std::variant<std::monostate, std::int64_t, std::string>;

class SqlRow {
 public:
  explicit SqlRow(std::vector<SqlValue> values) : m_values(std::move(values)) {}
  std::int64_t integer(std::size_t column) const {
    return std::get<std::int64_t>(m_values.at(column));
  }
  const std::string& text(std::size_t column) const {
    return std::get<std::string>(m_values.at(column));
  }
  std::optional<std::string> optional_text(std::size_t column) const {
    return std::holds_alternative<std::monostate>(m_values.at(column))
               ? std::nullopt
               : std::optional(text(column));
  }

  std::optional<std::int64_t> optional_integer(std::size_t column) const {
    return std::holds_alternative<std::monostate>(m_values.at(column))
               ? std::nullopt
               : std::optional(integer(column));
  }

 private:
  std::vector<SqlValue> m_values;
};

/// One connection to an SQLite file. Values reach SQL only as bound parameters.
class Database {
 public:
  /// Makes the file if it is missing.
  explicit Database(const Path& path);

  /// Runs one statement, with `?` for each parameter.
  std::vector<SqlRow> run(std::string_view sql, const std::vector<SqlValue>& parameters = {});
  void run_script(const std::string& sql);

  const Path& path() const { return m_path; }

  /// Holds the write lock, and rolls back unless committed. One inside another is part of it.
  class Transaction {
   public:
    explicit Transaction(Database& database);
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction();
    void commit();

   private:
    Database* m_database;
    bool m_outermost;
  };

 private:
  void check(int status) const;

  Path m_path;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> m_handle;
};

}  // namespace tfget
