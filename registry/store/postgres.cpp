#include <algorithm>
#include <array>

#include "registry/store/database.hpp"
#include "registry/store/libpq.hpp"
#include "registry/store/postgres_text.hpp"
#include "schema/base/error.hpp"
#include "schema/base/ranges.hpp"

namespace tfget::inline store {
namespace {

// A holder of a lock whose machine has vanished loses it in half a minute, and nothing is
// acknowledged before it is on disk.
constexpr const char* session_settings =
    "SET lock_timeout = '60s'; SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; "
    "SET tcp_keepalives_count = 4; SET tcp_user_timeout = 30000; "
    "SELECT set_config('synchronous_commit', 'on', false) "
    "WHERE current_setting('synchronous_commit') = 'off'";

/// Registries in different schemas of one database share no lock.
constexpr std::string_view lock_key = "hashtextextended(current_schema() || ' tfget ' || ?, 0)";

/// Whether another try may fare better: a lost connection, a standby, a conflict, a lack of
/// resources, a lock's time-out, or a shutdown.
bool may_pass(std::string_view sql_state) {
  return sql_state.empty() ||
         starts_with_any(sql_state, {"08", "25006", "40", "53", "55P03", "57"});
}

class Postgres final : public Database {
 public:
  explicit Postgres(std::string url)
      : m_pq(&Libpq::get()), m_url(std::move(url)), m_connection(nullptr, m_pq->finish) {
    const SqlRow facts =
        run("SELECT current_setting('server_encoding'), current_schema()::text", {}).at(0);
    if (facts.text(0) != "UTF8" && facts.text(0) != "SQL_ASCII") {
      fail(ErrorKind::usage, "the database {} has the encoding {}, and must have UTF8", shown(),
           facts.text(0));
    }
    if (!facts.optional_text(1)) {
      fail(ErrorKind::usage, "the database {} has no schema that this user may use", shown());
    }
  }

  std::string shown() const override { return shown_postgres_url(m_url); }
  bool is_shared() const override { return true; }

  std::vector<SqlRow> run(std::string_view sql, const std::vector<SqlValue>& parameters) override {
    Strings texts(parameters.size());
    std::vector<const char*> values(parameters.size());
    std::vector<unsigned> types(parameters.size());
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (const auto* number = std::get_if<std::int64_t>(&parameters[i])) {
        values[i] = (texts[i] = std::to_string(*number)).c_str();
        types[i] = Libpq::int8_type;
      } else if (const auto* text = std::get_if<std::string>(&parameters[i])) {
        values[i] = (texts[i] = to_postgres_text(*text)).c_str();
      }
    }
    return rows_of(m_pq->exec_params(connection(), with_numbered_parameters(sql).c_str(),
                                     static_cast<int>(values.size()), types.data(), values.data(),
                                     nullptr, nullptr, 0));
  }

  void run_script(const std::string& sql) override {
    rows_of(m_pq->exec(connection(), sql.c_str()));
  }

  std::size_t format() override {
    const bool is_empty = run("SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND "
                              "tablename = 'tfget_format'",
                              {})
                              .empty();
    return is_empty ? 0
                    : static_cast<std::size_t>(
                          run("SELECT format FROM tfget_format", {}).at(0).integer(0));
  }

  void set_format(std::size_t format) override {
    run_script(
        fmt::format("CREATE TABLE IF NOT EXISTS tfget_format (format BIGINT PRIMARY KEY); "
                    "DELETE FROM tfget_format; INSERT INTO tfget_format VALUES ({})",
                    format));
  }

  Strings damage() override { return {}; }
  void defer_foreign_keys() override { run_script("SET CONSTRAINTS ALL DEFERRED"); }

 private:
  /// One writer at a time, as in SQLite, so that the code above need not tell the two apart.
  void begin() override {
    try {
      run_script("BEGIN ISOLATION LEVEL READ COMMITTED");
      // Sent on this very connection: a new one would not be in the transaction.
      rows_of(
          m_pq->exec(m_connection.get(), fmt::format("SELECT pg_advisory_xact_lock({})",
                                                     replace_all(lock_key, "?", "'transaction'"))
                                             .c_str()));
    } catch (const Error&) {
      m_connection.reset();
      throw;
    }
  }

  bool take_lock(const std::string& name, Lock::Wait wait) override {
    return !run(fmt::format(wait == Lock::Wait::yes
                                ? fmt::runtime("SELECT pg_advisory_lock({})")
                                : fmt::runtime("SELECT 1 WHERE pg_try_advisory_lock({})"),
                            lock_key),
                {name})
                .empty();
  }

  void release_lock(const std::string& name) override {
    try {
      run(fmt::format("SELECT pg_advisory_unlock({})", lock_key), {name});
    } catch (const Error&) {
      m_connection.reset();
    }
  }

  /// A lost connection is replaced only when nothing rests on it.
  Libpq::Connection* connection() {
    if (is_engaged() && !m_connection) {
      fail(ErrorKind::unreachable, "the connection to the catalogue {} was lost", shown());
    }
    if (!m_connection || (!is_engaged() && has_hung_up())) {
      connect();
    }
    return m_connection.get();
  }

  /// It takes two reads: a server that has stopped leaves its last words, and then the end of the
  /// stream.
  bool has_hung_up() {
    for (int reads = 0; reads < 2; ++reads) {
      if (m_pq->consume_input(m_connection.get()) == 0) {
        return true;
      }
    }
    return false;
  }

  void connect() {
    // What comes before the address can be overridden in it. Keepalives notice a machine that
    // vanishes while a reply is awaited, and the user time-out one that does as a query is sent.
    const std::vector<std::pair<const char*, const char*>> options{
        {"connect_timeout", "10"},
        {"keepalives_idle", "10"},
        {"keepalives_interval", "5"},
        {"keepalives_count", "4"},
        {"tcp_user_timeout", "30000"},
        {"target_session_attrs", "read-write"},
        {"fallback_application_name", "tfget"},
        {"dbname", m_url.c_str()},
        {"client_encoding", "UTF8"},
        {nullptr, nullptr}};
    const auto keys = keys_in(options);
    const auto values = mapped(options, [](const auto& option) { return option.second; });
    m_connection.reset(m_pq->connect(keys.data(), values.data(), 1));
    if (m_pq->status(m_connection.get()) != Libpq::connection_ok) {
      reject("", m_pq->error_message(m_connection.get()));
    }
    m_pq->set_notice_processor(m_connection.get(), [](void*, const char*) {}, nullptr);
    rows_of(m_pq->exec(m_connection.get(), session_settings));
  }

  [[noreturn]] void reject(std::string_view sql_state, std::string_view cause) {
    const std::string message =
        fmt::format("cannot use the catalogue {}: {}", shown(), libpq_message(cause, m_url));
    if (may_pass(sql_state)) {
      m_connection.reset();  // After a failover, the next one finds the new primary.
    }
    throw Error(may_pass(sql_state) ? ErrorKind::unreachable : ErrorKind::failure, message);
  }

  SqlValue value_at(const Libpq::Result* result, int row, int column) const {
    if (m_pq->is_null(result, row, column) != 0) {
      return {};
    }
    const char* text = m_pq->value(result, row, column);
    const unsigned type = m_pq->column_type(result, column);
    return type == Libpq::int8_type || type == Libpq::int4_type
               ? SqlValue(static_cast<std::int64_t>(std::stoll(text)))
               : SqlValue(from_postgres_text(text));
  }

  std::vector<SqlRow> rows_of(Libpq::Result* result) {
    const std::unique_ptr<Libpq::Result, void (*)(Libpq::Result*)> owner(result, m_pq->clear);
    if (const int status = m_pq->result_status(result);
        status != Libpq::command_ok && status != Libpq::tuples_ok) {
      const char* state = m_pq->error_field(result, Libpq::sql_state_field);
      state != nullptr ? reject(state, m_pq->error_field(result, Libpq::message_field))
                       : reject("", m_pq->error_message(m_connection.get()));
    }
    std::vector<SqlRow> rows;
    for (int row = 0; row < m_pq->rows(result); ++row) {
      std::vector<SqlValue> values(static_cast<std::size_t>(m_pq->columns(result)));
      std::ranges::generate(values,
                            [&, column = 0]() mutable { return value_at(result, row, column++); });
      rows.emplace_back(std::move(values));
    }
    return rows;
  }

  const Libpq* m_pq;
  std::string m_url;
  std::unique_ptr<Libpq::Connection, void (*)(Libpq::Connection*)> m_connection;
};

}  // namespace

std::unique_ptr<Database> open_postgres(const std::string& url) {
  return std::make_unique<Postgres>(url);
}

}  // namespace tfget::inline store
