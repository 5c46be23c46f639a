#include "client/config/version.hpp"

namespace tfget::inline config {

const char* const program_version = TFGET_VERSION;

}  // namespace tfget::inline config
