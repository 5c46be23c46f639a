#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "schema/base/path.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline store {

using SqlValue = std::variant<std::monostate, std::int64_t, std::string>;

class SqlRow {
 public:
  explicit SqlRow(std::vector<SqlValue> values) : m_values(std::move(values)) {}
  const std::vector<SqlValue>& values() const { return m_values; }
  std::int64_t integer(std::size_t column) const {
    return std::get<std::int64_t>(m_values.at(column));
  }
  const std::string& text(std::size_t column) const {
    return std::get<std::string>(m_values.at(column));
  }
  bool is_null(std::size_t column) const { return m_values.at(column).index() == 0; }
  std::optional<std::string> optional_text(std::size_t column) const {
    return is_null(column) ? std::nullopt : std::optional(text(column));
  }
  std::optional<std::int64_t> optional_integer(std::size_t column) const {
    return is_null(column) ? std::nullopt : std::optional(integer(column));
  }

 private:
  std::vector<SqlValue> m_values;
};

/// One connection to SQLite or PostgreSQL, for one thread at a time. Values reach SQL only as bound
/// parameters, and text may hold any bytes. A server that is down is an `unreachable` Error.
class Database {
 public:
  Database() = default;
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  virtual ~Database() = default;

  /// For messages. It holds no password.
  virtual std::string shown() const = 0;
  /// Whether it is PostgreSQL, which other machines may be using too.
  virtual bool is_shared() const = 0;

  /// Runs one statement, with `?` for each parameter.
  virtual std::vector<SqlRow> run(std::string_view sql,
                                  const std::vector<SqlValue>& parameters) = 0;
  std::vector<SqlRow> run(std::string_view sql) { return run(sql, {}); }
  virtual void run_script(const std::string& sql) = 0;

  /// The number of the last migration; 0 if it is empty.
  virtual std::size_t format() = 0;
  virtual void set_format(std::size_t format) = 0;
  /// What its own check of its files finds.
  virtual Strings damage() = 0;
  /// Until the transaction ends.
  virtual void defer_foreign_keys() = 0;
  /// Leaves nothing of deleted rows in its files, where that is in its power. Not in a transaction.
  virtual void scrub() {}

  /// Keeps other transactions out, and rolls back unless committed. One inside another is part of
  /// it.
  class Transaction {
   public:
    explicit Transaction(Database& database);
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction();
    void commit();

   protected:
    bool is_outermost() const { return m_outermost; }

   private:
    Database* m_database;
    bool m_outermost;
  };

  /// A named lock between the machines that share a database; with SQLite it is always free. It
  /// goes with the connection, and then every statement fails until this is destroyed.
  class Lock {
   public:
    enum class Wait { yes, no };
    Lock(Database& database, std::string name, Wait wait);
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();
    bool is_held() const { return m_held; }

   private:
    Database* m_database;
    std::string m_name;
    bool m_held;
  };

 protected:
  /// Whether a transaction or a lock rests on the connection.
  bool is_engaged() const { return m_transactions + m_locks > 0; }

 private:
  /// A transaction is open after it, or it throws and none is.
  virtual void begin() = 0;
  virtual bool take_lock(const std::string& /*name*/, Lock::Wait /*wait*/) { return true; }
  virtual void release_lock(const std::string& /*name*/) {}

  int m_transactions = 0;
  int m_locks = 0;
};

Strings first_column(const std::vector<SqlRow>& rows);

/// Makes the file if it is missing.
std::unique_ptr<Database> open_sqlite(const Path& path);
/// `url` is as libpq takes it. That library is loaded only now, so no other command needs it.
std::unique_ptr<Database> open_postgres(const std::string& url);

}  // namespace tfget::inline store
