#include "registry/store/database.hpp"

#include "schema/base/ranges.hpp"

namespace tfget::inline store {
namespace {

/// For undoing. It fails only if the connection is lost, which has undone the same.
template <class Undo>
void if_connected(const Undo& undo) noexcept {
  try {
    undo();
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace

Strings first_column(const std::vector<SqlRow>& rows) {
  return mapped(rows, [](const SqlRow& row) { return row.text(0); });
}

Database::Transaction::Transaction(Database& database)
    : m_database(&database), m_outermost(database.m_transactions == 0) {
  m_outermost ? database.begin() : database.run_script("SAVEPOINT part");
  ++database.m_transactions;
}

Database::Transaction::~Transaction() {
  if (m_database != nullptr) {
    if_connected([&] {
      m_database->run_script(m_outermost ? "ROLLBACK" : "ROLLBACK TO part; RELEASE part");
    });
    --m_database->m_transactions;
  }
}

void Database::Transaction::commit() {
  m_database->run_script(m_outermost ? "COMMIT" : "RELEASE part");
  --m_database->m_transactions;
  m_database = nullptr;
}

Database::Lock::Lock(Database& database, std::string name, Wait wait)
    : m_database(&database), m_name(std::move(name)), m_held(database.take_lock(m_name, wait)) {
  database.m_locks += m_held ? 1 : 0;
}

Database::Lock::~Lock() {
  if (m_held) {
    if_connected([&] { m_database->release_lock(m_name); });
    --m_database->m_locks;
  }
}

}  // namespace tfget::inline store
