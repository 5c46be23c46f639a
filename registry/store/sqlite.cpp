#include <sqlite3.h>

#include "registry/store/database.hpp"
#include "schema/base/error.hpp"
#include "schema/base/file.hpp"

namespace tfget::inline store {
namespace {

int bind_value(sqlite3_stmt* statement, int position, const SqlValue& value) {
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

class Sqlite final : public Database {
 public:
  explicit Sqlite(const Path& path) : m_path(path), m_handle(nullptr, sqlite3_close) {
    sqlite3* handle = nullptr;
    const int status = sqlite3_open_v2(path.string().c_str(), &handle,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
    m_handle.reset(handle);
    check(status);
    sqlite3_busy_timeout(handle, 60'000);
    // A write-ahead log needs shared memory, which machines that mount one folder do not have.
    run_script(is_network_folder(path.parent_path()) ? "PRAGMA journal_mode = DELETE"
                                                     : "PRAGMA journal_mode = WAL");
    run_script("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;");
  }

  std::string shown() const override { return m_path.string(); }
  bool is_shared() const override { return false; }

  std::vector<SqlRow> run(std::string_view sql, const std::vector<SqlValue>& parameters) override {
    sqlite3_stmt* statement = nullptr;
    const char* start = std::to_address(sql.begin());
    check(sqlite3_prepare_v2(m_handle.get(), start, static_cast<int>(sql.size()), &statement,
                             nullptr));
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
    int position = 0;
    for (const auto& parameter : parameters) {
      check(bind_value(statement, ++position, parameter));
    }
    std::vector<SqlRow> rows;
    int status = SQLITE_OK;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
      rows.push_back(current_row(statement));
    }
    check(status);
    return rows;
  }

  void run_script(const std::string& sql) override {
    check(sqlite3_exec(m_handle.get(), sql.c_str(), nullptr, nullptr, nullptr));
  }

  std::size_t format() override {
    return static_cast<std::size_t>(run("PRAGMA user_version", {}).at(0).integer(0));
  }
  void set_format(std::size_t format) override {
    run_script(fmt::format("PRAGMA user_version = {}", format));
  }

  Strings damage() override {
    Strings found = first_column(run("PRAGMA integrity_check", {}));
    std::erase(found, "ok");
    return found;
  }

  void scrub() override { run("PRAGMA wal_checkpoint(TRUNCATE)", {}); }

  void defer_foreign_keys() override { run_script("PRAGMA defer_foreign_keys = ON"); }

 private:
  void begin() override { run_script("BEGIN IMMEDIATE"); }

  void check(int status) const {
    if (status != SQLITE_OK && status != SQLITE_DONE) {
      fail(ErrorKind::failure, "cannot use the catalogue {}: {}", m_path.string(),
           sqlite3_errmsg(m_handle.get()));
    }
  }

  Path m_path;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> m_handle;
};

}  // namespace

std::unique_ptr<Database> open_sqlite(const Path& path) {
  return std::make_unique<Sqlite>(path);
}

}  // namespace tfget::inline store
