#pragma once

#include <string>

#include "roost/base/time.h"

namespace roost {

// For every connection of a runtime, in both directions and every protocol. Files are PEM.
struct TlsSettings {
  enum class Mode {
    automatic,  // Required if a certificate or a CA is set, and otherwise off.
    off,
    permissive,  // A server takes both, and a client speaks plainly to a server that has no TLS.
    required,
  };
  enum class ClientCertificates {
    automatic,  // Required if a CA is set, and otherwise ignored.
    ignored,
    optional,  // A caller may have none, but one that it shows must be good.
    required,
  };

  Mode mode = Mode::automatic;
  // What this process shows, as a server and as a client: its certificate with any intermediates, and its
  // key.
  std::string certificate{};
  std::string key{};
  // The certificates that peers must chain to. Without it, servers are checked against the system's.
  std::string ca{};
  // The name that a server's certificate must hold: "name", "<interface>=name", or a list of them. An
  // interface that has none is its own name. The address that was dialled never counts.
  std::string server_name{};
  ClientCertificates client_certificates = ClientCertificates::automatic;
  // How often the files are read, to see whether they have been replaced.
  Duration reload_every = std::chrono::seconds(1);
};

}  // namespace roost
