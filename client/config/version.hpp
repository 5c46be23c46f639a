#pragma once

namespace tfget {

extern const char* const program_version;

}  // namespace tfget
