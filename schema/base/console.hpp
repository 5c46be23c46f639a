#pragma once

#include <optional>
#include <string_view>

namespace tfget::inline base {

enum class Stream { output, errors };

/// Writes UTF-8 text at once. False if the stream did not take it all.
bool write_to(Stream stream, std::string_view text);

/// Whether standard input is a pipe or a socket, whose writer notices when it is closed.
bool input_is_pipe();

/// Nothing unless the stream is a terminal that takes escape sequences.
std::optional<int> terminal_width(Stream stream);

}  // namespace tfget::inline base
