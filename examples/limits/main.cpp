// A method with a pool of its own, which refuses the call that it has no room for.
#include <boost/asio/use_future.hpp>
#include <iostream>
#include <latch>

#include "greeter.roost.h"
#include "roost/roost.h"

class Greeter final : public demo::GreeterService {
 public:
  std::latch may_answer{1};

 private:
  roost::Result<demo::HelloReply> Hello(roost::WorkerContext& /*context*/,
                                        const demo::HelloRequest& /*request*/) override {
    may_answer.wait();
    return {};
  }
};

int main() {
  roost::Settings settings;
  settings.server.limits["demo.Greeter"] = {.max_concurrent_calls = 100};
  settings.server.limits["demo.Greeter/Hello"] = {.workers = 1, .worker_queue = 0};
  roost::Runtime runtime(settings);
  Greeter service;
  roost::Server server(runtime);
  server.add(service);
  if (!server.start()) return 1;
  const auto greeter = runtime.client<demo::GreeterClient>();

  auto first = greeter.Hello(demo::HelloRequest(), roost::asio::use_future);
  std::cout << greeter.blocking().Hello({}).error() << "\n";
  service.may_answer.count_down();
  return first.get() ? 0 : 1;
}
