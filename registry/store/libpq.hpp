#pragma once

// The part of PostgreSQL's client library that is used. It is loaded at run time: linked, it and
// its own libraries would slow the start of every command, and the portable builds could not have
// it.

namespace tfget::inline store {

struct Libpq {
  struct Connection;
  struct Result;
  static constexpr int connection_ok = 0;
  static constexpr int command_ok = 1;
  static constexpr int tuples_ok = 2;
  static constexpr int sql_state_field = 'C';
  static constexpr int message_field = 'M';
  static constexpr unsigned int8_type = 20;
  static constexpr unsigned int4_type = 23;

  /// An Error that says what to install if there is none.
  static const Libpq& get();

  Connection* (*connect)(const char* const* keys, const char* const* values, int expand_url);
  void (*finish)(Connection*);
  int (*status)(const Connection*);
  char* (*error_message)(const Connection*);
  int (*consume_input)(Connection*);
  void* (*set_notice_processor)(Connection*, void (*)(void*, const char*), void*);
  Result* (*exec)(Connection*, const char* sql);
  Result* (*exec_params)(Connection*, const char* sql, int count, const unsigned* types,
                         const char* const* values, const int* lengths, const int* formats,
                         int result_format);
  void (*clear)(Result*);
  int (*result_status)(const Result*);
  char* (*error_field)(const Result*, int field);
  int (*rows)(const Result*);
  int (*columns)(const Result*);
  unsigned (*column_type)(const Result*, int column);
  int (*is_null)(const Result*, int row, int column);
  char* (*value)(const Result*, int row, int column);
};

}  // namespace tfget::inline store
