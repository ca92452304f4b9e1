#pragma once

#include "io/dialer.h"

namespace roost::tls {

class Credentials;

// Dials, and then shakes hands if there are credentials. Its contract is that of roost::Dialer.
class Dialer {
 public:
  struct Target {
    Endpoint address;
    std::string server_name;
    std::string_view protocol;  // For ALPN.
  };

  // The references must outlive it.
  Dialer(EventLoop& loop, NameResolver& resolver, const SocketOptions& options,
         const Credentials* credentials, const Target& target, TimePoint deadline,
         roost::Dialer::Callback done);
  Dialer(const Dialer&) = delete;
  Dialer& operator=(const Dialer&) = delete;
  ~Dialer();

 private:
  class Operation;
  std::shared_ptr<Operation> operation_;
};

}  // namespace roost::tls
