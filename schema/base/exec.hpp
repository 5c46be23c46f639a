#pragma once

#include "schema/base/process.hpp"

namespace tfget::inline base {

/// Replaces this process with `command`, which keeps its streams and has no time limit. A program
/// without a folder is looked for in the command's own PATH. Returns only by throwing.
[[noreturn]] void become(const Command& command);

}  // namespace tfget::inline base
