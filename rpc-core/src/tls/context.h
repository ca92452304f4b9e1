#pragma once

#include <openssl/ssl.h>

#include <ctime>
#include <memory>
#include <string>

#include "roost/tls/tls_settings.h"

namespace roost::tls {

using Context = std::shared_ptr<SSL_CTX>;

// What the settings' files hold at one moment. One that is not set is empty.
struct PemFiles {
  std::string certificate;
  std::string key;
  std::string ca;

  friend bool operator==(const PemFiles&, const PemFiles&) = default;
};

Result<PemFiles> read_files(const TlsSettings& settings);

// For both ends of connections. An error names the file.
Result<Context> make_context(const TlsSettings& settings, const PemFiles& files);

// Of the context's own certificate, which it must have.
std::time_t expiry_of(const Context& context);

// Fails if the context's own certificate has expired or is not yet valid.
Status check_dates(const TlsSettings& settings, const Context& context);

// Fails if the new certificate is not for serving, or not for calling, and the old one was.
Status check_successor(const TlsSettings& settings, const Context& next, const Context& old);

// The cause of this thread's last failure in OpenSSL, which is then forgotten.
std::string take_openssl_error();

}  // namespace roost::tls
