// Three servers, and each way of choosing among them.
#include <iostream>
#include <list>

#include "greeter.roost.h"
#include "roost/roost.h"

using namespace std::chrono_literals;

class Greeter final : public demo::GreeterService {
  roost::Reply<demo::HelloReply> Hello(roost::Context& context,
                                       const demo::HelloRequest& /*request*/) override {
    demo::HelloReply reply;
    reply.set_served_by(context.server_address().to_string());
    co_return reply;
  }
};

int main() {
  roost::Runtime runtime;
  Greeter service;
  std::list<roost::Server> servers;
  for (const char* tags : {"version=1", "version=1", "version=2,track=canary"}) {
    servers.emplace_back(runtime, roost::ServerSettings{.tags = tags}).add(service);
    if (!servers.back().start()) return 1;
  }
  const std::string canary = servers.back().address().to_string();
  const auto show = [&](const demo::GreeterClient& client, const roost::CallOptions& options = {}) {
    int count = 0;
    for (int call = 0; call < 100; ++call) {
      count += client.blocking().Hello(options, {})->served_by() == canary ? 1 : 0;
    }
    std::cout << count << " of 100 to the canary\n";
  };

  const auto newest = runtime.client<demo::GreeterClient>(roost::Routing{.filter = "version=2*"});
  show(newest);

  const roost::Routing by_key{.balancer = roost::Routing::Balancer::consistent_hash};
  show(runtime.client<demo::GreeterClient>(by_key), roost::CallOptions().key("user-17"));

  roost::Routing by_length;
  by_length.selector = [](std::span<const roost::Provider* const> providers, std::string_view key) {
    return key.size() % providers.size();
  };
  show(runtime.client<demo::GreeterClient>(by_length), roost::CallOptions().key("four"));

  roost::Registry& registry = runtime.registry();
  if (!registry.set_routes("demo.Greeter", {{"track", "canary", 5}})) return 1;
  if (!registry.set_weight(servers.front().address().to_string(), 50)) return 1;
  show(runtime.client<demo::GreeterClient>());
  if (!registry.cordon(canary, "it logs errors", 1h)) return 1;
  show(runtime.client<demo::GreeterClient>());
}
