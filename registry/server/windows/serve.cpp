#include "registry/server/serve.hpp"

namespace tfget::inline server {

// NOLINTNEXTLINE(performance-unnecessary-value-param): it is declared so.
void serve(ServeOptions /*options*/, const std::function<void(const std::string&)>& /*on_ready*/) {
  throw Error(ErrorKind::usage, "`registry serve` runs only on Linux",
              "a registry's directory can be shared as it is, or served by any web server");
}

}  // namespace tfget::inline server
