#include "support/certificates.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <atomic>
#include <functional>

#include "base/bytes.h"

namespace roost::test {
namespace {

using Key = std::shared_ptr<EVP_PKEY>;
using Certificate = std::shared_ptr<X509>;

void check(bool ok) {
  if (!ok) throw std::runtime_error("cannot make a certificate");
}

Key make_key() { return {EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free}; }

std::string pem_of(const std::function<int(BIO*)>& write) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> memory(BIO_new(BIO_s_mem()), BIO_free);
  check(write(memory.get()) == 1);
  std::string text(BIO_ctrl_pending(memory.get()), '\0');
  BIO_read(memory.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

std::string pem_of(const Certificate& certificate) {
  return pem_of([&](BIO* out) { return PEM_write_bio_X509(out, certificate.get()); });
}

struct Signer {
  Certificate certificate;  // Null if it signs its own.
  Key key;
};

Certificate certify(const std::string& name, const Key& key, const Signer& signer, int extension,
                    const std::string& value, std::chrono::seconds valid_for) {
  static std::atomic<long> serial = 0;
  Certificate made(X509_new(), X509_free);
  X509_set_version(made.get(), X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(made.get()), ++serial);
  X509_gmtime_adj(X509_getm_notBefore(made.get()), -48L * 3600);
  X509_gmtime_adj(X509_getm_notAfter(made.get()), valid_for.count());
  X509_NAME_add_entry_by_txt(X509_get_subject_name(made.get()), "CN", MBSTRING_UTF8, as_octets(name.c_str()),
                             -1, -1, 0);
  X509_set_issuer_name(made.get(),
                       X509_get_subject_name((signer.certificate ? signer.certificate : made).get()));
  X509_set_pubkey(made.get(), key.get());
  if (!value.empty()) {
    const std::unique_ptr<X509_EXTENSION, decltype(&X509_EXTENSION_free)> added(
        X509V3_EXT_conf_nid(nullptr, nullptr, extension, value.c_str()), X509_EXTENSION_free);
    check(added && X509_add_ext(made.get(), added.get(), -1) == 1);
  }
  check(X509_sign(made.get(), signer.key.get(), EVP_sha256()) != 0);
  return made;
}

}  // namespace

struct Authority::State {
  Signer signer;
  std::string pem;
  std::string chain;  // Below the root.
  Scratch files;
  int written = 0;
};

Authority::Authority(const std::string& name, const Authority* parent) : state_(std::make_shared<State>()) {
  Signer& own = state_->signer;
  own.key = make_key();
  own.certificate = certify(name, own.key, parent != nullptr ? parent->state_->signer : own,
                            NID_basic_constraints, "critical,CA:TRUE", std::chrono::hours(24));
  state_->pem = pem_of(own.certificate);
  if (parent != nullptr) state_->chain = state_->pem + parent->state_->chain;
}

const std::string& Authority::pem() const { return state_->pem; }

Authority::Pair Authority::issue(const std::string& names, std::chrono::hours valid_for) const {
  const Key key = make_key();
  return {pem_of(certify("common.name", key, state_->signer, NID_subject_alt_name, names, valid_for)) +
              state_->chain,
          pem_of([&](BIO* out) {
            return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

TlsSettings Authority::settings(const Pair& pair) const {
  const std::string folder = std::to_string(++state_->written);
  TlsSettings chosen;
  chosen.certificate = state_->files.write(folder + "/certificate.pem", pair.certificate);
  chosen.key = state_->files.write(folder + "/key.pem", pair.key);
  chosen.ca = state_->files.write(folder + "/ca.pem", pem());
  return chosen;
}

const TlsSettings& shared_tls() {
  static const Authority kAuthority;
  static const TlsSettings kSettings = [] {
    TlsSettings chosen = kAuthority.settings("DNS:roost.test");
    chosen.server_name = "roost.test";
    return chosen;
  }();
  return kSettings;
}

void replace_file(const std::string& path, const std::string& contents) {
  std::ofstream(path + ".new", std::ios::binary) << contents;
  std::filesystem::rename(path + ".new", path);
}

}  // namespace roost::test
