#pragma once

#include "schema/base/bytes.hpp"

namespace tfget::inline server {

/// All that can be asked of a file without a digest: that it is no page of text, compressed or not,
/// and that a zip has its end.
bool is_sound_archive(const ByteSource& file);

}  // namespace tfget::inline server
