#pragma once

#include "io/network.h"

namespace roost::tls {

class Credentials;

// Dials, and then shakes hands if there are credentials. Its contract is that of Network::dial.
class Dialer {
 public:
  struct Target {
    Endpoint address;
    std::string server_name;
    std::string_view protocol;  // For ALPN.
  };

  // The references must outlive it.
  Dialer(EventLoop& loop, Network& network, const SocketOptions& options, const Credentials* credentials,
         const Target& target, TimePoint deadline, Network::Dialed done);
  Dialer(const Dialer&) = delete;
  Dialer& operator=(const Dialer&) = delete;
  ~Dialer();

 private:
  class Operation;
  std::shared_ptr<Operation> operation_;
};

}  // namespace roost::tls
