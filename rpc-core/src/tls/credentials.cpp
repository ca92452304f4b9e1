#include "tls/credentials.h"

#include <openssl/x509v3.h>
#include <pthread.h>

#include <condition_variable>

#include "base/bytes.h"

namespace roost::tls {
namespace {

using Mode = TlsSettings::Mode;
using ClientCertificates = TlsSettings::ClientCertificates;

std::string alpn_entry(std::string_view protocol) {
  return fmt::format("{:c}{}", static_cast<char>(protocol.size()), protocol);
}

// A caller that offers nothing known goes on without, since its first bytes decide in any case.
int select_protocol(SSL* /*session*/, const unsigned char** chosen, unsigned char* chosen_size,
                    const unsigned char* offered, unsigned offered_size, void* protocols) {
  const auto& own = *static_cast<const std::string*>(protocols);
  unsigned char* match = nullptr;
  const int found = SSL_select_next_proto(&match, chosen_size, as_octets(own.data()),
                                          static_cast<unsigned>(own.size()), offered, offered_size);
  *chosen = match;
  return found == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

int verify_mode_for_callers(const TlsSettings& settings) {
  if (settings.ca.empty() || settings.client_certificates == ClientCertificates::ignored) {
    return SSL_VERIFY_NONE;
  }
  if (settings.client_certificates == ClientCertificates::optional) return SSL_VERIFY_PEER;
  return SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT;
}

bool is_configured(const TlsSettings& settings) {
  return !settings.certificate.empty() || !settings.ca.empty() || !settings.server_name.empty();
}

bool is_on(const TlsSettings& settings) {
  return settings.mode == Mode::automatic ? is_configured(settings) : settings.mode != Mode::off;
}

}  // namespace

Status check_files(const TlsSettings& settings) {
  if (!is_on(settings)) return {};
  const auto files = read_files(settings);
  const auto context = files ? make_context(settings, *files) : files.error();
  return context ? Status() : context.error();
}

Status check_settings(const TlsSettings& settings) {
  if (settings.certificate.empty() != settings.key.empty()) {
    return invalid_argument("tls-certificate and tls-key go together, and only one is set");
  }
  if (settings.client_certificates >= ClientCertificates::optional && settings.ca.empty()) {
    return invalid_argument("tls-client-certificates needs tls-ca, to check them against");
  }
  return {};
}

Result<std::shared_ptr<Credentials>> Credentials::load(const TlsSettings& settings,
                                                       const std::vector<std::string_view>& protocols,
                                                       const Log& log) {
  // It is no error, since a flag may turn off what a whole fleet's environment sets.
  if (settings.mode == Mode::off && is_configured(settings)) {
    log.warn(
        "tls is off, so the other TLS settings are ignored: nothing is encrypted, and no peer is checked");
  }
  if (!is_on(settings)) return {};
  const auto files = read_files(settings);
  if (!files) return files.error();
  const auto context = make_context(settings, *files);
  if (!context) return context.error();
  if (const Status current = check_dates(settings, *context); !current) {
    log.error("{}, so peers will refuse it until it is replaced", current.error().message());
  }
  std::string offered;
  for (const std::string_view protocol : protocols) offered += alpn_entry(protocol);
  auto credentials = std::make_shared<Credentials>(settings, std::move(offered), log);
  credentials->install(*context);
  credentials->watcher_ = std::jthread([self = credentials.get(), in_use = *files](
                                           const std::stop_token& stop) { self->watch(stop, in_use); });
  pthread_setname_np(credentials->watcher_.native_handle(), "roost-tls");
  return credentials;
}

Credentials::Credentials(TlsSettings settings, std::string protocols, Log log)
    : settings_(std::move(settings)),
      names_(*ServerNames::parse(settings_.server_name)),
      protocols_(std::move(protocols)),
      log_(std::move(log)) {}

// Anyone may own a domain that reads like an interface, so a public CA cannot vouch for one.
std::string Credentials::name_for(std::string_view interface) const {
  const std::string_view chosen = names_.find(interface);
  return std::string(chosen.empty() && !settings_.ca.empty() ? interface : chosen);
}

std::optional<std::time_t> Credentials::expiry() const {
  const std::scoped_lock lock(mutex_);
  return has_certificate() ? std::optional(expiry_of(context_)) : std::nullopt;
}

Session Credentials::new_session() const {
  const std::scoped_lock lock(mutex_);
  Session session(SSL_new(context_.get()), SSL_free);
  if (!session) throw std::bad_alloc();
  return session;
}

std::unique_ptr<Stream> Credentials::accept(EventLoop& loop, std::unique_ptr<ByteStream> plain,
                                            std::string first_bytes) const {
  Session session = new_session();
  SSL_set_accept_state(session.get());
  SSL_set_verify(session.get(), verify_mode_for_callers(settings_), nullptr);
  return std::make_unique<Stream>(loop, std::move(plain), std::move(session), std::move(first_bytes));
}

std::unique_ptr<Stream> Credentials::connect(EventLoop& loop, std::unique_ptr<ByteStream> plain,
                                             const std::string& server_name,
                                             std::string_view protocol) const {
  Session session = new_session();
  SSL_set_connect_state(session.get());
  SSL_set_verify(session.get(), SSL_VERIFY_PEER, nullptr);
  SSL_set_hostflags(session.get(),
                    X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  // TLS lets a client indicate a server's name, but not its address.
  const bool is_address =
      X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session.get()), server_name.c_str()) == 1;
  if (std::string indicated = server_name; !is_address) {
    SSL_ctrl(session.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, indicated.data());
  }
  const std::string offered = alpn_entry(protocol);
  if ((!is_address && SSL_set1_host(session.get(), server_name.c_str()) != 1) ||
      SSL_set_alpn_protos(session.get(), as_octets(offered.data()), static_cast<unsigned>(offered.size())) !=
          0) {
    throw std::bad_alloc();
  }
  return std::make_unique<Stream>(loop, std::move(plain), std::move(session), std::string());
}

void Credentials::install(const Context& context) {
  SSL_CTX_set_alpn_select_cb(context.get(), select_protocol, &protocols_);
  const std::scoped_lock lock(mutex_);
  context_ = context;
}

void Credentials::watch(const std::stop_token& stop, PemFiles in_use) {
  std::mutex idle;
  std::unique_lock lock(idle);
  std::condition_variable_any stopping;
  std::string complaint;
  while (!stopping.wait_for(lock, stop, settings_.reload_every, [&stop] { return stop.stop_requested(); })) {
    const Status reloaded = reload(in_use);
    const std::string why = reloaded ? "" : reloaded.error().message();
    if (std::exchange(complaint, why) != why && !reloaded) {
      log_.error("keeping the TLS files that are in use: {}", why);
    }
  }
}

Status Credentials::reload(PemFiles& in_use) {
  auto files = read_files(settings_);
  if (!files) return files.error();
  if (*files == in_use) return {};
  const auto context = make_context(settings_, *files);
  if (!context) return context.error();
  if (Status current = check_dates(settings_, *context); !current) return current;
  if (Status fit = check_successor(settings_, *context, context_); !fit) return fit;
  install(*context);
  in_use = std::move(*files);
  log_.info("new connections use the replaced TLS files");
  return {};
}

}  // namespace roost::tls
