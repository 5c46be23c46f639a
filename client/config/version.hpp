#pragma once

namespace tfget::inline config {

extern const char* const program_version;

}  // namespace tfget::inline config
