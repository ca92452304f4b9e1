#pragma once

#include <map>

#include "io/network.h"

namespace roost::test {

// Streams that are queues in memory, with faults to order. All of it is for a runtime's only loop.
class MemoryNetwork final : public Network {
 public:
  class End;

  // One address, and what goes wrong there.
  struct Host {
    Listener::Callback accept;  // Empty while nothing listens.
    bool frozen = false;
    bool drops_next_reply = false;
    Duration latency{};
    std::vector<End*> ends;  // Both of each of its connections.
  };

  Host& host(const Endpoint& address) { return hosts_[address.to_string()]; }
  void drop_next_reply() { drops_next_reply_ = true; }
  static void thaw(Host& host);
  static void break_connections(Host& host);

  std::shared_ptr<Listener> make_listener(LoopGroup& loops, const SocketOptions& options,
                                          Listener::Callback on_connection) override;
  Dialing dial(EventLoop& loop, const SocketOptions& options, const Endpoint& target, TimePoint deadline,
               Dialed done) override;

 private:
  Result<std::unique_ptr<ByteStream>> connect(EventLoop& loop, const Endpoint& target);

  std::map<std::string, Host> hosts_;
  bool drops_next_reply_ = false;
  std::uint16_t last_port_ = 0;
};

}  // namespace roost::test
