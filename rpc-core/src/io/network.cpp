#include "io/network.h"

#include "io/acceptor.h"
#include "io/dialer.h"

namespace roost {
namespace {

class TcpNetwork final : public Network {
 public:
  std::shared_ptr<Listener> make_listener(LoopGroup& loops, const SocketOptions& options,
                                          Listener::Callback on_connection) override {
    return std::make_shared<Acceptor>(loops, options, std::move(on_connection));
  }

  Dialing dial(EventLoop& loop, const SocketOptions& options, const Endpoint& target, TimePoint deadline,
               Dialed done) override {
    return std::make_shared<Dialer>(loop, *resolver_, options, target, deadline, std::move(done));
  }

  void stop() override { resolver_.reset(); }

 private:
  std::optional<NameResolver> resolver_{std::in_place};
};

}  // namespace

Error cannot_connect(const Endpoint& target, std::string_view why) {
  return {Code::unavailable, fmt::format("cannot connect to {}: {}", target, why), Execution::did_not_run,
          Cause::transport};
}

std::shared_ptr<Network> make_tcp_network() { return std::make_shared<TcpNetwork>(); }

}  // namespace roost
