#include "schema/base/windows/registry_key.hpp"

// These need windows.h first, and OpenSSL must come after them to take back its names.
#include <wincrypt.h>

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <memory>

#include "registry/net/system_settings.hpp"
#include "schema/base/files.hpp"
#include "schema/base/system.hpp"

namespace tfget::inline net {
namespace {

using Certificate = std::unique_ptr<const CERT_CONTEXT, decltype(&::CertFreeCertificateContext)>;

Certificate add_to_store(HCERTSTORE store, const X509* certificate) {
  unsigned char* bytes = nullptr;
  const int size = i2d_X509(certificate, &bytes);
  PCCERT_CONTEXT added = nullptr;
  if (size > 0) {
    ::CertAddEncodedCertificateToStore(store, X509_ASN_ENCODING, bytes, static_cast<DWORD>(size),
                                       CERT_STORE_ADD_ALWAYS, &added);
  }
  OPENSSL_free(bytes);
  return {added, ::CertFreeCertificateContext};
}

/// Windows accepts short keys and SHA-1, which OpenSSL does not. A root's own signature is unused.
bool is_strong(const CERT_SIMPLE_CHAIN& chain) {
  constexpr int least_bits = 112;
  for (DWORD i = 0; i < chain.cElement; ++i) {
    const CERT_CONTEXT& link = *chain.rgpElement[i]->pCertContext;
    const unsigned char* bytes = link.pbCertEncoded;
    const std::unique_ptr<X509, decltype(&X509_free)> read(
        d2i_X509(nullptr, &bytes, static_cast<long>(link.cbCertEncoded)), X509_free);
    int signature_bits = 0;
    if (!read || EVP_PKEY_get_security_bits(X509_get0_pubkey(read.get())) < least_bits ||
        (i + 1 < chain.cElement &&
         (X509_get_signature_info(read.get(), nullptr, nullptr, &signature_bits, nullptr) != 1 ||
          signature_bits < least_bits))) {
      return false;
    }
  }
  return true;
}

/// Whether Windows finds the server's chain sound, whatever name it is for.
bool windows_trusts(X509_STORE_CTX* check) {
  HCERTSTORE sent = ::CertOpenStore(CERT_STORE_PROV_MEMORY, 0, 0,
                                    CERT_STORE_DEFER_CLOSE_UNTIL_LAST_FREE_FLAG, nullptr);
  const Certificate server = add_to_store(sent, X509_STORE_CTX_get0_cert(check));
  const auto* others = X509_STORE_CTX_get0_untrusted(check);
  for (int i = 0; i < sk_X509_num(others); ++i) {
    add_to_store(sent, sk_X509_value(others, i));
  }
  std::string purpose = szOID_PKIX_KP_SERVER_AUTH;
  std::array purposes{purpose.data()};
  CERT_CHAIN_PARA wanted{sizeof wanted, {USAGE_MATCH_TYPE_AND, {1, purposes.data()}}};
  PCCERT_CHAIN_CONTEXT chain = nullptr;
  bool trusted = false;
  if (server && ::CertGetCertificateChain(nullptr, server.get(), nullptr, sent, &wanted, 0, nullptr,
                                          &chain) != FALSE) {
    trusted =
        chain->TrustStatus.dwErrorStatus == CERT_TRUST_NO_ERROR && is_strong(*chain->rgpChain[0]);
    ::CertFreeCertificateChain(chain);
  }
  ::CertCloseStore(sent, 0);
  return trusted;
}

bool is_for_wanted_name(X509_STORE_CTX* check) {
  X509_VERIFY_PARAM* wanted = X509_STORE_CTX_get0_param(check);
  X509* server = X509_STORE_CTX_get0_cert(check);
  if (const char* host = X509_VERIFY_PARAM_get0_host(wanted, 0)) {
    return X509_check_host(server, host, 0, 0, nullptr) == 1;
  }
  char* address = X509_VERIFY_PARAM_get1_ip_asc(wanted);
  const bool matches = address != nullptr && X509_check_ip_asc(server, address, 0) == 1;
  OPENSSL_free(address);
  return matches;
}

// Windows fetches most roots only when a chain needs one, so a copy of its store would not do.
int verify_chain(X509_STORE_CTX* check, void* /*unused*/) {
  if (X509_verify_cert(check) == 1) {
    return 1;
  }
  if (!windows_trusts(check)) {
    return 0;
  }
  const bool matches = is_for_wanted_name(check);
  X509_STORE_CTX_set_error(check, matches ? X509_V_OK : X509_V_ERR_HOSTNAME_MISMATCH);
  return matches ? 1 : 0;
}

}  // namespace

PipPlaces pip_places() {
  const Path shared = environment_variable("ProgramData").value_or("C:/ProgramData");
  return {{shared / "pip/pip.ini"},
          {home_folder() / "pip/pip.ini", config_folder() / "pip/pip.ini"},
          "pip.ini",
          "nul",
          home_folder() / (is_file(home_folder() / ".netrc") ? ".netrc" : "_netrc")};
}

// The server is "HOST:PORT" or "http=HOST:PORT;https=HOST:PORT".
ProxyRules system_proxies() {
  const RegistryKey settings(HKEY_CURRENT_USER,
                             R"(Software\Microsoft\Windows\CurrentVersion\Internet Settings)");
  ProxyRules rules;
  if (settings.number("ProxyEnable") == 0) {
    return rules;
  }
  for (const std::string& entry : words(settings.text("ProxyServer"), "; ")) {
    if (const auto [scheme, address] = cut(entry, "="); address.empty()) {
      rules.http = rules.https = entry;
    } else if (scheme == "http" || scheme == "https") {
      (scheme == "http" ? rules.http : rules.https) = address;
    }
  }
  rules.no_proxy =
      "localhost,127.0.0.0/8,::1," + replace_all(settings.text("ProxyOverride"), ";", ",");
  return rules;
}

void trust_system_authorities(SSL_CTX* context) {
  SSL_CTX_set_cert_verify_callback(context, verify_chain, nullptr);
}

}  // namespace tfget::inline net
