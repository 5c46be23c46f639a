#pragma once

// The bytecode that has been compiled for one build and one Python, as one file: for each module
// the lengths of its path and of its bytes, and then those; and last the digest of all that.

#include <functional>

#include "schema/base/path.hpp"
#include "schema/base/text.hpp"

namespace tfget::inline cache {

using BytecodeSink = std::function<void(std::string_view source, std::string_view bytecode)>;

/// Gives each module in turn, or none if the file is missing or damaged.
void read_bytecode_bundle(const Path& path, const BytecodeSink& sink);

/// Replaces the file at once with the modules that `produce` gives.
void write_bytecode_bundle(const Path& path,
                           const std::function<void(const BytecodeSink&)>& produce);

}  // namespace tfget::inline cache
