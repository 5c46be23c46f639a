// What people say of their machines and builds, and what their programs print.

#include "schema/diagnose/errors.hpp"
#include "schema/diagnose/mangling.hpp"
#include "schema/diagnose/paste.hpp"
#include "schema/diagnose/symbol.hpp"
#include "schema/model/hand_written.hpp"
#include "tests/fuzz/parsers.hpp"

namespace tfget {
namespace {

/// What tfget has written must pass as written by hand.
template <class T>
void require_readable(const T& value, T (*from_json)(const JsonView&)) {
  const Json written = value.to_json();
  require(unless_error([&] { return from_json(written.view()); }).has_value());
}

void fuzz_host(std::string_view input) {
  const Json document = Json::parse(input, "input");
  require_readable(read_written_host(document.view()), read_written_host);
}

void fuzz_build(std::string_view input) {
  const Json document = Json::parse(input, "input");
  require_readable(read_written_build(document.view()), read_written_build);
}

void fuzz_paste(std::string_view input) {
  require_readable(host_from_pastes({std::string(input)}), read_written_host);
}

void fuzz_error_log(std::string_view input) {
  LogDiagnoser diagnoser;
  for (const std::string_view piece : small_pieces(input)) {
    diagnoser.feed(piece);
  }
  diagnoser.finish();
  for (const Diagnosis& diagnosis : diagnoser.diagnoses()) {
    require(!contains_any(diagnosis.line, {"\n", "\033"}));
    diagnosis.to_json().dump();
  }
}

void fuzz_symbol_name(std::string_view input) {
  is_mangled(input);
  source_name_of(input);
  explain_symbol(input);
}

}  // namespace

FuzzedParsers machine_parsers() {
  return {{"host", fuzz_host},
          {"build", fuzz_build},
          {"paste", fuzz_paste},
          {"error-log", fuzz_error_log, {}},
          {"symbol-name", fuzz_symbol_name, {}}};
}

}  // namespace tfget
