// A listener that closes connections which have gone quiet.
#include <iostream>
#include <latch>

#include "greeter.roost.h"
#include "roost/roost.h"

class Greeter final : public demo::GreeterService {
  roost::Reply<demo::HelloReply> Hello(roost::Context& /*context*/,
                                       const demo::HelloRequest& /*request*/) override {
    co_return demo::HelloReply();
  }
};

int main() {
  using Kind = roost::ConnectionEvent::Kind;
  std::latch closed(1);
  roost::Settings settings;
  settings.connection.all_idle = std::chrono::milliseconds(500);
  settings.connection.listener = [&closed](const roost::ConnectionEvent& event) {
    if (event.accepted && event.kind == Kind::all_idle) event.remote->disconnect("too quiet");
    if (!event.accepted && event.kind == Kind::closed) {
      std::cout << event.reason << "\n";
      closed.count_down();
    }
  };
  roost::Runtime runtime(settings);
  Greeter service;
  roost::Server server(runtime);
  server.add(service);
  if (!server.start()) return 1;
  const auto greeter = runtime.client<demo::GreeterClient>();
  if (!greeter.blocking().Hello({})) return 1;
  closed.wait();
}
