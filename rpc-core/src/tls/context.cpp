#include "tls/context.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <filesystem>
#include <fstream>
#include <vector>

#include "base/text.h"

namespace roost::tls {
namespace {

constexpr std::uintmax_t kLargestFile = std::uintmax_t{16} << 20;
constexpr std::size_t kReadSize = std::size_t{64} << 10;

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;

Error bad_file(const std::string& path, std::string_view why) {
  return invalid_argument(fmt::format("{}: {}", path, why));
}

// Editors add byte-order marks, and pasting adds indents and empty lines. OpenSSL forgives only some of that.
Status read_pem(const std::string& path, std::string& pem) {
  if (path.empty()) return {};
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return bad_file(path, error.message());
  if (size > kLargestFile) {
    return bad_file(path, fmt::format("it is over the limit of {} bytes", kLargestFile));
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) return bad_file(path, std::system_category().message(errno));
  const std::string text(std::istreambuf_iterator<char>(file), {});
  for (const std::string_view line : split_list(text, '\n')) (pem += trim(without_bom(line))) += '\n';
  return {};
}

Bio reader_of(const std::string& pem) {
  return {BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free};
}

// Without this, OpenSSL would ask for one on the terminal.
int no_passphrase(char* /*into*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

Status read_certificates(const std::string& path, const std::string& pem, std::vector<Certificate>& into) {
  const Bio reader = reader_of(pem);
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, no_passphrase, nullptr)) {
    into.emplace_back(next, X509_free);
  }
  const bool at_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  const std::string why = take_openssl_error();
  if (!at_end) return bad_file(path, "a certificate is damaged or cut short: " + why);
  if (into.empty()) return bad_file(path, "it holds no certificate as PEM text, in ASCII or UTF-8");
  return {};
}

Status use_pair(SSL_CTX* context, const TlsSettings& settings, const PemFiles& files) {
  std::vector<Certificate> chain;
  if (Status read = read_certificates(settings.certificate, files.certificate, chain); !read) return read;
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(reader_of(files.key).get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  if (!key) {
    return bad_file(settings.key, files.key.find("ENCRYPTED") != std::string::npos
                                      ? "the key has a passphrase, which must be removed"
                                      : "it holds no private key as PEM text, in ASCII or UTF-8");
  }
  if (X509_check_private_key(chain.front().get(), key.get()) != 1) {
    return bad_file(settings.key, "it is not the key of the first certificate in " + settings.certificate);
  }
  bool usable = SSL_CTX_use_cert_and_key(context, chain.front().get(), key.get(), nullptr, 1) == 1;
  chain.erase(chain.begin());
  for (const Certificate& issuer : chain) {
    usable = usable && SSL_CTX_add1_chain_cert(context, issuer.get()) == 1;
  }
  return usable ? Status() : bad_file(settings.certificate, take_openssl_error());
}

// OpenSSL loads keys with which no handshake can succeed, such as those on curves that TLS does not use.
Status try_handshake(SSL_CTX* context, const TlsSettings& settings) {
  const std::unique_ptr<SSL, decltype(&SSL_free)> client(SSL_new(context), SSL_free);
  const std::unique_ptr<SSL, decltype(&SSL_free)> server(SSL_new(context), SSL_free);
  BIO* near = nullptr;
  BIO* far = nullptr;
  if (!client || !server || BIO_new_bio_pair(&near, 0, &far, 0) != 1) throw std::bad_alloc();
  SSL_set_bio(client.get(), near, near);
  SSL_set_bio(server.get(), far, far);
  SSL_connect(client.get());
  if (SSL_get_error(server.get(), SSL_accept(server.get())) != SSL_ERROR_SSL) return {};
  return bad_file(settings.key, "TLS cannot use this key: " + take_openssl_error());
}

Status trust(SSL_CTX* context, const TlsSettings& settings, const PemFiles& files) {
  if (settings.ca.empty()) {
    SSL_CTX_set_default_verify_paths(context);
    return {};
  }
  if (files.ca.find("-----BEGIN X509 CRL") != std::string::npos) {
    return bad_file(settings.ca, "it holds a revocation list, which Roost would not apply");
  }
  std::vector<Certificate> authorities;
  if (Status read = read_certificates(settings.ca, files.ca, authorities); !read) return read;
  X509_STORE* store = SSL_CTX_get_cert_store(context);
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);  // So that an intermediate can be what is trusted.
  for (const Certificate& authority : authorities) X509_STORE_add_cert(store, authority.get());
  return {};
}

}  // namespace

Result<PemFiles> read_files(const TlsSettings& settings) {
  PemFiles files;
  Status read = read_pem(settings.certificate, files.certificate);
  if (read) read = read_pem(settings.key, files.key);
  if (read) read = read_pem(settings.ca, files.ca);
  if (!read) return read.error();
  return files;
}

Result<Context> make_context(const TlsSettings& settings, const PemFiles& files) {
  ERR_clear_error();
  Context context(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  if (!context) return internal("cannot set up TLS: " + take_openssl_error());
  SSL_CTX* raw = context.get();
  // The system's configuration may ask for more.
  if (SSL_CTX_get_min_proto_version(raw) < TLS1_2_VERSION) SSL_CTX_set_min_proto_version(raw, TLS1_2_VERSION);
  // For TLS 1.2, those that HTTP/2 allows. In both versions the cheapest comes first.
  SSL_CTX_set_cipher_list(raw, "ECDHE+AES128+AESGCM:ECDHE+AESGCM:ECDHE+CHACHA20");
  SSL_CTX_set_ciphersuites(raw, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
  // Every protocol marks the ends of its messages, so a cut is found without TLS's help. No session is
  // resumed, so each peer is checked against the files as they are now.
  SSL_CTX_set_options(raw, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(raw, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(raw, 0);
  SSL_CTX_set_mode(raw, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_read_ahead(raw, 1);
  SSL_CTX_set_default_read_buffer_len(raw, kReadSize);
  Status filled = settings.certificate.empty() ? Status() : use_pair(raw, settings, files);
  if (filled && !settings.certificate.empty()) filled = try_handshake(raw, settings);
  if (filled) filled = trust(raw, settings, files);
  ERR_clear_error();
  if (!filled) return filled.error();
  return context;
}

std::time_t expiry_of(const Context& context) {
  std::tm time{};
  ASN1_TIME_to_tm(X509_get0_notAfter(SSL_CTX_get0_certificate(context.get())), &time);
  return timegm(&time);
}

Status check_dates(const TlsSettings& settings, const Context& context) {
  const X509* own = SSL_CTX_get0_certificate(context.get());
  if (own == nullptr) return {};
  if (X509_cmp_current_time(X509_get0_notAfter(own)) < 0) {
    return bad_file(settings.certificate, "it has expired");
  }
  if (X509_cmp_current_time(X509_get0_notBefore(own)) > 0) {
    return bad_file(settings.certificate, "it is not yet valid");
  }
  return {};
}

Status check_successor(const TlsSettings& settings, const Context& next, const Context& old) {
  const auto is_for = [](const Context& context, int purpose) {
    X509* own = SSL_CTX_get0_certificate(context.get());
    return own != nullptr && X509_check_purpose(own, purpose, 0) == 1;
  };
  for (const auto& [purpose, role] :
       {std::pair(X509_PURPOSE_SSL_SERVER, "server"), {X509_PURPOSE_SSL_CLIENT, "client"}}) {
    if (is_for(old, purpose) && !is_for(next, purpose)) {
      return bad_file(settings.certificate, fmt::format("it is not for a {}, as the old one is", role));
    }
  }
  return {};
}

std::string take_openssl_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "an error that OpenSSL does not name";
}

}  // namespace roost::tls
