// Fuzzes the parser that --parser=NAME chooses. With --strict a refusal is a finding too, which
// shows whether seeds are valid. libFuzzer passes over arguments that begin with two dashes.

#include <span>

#include "schema/base/files.hpp"
#include "tests/fuzz/parsers.hpp"

using namespace tfget;

namespace {

FuzzedParser chosen_parser;
bool takes_no_refusal = false;

FuzzedParser parser_called(std::string_view name) {
  Strings names;
  for (const auto topic :
       {file_parsers, index_parsers, machine_parsers, project_parsers, server_parsers}) {
    for (const FuzzedParser& parser : topic()) {
      if (parser.name == name) {
        return parser;
      }
      names.emplace_back(parser.name);
    }
  }
  fmt::print(stderr, "give --parser=NAME, with one of: {}\n", join(names, ", "));
  std::exit(2);
}

const Path& scratch_folder() {
  static const Path folder = normal_path("scratch");
  return folder;
}

}  // namespace

Path tfget::scratch_file(const char* name, std::string_view bytes) {
  Path path = scratch_folder() / name;
  write_file(path, bytes, FileMode::plain, Durability::casual);
  return path;
}

extern "C" int LLVMFuzzerInitialize(int* count, char*** values) {
  std::string_view name;
  for (std::string_view argument : std::span(*values, static_cast<std::size_t>(*count))) {
    takes_no_refusal = takes_no_refusal || argument == "--strict";
    if (consume(argument, "--parser=")) {
      name = argument;
    }
  }
  chosen_parser = parser_called(name);
  // The user's own settings are no part of an input.
  for (const char* variable : {"XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"}) {
    ::setenv(variable, scratch_folder().c_str(), 1);
  }
  for (const char* variable : {"UV_CONFIG_FILE", "UV_NO_CONFIG"}) {
    ::unsetenv(variable);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    chosen_parser.run({reinterpret_cast<const char*>(data), size});
  } catch (const Error& error) {
    if (takes_no_refusal ||
        !(includes(chosen_parser.refusals, error.kind()) || error.hint() == "upgrade tfget")) {
      fmt::print(stderr, "refused as {}: {}\n", to_string(error.kind()), printable(error.what()));
      std::abort();
    }
  }
  return 0;
}
