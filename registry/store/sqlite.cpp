#include "registry/store/sqlite.hpp"

#include <sqlite3.h>

#include "schema/base/error.hpp"
#include "schema/base/file.hpp"

namespace tfget {
namespace {

int bind(sqlite3_stmt* statement, int position, const SqlValue& value) {
  if (const auto* number = std::get_if<std::int64_t>(&value)) {
    return sqlite3_bind_int64(statement, position, *number);
  }
  if (const auto* text = std::get_if<std::string>(&value)) {
    return sqlite3_bind_text64(statement, position, text->data(), text->size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  return sqlite3_bind_null(statement, position);
}

SqlRow current_row(sqlite3_stmt* statement) {
  std::vector<SqlValue> values;
  for (int column = 0; column < sqlite3_column_count(statement); ++column) {
    const int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_NULL) {
      values.emplace_back();
    } else if (type == SQLITE_INTEGER) {
      values.emplace_back(static_cast<std::int64_t>(sqlite3_column_int64(statement, column)));
    } else {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, column));
      values.emplace_back(
          std::string(text, static_cast<std::size_t>(sqlite3_column_bytes(statement, column))));
    }
  }
  return SqlRow(std::move(values));
}

}  // namespace

Database::Database(const Path& path) : m_path(path), m_handle(nullptr, sqlite3_close) {
  sqlite3* handle = nullptr;
  const int status = sqlite3_open_v2(path.string().c_str(), &handle,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
  m_handle.reset(handle);
  check(status);
  sqlite3_busy_timeout(handle, 60'000);
  // A write-ahead log needs shared memory, which machines that mount one folder do not have.
  run(is_network_folder(path.parent_path()) ? "PRAGMA journal_mode = DELETE"
                                            : "PRAGMA journal_mode = WAL");
  run_script("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;");
}

void Database::check(int status) const {
  if (status != SQLITE_OK && status != SQLITE_DONE) {
    fail(ErrorKind::failure, "cannot use the catalogue {}: {}", m_path.string(),
         sqlite3_errmsg(m_handle.get()));
  }
}

std::vector<SqlRow> Database::run(std::string_view sql, const std::vector<SqlValue>& parameters) {
  sqlite3_stmt* statement = nullptr;
  const char* start = std::to_address(sql.begin());
  check(
      sqlite3_prepare_v2(m_handle.get(), start, static_cast<int>(sql.size()), &statement, nullptr));
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
  int position = 0;
  for (const auto& parameter : parameters) {
    check(bind(statement, ++position, parameter));
  }
  std::vector<SqlRow> rows;
  int status = SQLITE_OK;
  while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
    rows.push_back(current_row(statement));
  }
  check(status);
  return rows;
}

void Database::run_script(const std::string& sql) {
  check(sqlite3_exec(m_handle.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

Database::Transaction::Transaction(Database& database)
    : m_database(&database), m_outermost(sqlite3_get_autocommit(database.m_handle.get()) != 0) {
  database.run(m_outermost ? "BEGIN IMMEDIATE" : "SAVEPOINT part");
}

Database::Transaction::~Transaction() {
  if (m_database != nullptr) {
    sqlite3_exec(m_database->m_handle.get(),
                 m_outermost ? "ROLLBACK" : "ROLLBACK TO part; RELEASE part", nullptr, nullptr,
                 nullptr);
  }
}

void Database::Transaction::commit() {
  m_database->run(m_outermost ? "COMMIT" : "RELEASE part");
  m_database = nullptr;
}

}  // namespace tfget
