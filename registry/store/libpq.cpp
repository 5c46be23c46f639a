#include "registry/store/libpq.hpp"

#include "schema/base/error.hpp"
#include "schema/base/os.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline store {
namespace {

Libpq load_libpq() {
  std::string problem;
  const auto library = SharedLibrary::load(on_windows ? "libpq.dll" : "libpq.so.5", problem);
  if (!library) {
    throw Error(ErrorKind::failure, "a catalogue in PostgreSQL needs libpq: " + problem,
                "install it, as with `apt install libpq5`");
  }
  const auto find = [&]<class Signature>(Signature*& function, const char* name) {
    function = library->function<Signature>(name);
    if (function == nullptr) {
      fail(ErrorKind::failure, "{} has no {}", library->path().string(), name);
    }
  };
  Libpq pq{};
  find(pq.connect, "PQconnectdbParams");
  find(pq.finish, "PQfinish");
  find(pq.status, "PQstatus");
  find(pq.error_message, "PQerrorMessage");
  find(pq.consume_input, "PQconsumeInput");
  find(pq.set_notice_processor, "PQsetNoticeProcessor");
  find(pq.exec, "PQexec");
  find(pq.exec_params, "PQexecParams");
  find(pq.clear, "PQclear");
  find(pq.result_status, "PQresultStatus");
  find(pq.error_field, "PQresultErrorField");
  find(pq.rows, "PQntuples");
  find(pq.columns, "PQnfields");
  find(pq.column_type, "PQftype");
  find(pq.is_null, "PQgetisnull");
  find(pq.value, "PQgetvalue");
  return pq;
}

}  // namespace

const Libpq& Libpq::get() {
  static const Libpq loaded = load_libpq();
  return loaded;
}

}  // namespace tfget::inline store
