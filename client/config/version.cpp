#include "client/config/version.hpp"

namespace tfget {

const char* const program_version = TFGET_VERSION;

}  // namespace tfget
