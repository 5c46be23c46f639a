#include "registry/net/system_settings.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "schema/base/files.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline net {

PipPlaces pip_places() {
  PipPlaces places{.user = {home_folder() / ".pip/pip.conf", config_folder() / "pip/pip.conf"},
                   .filename = "pip.conf",
                   .null_device = "/dev/null",
                   .netrc = home_folder() / ".netrc"};
  for (const Path& folder :
       folders_in_list(environment_variable("XDG_CONFIG_DIRS").value_or("/etc/xdg"))) {
    places.machine.push_back(folder / "pip/pip.conf");
  }
  places.machine.emplace_back("/etc/pip.conf");
  return places;
}

ProxyRules system_proxies() {
  return {};
}

void trust_system_authorities(SSL_CTX* context) {
  SSL_CTX_set_default_verify_paths(context);
  // An OpenSSL that is inside the program was not built for this distribution.
  if (is_folder(X509_get_default_cert_area())) {
    return;
  }
  for (const char* bundle : {
           "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Arch, Gentoo
           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora, RHEL, CentOS
           "/etc/pki/tls/certs/ca-bundle.crt",                   // Older ones, and Amazon Linux
           "/etc/ssl/ca-bundle.pem",                             // SUSE
           "/etc/ssl/cert.pem",                                  // Alpine
       }) {
    if (is_file(bundle) && SSL_CTX_load_verify_file(context, bundle) == 1) {
      break;
    }
  }
  SSL_CTX_load_verify_dir(context, "/etc/ssl/certs");
  ERR_clear_error();
}

}  // namespace tfget::inline net
