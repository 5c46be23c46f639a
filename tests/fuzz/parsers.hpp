#pragma once

#include <string_view>
#include <vector>

#include "schema/base/path.hpp"
#include "schema/base/ranges.hpp"
#include "schema/base/text.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace tfget {

/// One target of `parser_fuzzer`. tools/lib/fuzz_seeds.py has its seeds, under the same name.
struct FuzzedParser {
  std::string_view name;
  void (*run)(std::string_view input);
  /// The kinds of Error with which it may refuse its input, besides one for a later format.
  std::vector<ErrorKind> refusals = {ErrorKind::usage};
};

using FuzzedParsers = std::vector<FuzzedParser>;

FuzzedParsers file_parsers();
FuzzedParsers index_parsers();
FuzzedParsers machine_parsers();
FuzzedParsers project_parsers();
FuzzedParsers server_parsers();

/// For a parser that takes only a path: a file under `scratch`, in the working directory.
Path scratch_file(const char* name, std::string_view bytes);

/// What has been printed must be read back, and then print the same.
template <class T>
void require_stable(const T& value, std::source_location place = std::source_location::current()) {
  const std::string& text = value.str();
  require(unless_error([&]() -> std::string { return T::parse(text).str(); }) == text, place);
}

/// `bytes` as a socket might give them, in pieces whose size varies with the input.
inline std::vector<std::string_view> small_pieces(std::string_view bytes) {
  const std::size_t size = 1 + bytes.size() % 23;
  std::vector<std::string_view> pieces;
  for (std::size_t at = 0; at < bytes.size(); at += size) {
    pieces.push_back(bytes.substr(at, size));
  }
  return pieces;
}

}  // namespace tfget
