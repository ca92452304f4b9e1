#pragma once

#include <memory>
#include <mutex>
#include <thread>

#include "io/event_loop.h"
#include "roost/tls/tls_settings.h"
#include "tls/server_names.h"
#include "tls/stream.h"

namespace roost::tls {

// Fails if the settings contradict each other. It reads no file.
Status check_settings(const TlsSettings& settings);

// Fails if TLS is on and its files cannot be used.
Status check_files(const TlsSettings& settings);

// A runtime's certificate and what it trusts, kept up with their files. Thread-safe.
class Credentials {
 public:
  // Null if TLS is off. A server offers `protocols` by ALPN, best first.
  static Result<std::shared_ptr<Credentials>> load(const TlsSettings& settings,
                                                   const std::vector<std::string_view>& protocols,
                                                   const Log& log);

  Credentials(TlsSettings settings, std::string protocols, Log log);

  bool required() const { return settings_.mode != TlsSettings::Mode::permissive; }
  bool has_certificate() const { return !settings_.certificate.empty(); }
  // Of the certificate that is in use, if there is one.
  std::optional<std::time_t> expiry() const;

  // The name that the servers of an interface must prove. Empty if none can be trusted.
  std::string name_for(std::string_view interface) const;

  // `first_bytes` have been read from `plain` already.
  std::unique_ptr<Stream> accept(EventLoop& loop, std::unique_ptr<ByteStream> plain,
                                 std::string first_bytes) const;
  std::unique_ptr<Stream> connect(EventLoop& loop, std::unique_ptr<ByteStream> plain,
                                  const std::string& server_name, std::string_view protocol) const;

  // Stops following the files.
  void freeze() { watcher_ = {}; }

 private:
  Session new_session() const;
  void install(const Context& context);
  void watch(const std::stop_token& stop, PemFiles in_use);
  Status reload(PemFiles& in_use);

  const TlsSettings settings_;
  const ServerNames names_;
  std::string protocols_;  // As ALPN lists them.
  const Log log_;
  mutable std::mutex mutex_;
  Context context_;
  std::jthread watcher_;
};

}  // namespace roost::tls
